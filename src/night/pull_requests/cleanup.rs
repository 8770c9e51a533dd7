//! Clearing away what a merged or cancelled task no longer needs.

use anyhow::Result;

use crate::night::context::Context;
use crate::night::scheduler::readiness;
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::{Branch, Task, queue};
use crate::text::{redact, tr};
use crate::workspace::{Worktree, git_dir, snapshot};

/// Cleans up after the tasks that have no PR, and whose work the person has merged themselves.
pub fn after_merges_by_hand(night: Context) {
    let folders = std::fs::read_dir(night.paths.worktrees()).into_iter().flatten().flatten();
    let tasks = folders.filter_map(|it| queue::find(night.db, it.file_name().to_str()?).ok()?);
    for task in tasks.filter(|task| task.status().is_finished() && !task.is_active()) {
        let Some(work) = task.work().filter(|work| !work.cleaned_up) else { continue };
        let Branch { head, target, .. } = &work.branch;
        let is_merged = || Git::at(&task.repo).is_ancestor(head, &format!("refs/heads/{target}"));
        if work.branch.has_commits()
            && is_merged().unwrap_or(false)
            && let Err(error) = run(night, &task, &work.branch)
        {
            night.say(&task, &redact::redact(&format!("{error:#}")));
        }
    }
}

/// Removes the worktree if the repository has all that it holds, and with it the logs of work that
/// was pushed.
pub fn run(night: Context, task: &Task, branch: &Branch) -> Result<()> {
    // Nothing is deleted in a rehearsal.
    if clock::is_shifted() || readiness::is_with_person(night.paths, task) {
        return Ok(());
    }
    let repo = Git::at(&task.repo);
    let folder = night.paths.worktree(&task.id);
    let is_spare = |worktree: Worktree| {
        // The person may have deleted the branch, and made the last commit themselves.
        let kept = worktree.keep(&format!("refs/yonabe/{}/last", task.id), &branch.head);
        kept.and_then(|()| worktree.is_spare(&branch.name, &branch.head, &branch.base))
            .unwrap_or(false)
    };
    if !folder.exists() || Worktree::open(&repo, &folder).is_some_and(is_spare) {
        git_dir::discard(&repo, &folder)?;
        if !branch.has_commits() || branch.pushed.as_ref() == Some(&branch.head) {
            files::remove(&night.paths.task_logs(&task.id))?;
        }
    } else {
        night.say(
            task,
            &tr!(
                "{} is kept, since it holds work that is nowhere else",
                "ほかにない作業が残っているため、{} は削除しません",
                folder.display()
            ),
        );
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
