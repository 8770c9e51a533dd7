//! A commit of the person's uncommitted work, made without touching their index, files or branch.

use std::path::Path;

use anyhow::{Context, Result};

use super::commits::{CommitRules, Committer};
use super::{Includes, lfs, scan};
use crate::system::git::Git;
use crate::text::{message, names};

const PINS: &str = "refs/yonabe-snapshots";

pub struct Snapshot {
    pub commit: String,
    /// The branch that is checked out, if one is.
    pub branch: Option<String>,
    /// The files that it lacks for their size.
    pub oversized: Vec<String>,
}

pub fn take(checkout: &Path, rules: CommitRules) -> Result<Snapshot> {
    let git = Git::at(checkout);
    let head = git.resolve("HEAD")?.with_context(|| {
        message!("the repository has no commit yet", "リポジトリにまだコミットがありません")
    })?;
    let private = Includes::of(checkout)?.paths;
    let mut paths = git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    paths
        .retain(|path| !(private.contains(path) || scan::is_env_file(path) || path.ends_with('/')));
    paths.extend(git.list(&["diff", "-z", "--name-only", "--no-renames", "HEAD"])?);
    let is_oversized = |path: &mut String| {
        let file = checkout.join(names::path(path)).symlink_metadata();
        file.is_ok_and(|file| file.len() > rules.max_file_bytes) && !lfs::takes(&git, path)
    };
    let oversized = paths.extract_if(.., is_oversized).collect();

    let scratch = tempfile::tempdir()?;
    let own = git.clone().with("GIT_INDEX_FILE", scratch.path().join("index"));
    let in_own_index = |args: &[&str], input: &str| own.run_with_input(args, input);
    let mut commit = head.clone();
    if !paths.is_empty() {
        in_own_index(&["read-tree", &head], "")?;
        in_own_index(
            &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"],
            &(paths.join("\0") + "\0"),
        )?;
        let tree = in_own_index(&["write-tree"], "")?;
        let message = "WIP: uncommitted work at the time of queueing\n";
        commit = Committer::new(&git, rules)?.commit(&tree, &[head], message)?;
    }
    let branch = git.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"])?;
    Ok(Snapshot { commit, branch, oversized })
}

/// Keeps a snapshot from being collected before the night.
pub fn pin(repo: &Git, commit: &str) -> Result<()> {
    repo.run(&["update-ref", &format!("{PINS}/{commit}"), commit]).map(drop)
}

pub fn unpin(repo: &Git, commit: &str) -> Result<()> {
    repo.run(&["update-ref", "-d", &format!("{PINS}/{commit}")]).map(drop)
}
