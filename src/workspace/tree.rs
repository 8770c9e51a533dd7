//! The files of two commits side by side, and new commits that mix them. No ref points at those.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::Result;

use crate::system::git::Git;
use crate::system::process;

/// A larger file is data or generated, and is only ever taken whole.
const MAX_TEXT_BYTES: u64 = 2 << 20;
const MAX_TOTAL_BYTES: u64 = 12 << 20;
const PLAIN_FILE: &str = "100644";

/// One version of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Blob {
    mode: String,
    /// `None` until it is stored.
    id: Option<String>,
    /// `None` unless it is a plain file in UTF-8.
    pub text: Option<String>,
}

pub struct Difference {
    pub path: String,
    pub before: Option<Blob>,
    pub after: Option<Blob>,
}

/// For each path, what is to be there. `None` removes it.
pub type Edits = BTreeMap<String, Option<Blob>>;

impl Blob {
    pub fn is(&self, id: &str) -> bool {
        self.id.as_deref() == Some(id)
    }

    /// `text`, with the mode of `like`.
    pub fn of(text: String, like: Option<&Blob>) -> Self {
        match like {
            Some(same) if same.text.as_ref() == Some(&text) => same.clone(),
            _ => {
                let mode = like.map_or(PLAIN_FILE, |blob| &blob.mode).into();
                Self { mode, id: None, text: Some(text) }
            }
        }
    }
}

/// A rename is a deletion and an addition.
pub fn differences(git: &Git, from: &str, to: &str) -> Result<Vec<Difference>> {
    let mut differences = entries(git, from, to)?;
    read_texts(git, &mut differences)?;
    Ok(differences)
}

/// The same without their texts.
pub fn entries(git: &Git, from: &str, to: &str) -> Result<Vec<Difference>> {
    let entries = git.list(&["diff-tree", "-r", "-z", "--no-renames", from, to])?;
    let mut differences = vec![];
    for [header, path] in entries.as_chunks().0 {
        let fields: Vec<&str> = header.trim_start_matches(':').split(' ').collect();
        let [before, after] = [0, 1].map(|side| {
            let id = Some(fields[side + 2].into());
            (fields[side] != "000000").then(|| Blob { mode: fields[side].into(), id, text: None })
        });
        differences.push(Difference { path: path.clone(), before, after });
    }
    Ok(differences)
}

/// Small files come first, so that generated ones cannot use up what tests and code need.
fn read_texts(git: &Git, files: &mut [Difference]) -> Result<()> {
    let cat_file = |flag: &str, ids: Vec<&str>| {
        let mut command = git.command(&["cat-file", flag]);
        command.stdin(process::input(ids.iter().map(|id| format!("{id}\n")).collect::<String>())?);
        anyhow::Ok(BufReader::new(Git::output(&mut command)?.or_error("git cat-file")?.stdout))
    };
    let blobs = files.iter_mut().map(|file| file.before.iter_mut().chain(&mut file.after));
    let plain = blobs.map(|both| both.filter(|blob| blob.mode.starts_with("100")).collect());
    let plain: Vec<Vec<&mut Blob>> = plain.collect();
    let ids = plain.iter().flatten().filter_map(|blob| blob.id.as_deref());
    let mut sizes = cat_file("--batch-check=%(objectsize)", ids.collect())?.lines();
    let mut sized = vec![];
    for both in plain {
        let sizes = sizes.by_ref().take(both.len()).map(|line| Ok(line?.parse::<u64>()?));
        let both = both.into_iter().zip(sizes.collect::<Result<Vec<_>>>()?);
        let both: Vec<_> = both.filter(|(_, size)| *size <= MAX_TEXT_BYTES).collect();
        sized.push((both.iter().map(|(_, size)| size).sum::<u64>(), both));
    }
    sized.sort_by_key(|(size, _)| *size);
    let mut total = 0;
    let fitting = sized.into_iter().take_while(|(size, _)| {
        total += size;
        total <= MAX_TOTAL_BYTES
    });
    let wanted: Vec<_> = fitting.flat_map(|(_, both)| both).collect();
    let ids = wanted.iter().filter_map(|(blob, _)| blob.id.as_deref());
    let mut output = cat_file("--batch", ids.collect())?;
    for (blob, size) in wanted {
        output.skip_until(b'\n')?;
        let mut bytes = vec![0; size.try_into()?];
        output.read_exact(&mut bytes)?;
        output.seek_relative(1)?;
        blob.text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    }
    Ok(())
}

/// A commit that is `parent` with `edits`. With none, it is `parent` itself.
pub fn commit_with(git: &Git, parent: &str, edits: &Edits) -> Result<String> {
    if edits.is_empty() {
        return Ok(parent.into());
    }
    let scratch = tempfile::tempdir()?;
    let git = git.clone().with("GIT_INDEX_FILE", scratch.path().join("index"));
    let run = |args: &[&str], input: &str| git.run_with_input(args, input);
    let mut entries = String::new();
    for (path, blob) in edits {
        let (mode, id) = match blob {
            None => ("0", "0".repeat(parent.len())),
            Some(Blob { mode, id: Some(id), .. }) => (mode.as_str(), id.clone()),
            Some(Blob { mode, text, .. }) => {
                let text = text.as_deref().unwrap_or_default();
                (mode.as_str(), run(&["hash-object", "-w", "--stdin"], text)?)
            }
        };
        entries += &format!("{mode} {id}\t{path}\0");
    }
    run(&["read-tree", "--no-sparse-checkout", parent], "")?;
    run(&["update-index", "-z", "--index-info"], &entries)?;
    commit_of(&git, &run(&["write-tree"], "")?, parent)
}

/// The same files on the same parent give the same commit.
pub fn commit_of(git: &Git, tree: &str, parent: &str) -> Result<String> {
    let mut command = git.command(&["commit-tree", "--no-gpg-sign", "-p", parent, tree]);
    for role in ["AUTHOR", "COMMITTER"] {
        command
            .env(format!("GIT_{role}_NAME"), "yonabe")
            .env(format!("GIT_{role}_EMAIL"), "yonabe@localhost")
            .env(format!("GIT_{role}_DATE"), "2001-01-01T00:00:00Z");
    }
    command.stdin(process::input("A variant to check")?);
    Git::output(&mut command)?.or_error("git commit-tree")?.text()
}
