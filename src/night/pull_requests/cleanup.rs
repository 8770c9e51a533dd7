//! Clearing away what a task no longer needs once it is merged, closed or cancelled.

use anyhow::Result;

use crate::night::context::Context;
use crate::night::scheduler::readiness;
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::{Branch, PrState, Status, Task, queue};
use crate::text::tr;
use crate::workspace::{Worktree, base, changes, git_dir, snapshot};

/// Looks at each worktree that no task works in: the person may have merged its branch themselves,
/// or saved what it was kept for.
pub fn of_idle_worktrees(night: Context) {
    for task in
        with_a_worktree(night).filter(|task| !task.is_active() && task.status() != Status::Waiting)
    {
        if let Some(branch) = task.branch().filter(|branch| is_over(&task, branch).unwrap_or(false))
            && let Err(error) = run(night, &task, branch)
        {
            night.say_error(&task, &error);
        }
    }
}

pub fn with_a_worktree(night: Context) -> impl Iterator<Item = Task> {
    let folders = std::fs::read_dir(night.paths.worktrees()).into_iter().flatten().flatten();
    folders.filter_map(move |it| queue::find(night.db, it.file_name().to_str()?).ok()?)
}

/// Removes the worktree if the repository has all that it holds, and with it the logs of work that
/// was pushed.
pub fn run(night: Context, task: &Task, branch: &Branch) -> Result<()> {
    // Nothing is deleted in a rehearsal.
    if clock::is_shifted() || readiness::is_taken(night.paths, task) {
        return Ok(());
    }
    let repo = Git::at(&task.repo);
    let folder = night.paths.worktree(&task.id);
    let is_spare = |worktree: Worktree| {
        let worktree = worktree.under(task.commit_rules(night.config));
        // The person may have deleted the branch, and made the last commit themselves.
        let kept = worktree.keep(&format!("refs/yonabe/{}/last", task.id), &branch.head);
        kept.and_then(|()| worktree.is_spare(&branch.name, &branch.head, &branch.base))
            .unwrap_or(false)
    };
    let was_looked_at = task.work().is_some_and(|work| work.cleaned_up);
    if !folder.exists() || Worktree::open(&repo, &folder).is_some_and(is_spare) {
        git_dir::discard(&repo, &folder)?;
        let is_pushed = !branch.has_commits() || branch.pushed.as_ref() == Some(&branch.head);
        if is_pushed && (task.is_merged() || task.status() == Status::Cancelled) {
            files::remove(&night.paths.task_logs(&task.id))?;
        }
    } else if !was_looked_at {
        night.say(
            task,
            &tr!(
                "{} is kept, since it holds work that is nowhere else",
                "ほかにない作業が残っているため、{} は削除しません",
                folder.display()
            ),
        );
    }
    if was_looked_at {
        return Ok(());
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

fn is_over(task: &Task, branch: &Branch) -> Result<bool> {
    if task.status() == Status::Cancelled || task.pr().is_some_and(|it| it.state != PrState::Open) {
        return Ok(true);
    }
    let repo = Git::at(&task.repo);
    if repo.branch_tip(&branch.name)?.is_none() {
        return Ok(true);
    }
    let tracking = base::remote(&repo)?.map(|remote| remote.tracking(&branch.target));
    let ours = changes::paths(&repo, &branch.base, &branch.head)?;
    for target in tracking.into_iter().chain([format!("refs/heads/{}", branch.target)]) {
        let Some(target) = repo.resolve(&target)?.filter(|_| !ours.is_empty()) else { continue };
        // After a squash or a rebase, only the files show it.
        if repo.is_ancestor(&branch.head, &target)?
            || ours.is_disjoint(&changes::paths(&repo, &branch.head, &target)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
