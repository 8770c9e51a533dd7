//! Looking through commits for what must not be published.
//!
//! Every commit counts, not only the final diff: a secret that was added and removed again is
//! still in the history.

use std::io::{BufRead, BufReader};

use anyhow::Result;

use super::Includes;
use crate::system::git::Git;
use crate::system::process;
use crate::text::redact::Redactor;

const MAX_HITS: usize = 20;

#[derive(Debug, PartialEq)]
pub struct Hit {
    pub commit: String,
    pub path: String,
    /// The kind of secret, or `None` for a private file.
    pub secret: Option<&'static str>,
}

/// Scans the commits that `head` has and none of `published` has.
pub fn unpublished(
    git: &Git,
    head: &str,
    published: &[&str],
    includes: &Includes,
    redactor: &Redactor,
) -> Result<Vec<Hit>> {
    let range: String = published
        .iter()
        .map(|commit| format!("^{commit}\n"))
        .chain([format!("{head}\n")])
        .collect();
    let commits = git.run_with_input(&["rev-list", "--ignore-missing", "--stdin"], &range)? + "\n";
    let mut hits = private_files(git, &commits, includes)?;
    hits.extend(secrets(git, &commits, redactor)?);
    hits.truncate(MAX_HITS);
    Ok(hits)
}

/// Copied files under their own name or another, and any new `.env`.
fn private_files(git: &Git, commits: &str, includes: &Includes) -> Result<Vec<Hit>> {
    let originals: String =
        includes.private_files().map(|path| format!("{}\n", path.display())).collect();
    let blobs = match originals.as_str() {
        "" => String::new(),
        paths => git.run_with_input(&["hash-object", "--no-filters", "--stdin-paths"], paths)?,
    };
    let listing = git.run_with_input(
        &["diff-tree", "--stdin", "-r", "-c", "--root", "-z", "--no-renames"],
        commits,
    )?;
    let mut entries = listing.split('\0');
    let mut commit = "";
    let mut hits = Vec::new();
    while let Some(entry) = entries.next() {
        if !entry.starts_with(':') {
            commit = entry;
            continue;
        }
        let path = entries.next().unwrap_or_default();
        let mut fields = entry.rsplit(' ');
        let action = fields.next().unwrap_or_default();
        let blob = fields.next().unwrap_or_default();
        let copied =
            includes.paths.contains(path) || blobs.lines().any(|original| original == blob);
        if !action.starts_with('D') && (copied || action.starts_with('A') && is_env_file(path)) {
            hits.push(Hit { commit: commit.into(), path: path.into(), secret: None });
        }
    }
    Ok(hits)
}

pub(super) fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_for_sharing = ["example", "sample", "template", "dist", "defaults", "test", "schema"]
        .iter()
        .any(|end| name.ends_with(end));
    name == ".env" || name.starts_with(".env.") && !is_for_sharing
}

/// Secrets in added lines, file names and commit messages.
fn secrets(git: &Git, commits: &str, redactor: &Redactor) -> Result<Vec<Hit>> {
    // `--text` and the `--no-` flags keep a committed .gitattributes from hiding a file.
    let mut command = git.command(&[
        "diff-tree",
        "--stdin",
        "--always",
        "--root",
        "--cc",
        "--unified=0",
        "--text",
        "--no-textconv",
        "--no-ext-diff",
        "--no-prefix",
        "--format=commit %H%n%w(0,1,1)%B",
    ]);
    let patches =
        Git::output(command.stdin(process::input(commits)?))?.or_error("git diff-tree")?.stdout;
    let mut commit = String::new();
    let mut path = String::new();
    let mut hits = Vec::<Hit>::new();
    // How many columns of +/- precede a line: one for each parent in a hunk, none outside.
    let mut columns = 0;
    for line in BufReader::new(patches).split(b'\n') {
        let line = line?;
        let line = String::from_utf8_lossy(&line);
        let mut added = &*line;
        if let Some(id) = line.strip_prefix("commit ") {
            commit = id.into();
            path = "(commit message)".into();
            columns = 0;
        } else if let Some(names) = line.strip_prefix("diff --") {
            path = names.split_once(' ').map_or(names, |(_, names)| names).into();
            columns = 0;
        } else if line.starts_with("@@") {
            columns = line.bytes().take_while(|byte| *byte == b'@').count() - 1;
            continue;
        } else if columns > 0 {
            match line.split_at_checked(columns) {
                Some((marks, text)) if marks.bytes().all(|mark| mark == b'+') => added = text,
                _ => continue,
            }
        } else if let Some(name) = line.strip_prefix("+++ ") {
            path = name.trim_end_matches('\t').into();
        }
        if let Some(kind) = redactor.find(added) {
            let hit = Hit {
                commit: commit.clone(),
                path: redactor.redact(&path).into_owned(),
                secret: Some(kind),
            };
            if !hits.contains(&hit) {
                hits.push(hit);
            }
        }
        if hits.len() >= MAX_HITS {
            break;
        }
    }
    Ok(hits)
}
