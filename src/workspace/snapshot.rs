//! A commit of the person's uncommitted work, made without touching their index, files or branch.

use std::path::Path;

use anyhow::{Context, Result};

use super::{Includes, scan, worktree};
use crate::system::git::Git;
use crate::text::message;

const PINS: &str = "refs/yonabe-snapshots";

pub struct Snapshot {
    pub commit: String,
    /// The branch that is checked out, if one is.
    pub branch: Option<String>,
}

pub fn take(checkout: &Path) -> Result<Snapshot> {
    let git = Git::at(checkout);
    let head = git.resolve("HEAD")?.with_context(|| {
        message!("the repository has no commit yet", "リポジトリにまだコミットがありません")
    })?;
    let private = Includes::of(checkout)?.paths;
    let mut paths = git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
    paths
        .retain(|path| !(private.contains(path) || scan::is_env_file(path) || path.ends_with('/')));
    paths.extend(git.list(&["diff", "-z", "--name-only", "--no-renames", "HEAD"])?);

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
        let make = [
            "commit-tree",
            &tree,
            "-p",
            &head,
            "-m",
            "WIP: uncommitted work at the time of queueing",
        ]
        .map(String::from);
        commit = git.run(&[worktree::identity(&git)?, make.into()].concat())?;
    }
    Ok(Snapshot { commit, branch: git.ask(&["symbolic-ref", "--quiet", "--short", "HEAD"])? })
}

/// Keeps a snapshot from being collected before the night.
pub fn pin(repo: &Git, commit: &str) -> Result<()> {
    repo.run(&["update-ref", &format!("{PINS}/{commit}"), commit]).map(drop)
}

pub fn unpin(repo: &Git, commit: &str) -> Result<()> {
    repo.run(&["update-ref", "-d", &format!("{PINS}/{commit}")]).map(drop)
}
