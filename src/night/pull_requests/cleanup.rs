//! Clearing away what a merged or cancelled task no longer needs.

use anyhow::Result;

use crate::night::context::Context;
use crate::system::files;
use crate::system::git::Git;
use crate::task::{Branch, Task, Warning, queue};
use crate::workspace::{Worktree, git_dir, snapshot};

/// Removes the worktree and the logs, unless anything in the task's work was never pushed.
pub fn run(night: Context, task: &Task, branch: &Branch) -> Result<()> {
    let repo = Git::at(&task.repo);
    let folder = night.paths.worktree(&task.id);
    let rests = |worktree: Worktree| worktree.rests_at(&branch.name, &branch.head).unwrap_or(false);
    let warnings = &task.progress.warnings;
    let all_pushed = (!branch.has_commits() || branch.pushed.as_ref() == Some(&branch.head))
        && (!folder.exists() || Worktree::open(&repo, &folder).is_some_and(rests))
        && !warnings.iter().any(|warning| matches!(warning, Warning::LeftBehind(_)));
    if all_pushed {
        git_dir::discard(&repo, &folder)?;
        files::remove(&night.paths.task_logs(&task.id))?;
    }
    if let Some(commit) = task.spec.snapshot.as_ref().filter(|_| task.is_merged()) {
        snapshot::unpin(&repo, commit)?;
    }
    queue::update(night.db, &task.id, |task| {
        if let Some(work) = task.work_mut() {
            work.cleaned_up = true;
        }
    })
    .map(drop)
}
