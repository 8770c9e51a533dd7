//! The files of two commits side by side, and new commits that mix them. No ref points at those.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read};

use anyhow::{Context, Result};

use crate::system::git::Git;
use crate::system::process;

/// A larger file is data or generated, and is only ever taken whole.
const MAX_TEXT_BYTES: u64 = 2 << 20;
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
    let blobs =
        differences.iter_mut().flat_map(|file| file.before.iter_mut().chain(&mut file.after));
    read_texts(git, blobs.filter(|blob| blob.mode.starts_with("100")).collect())?;
    Ok(differences)
}

fn read_texts(git: &Git, blobs: Vec<&mut Blob>) -> Result<()> {
    let ids: String = blobs.iter().flat_map(|blob| &blob.id).map(|id| format!("{id}\n")).collect();
    let mut command = git.command(&["cat-file", "--batch"]);
    let output = Git::output(command.stdin(process::input(ids)?))?.or_error("git cat-file")?;
    let mut output = BufReader::new(output.stdout);
    for blob in blobs {
        let mut header = String::new();
        output.read_line(&mut header)?;
        let size = header.trim_end().rsplit(' ').next().and_then(|size| size.parse().ok());
        let size: u64 = size.with_context(|| format!("git cat-file: {header}"))?;
        let wanted = if size <= MAX_TEXT_BYTES { size } else { 0 };
        let mut bytes = vec![];
        output.by_ref().take(wanted).read_to_end(&mut bytes)?;
        output.seek_relative((size - wanted + 1).try_into()?)?;
        blob.text =
            String::from_utf8(bytes).ok().filter(|text| wanted == size && !text.contains('\0'));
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
