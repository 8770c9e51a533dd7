//! Telling the person's own commits from those of a task that they have not merged.

use anyhow::Result;

use super::{Branch, Task, queue};
use crate::store::{Db, projects};
use crate::system::git::Git;
use crate::workspace::base;

/// `commit`, or if it holds a task's work, the base on which that work began.
pub fn at_or_below(db: &Db, repo: &Git, commit: &str) -> Result<String> {
    let remote = base::remote(repo)?;
    let default = base::resolve(repo, remote.as_ref(), None, None).ok().map(|base| base.commit);
    let is_merged =
        |commit: &str| default.as_ref().map_or(Ok(false), |tip| repo.is_ancestor(commit, tip));
    if is_merged(commit)? {
        return Ok(commit.into());
    }
    let project = projects::find(db, repo.folder())?;
    let tasks = queue::all(db)?;
    let branches: Vec<&Branch> = tasks
        .iter()
        .filter(|task| Some(task.project) == project)
        .filter_map(Task::branch)
        .filter(|branch| branch.has_commits())
        .collect();
    let mut commit = commit.to_owned();
    // Each round leaves at least one task's work behind.
    for _ in &branches {
        let mut below = None;
        for branch in &branches {
            if let Some(shared) = repo.ask(&["merge-base", &commit, &branch.head])?
                && !repo.is_ancestor(&shared, &branch.base)?
                && !is_merged(&shared)?
            {
                below = Some(branch.base.clone());
                break;
            }
        }
        let Some(base) = below else { break };
        commit = base;
    }
    Ok(commit)
}
