//! Giving a finished task a slice to resolve its PR's conflict or mend its CI, and taking back one
//! that fails.

use anyhow::Result;

use super::location;
use crate::night::context::Context;
use crate::night::notify;
use crate::night::slice::context::SliceContext;
use crate::night::slice::{branch, budget};
use crate::system::clock;
use crate::system::git::Git;
use crate::task::upkeep::Incoming;
use crate::task::{StopReason, Task, queue};
use crate::text::{plain, tr};
use crate::workspace::worktree;

const MAX_LOGS: usize = 5;
const MAX_SUMMARY_CHARS: usize = 4000;
/// CI that was read longer ago may have been run again since.
const FRESH_SECONDS: f64 = 600.0;

/// Reopens `task` if it needs a repair and that can start at once. Until then it stays as it is,
/// for the person to merge or mend.
pub fn begin_if_due(night: Context, task: &Task) -> Result<bool> {
    let Some((upkeep, branch)) = task.upkeep().zip(task.branch()) else { return Ok(false) };
    if !task.needs_repair() || !budget::has_room(night, task)? {
        return Ok(false);
    }
    let now = clock::now();
    let is_fresh =
        upkeep.asked_at.is_some_and(|at| clock::seconds_between(at, now) < FRESH_SECONDS);
    let failures = if is_fresh { upkeep.own_failures() } else { vec![] };
    let incoming = upkeep.incoming.clone().filter(Incoming::does_not_fit);
    let has_cause = incoming.is_some() || !failures.is_empty() || task.fails_since_carried();
    if !has_cause || night.situation()?.wait(task)?.is_some() {
        return Ok(false);
    }
    let mut logs = vec![];
    if let Some(ci) = upkeep.ci.as_ref().filter(|_| !failures.is_empty()) {
        let forge = location::of(night.config, task)?.connect()?;
        let context = SliceContext::new(night, task, task.progress.last_slice)?;
        for (place, check) in failures.into_iter().enumerate() {
            let log = if place < MAX_LOGS { forge.log(&ci.commit, check)? } else { None };
            let summary = plain::head(&check.summary, MAX_SUMMARY_CHARS);
            let text = format!("{summary}\n{}", log.unwrap_or_default());
            logs.push((check.name.clone(), context.scope.redactor.redact(text.trim()).into()));
        }
    }
    let local_tip = Git::at(&task.repo).branch_tip(&branch.name)?;
    let task = queue::update(night.db, &task.id, |task| {
        task.begin_repair(incoming, logs, local_tip, now)
    })?;
    if task.repair().is_some() {
        night.say(&task, &tr!("its PR gets a repair", "PR の修復を始めます"));
    }
    Ok(task.repair().is_some())
}

/// Whether somebody has pushed to the PR what the repair lacks. They have then taken it over.
pub fn is_overtaken(task: &Task) -> bool {
    let Some(branch) = task.branch().filter(|_| task.repair().is_some()) else { return false };
    let repo = Git::at(&task.repo);
    let tip = location::remotes(task).and_then(|remotes| remotes.push.fetch(&repo, &branch.name));
    tip.and_then(|tip| repo.is_ancestor(&tip, &branch.head)).is_ok_and(|has_it| !has_it)
}

/// A repair that fails must not cost the work that was finished. None of it was pushed, and each of
/// its slices keeps its ref.
pub fn undo_if_failed(night: Context, task: &Task) -> Result<()> {
    let Some((repair, branch)) = task.failed_repair().zip(task.branch()) else { return Ok(()) };
    let repo = Git::at(&task.repo);
    branch::remove_worktree(night, task, branch)?;
    let earlier = repair.before.local_tip.as_ref().unwrap_or(&repair.before.branch.head);
    let tip = repo.branch_tip(&branch.name)?;
    let is_back = tip.as_ref() == Some(earlier)
        || tip.is_none_or(|tip| tip == branch.head)
            && worktree::move_branch(&repo, &branch.name, earlier)?;
    let was_overtaken = task.stop_reason() == Some(StopReason::Interrupted);
    let task = queue::update(night.db, &task.id, |task| task.undo_repair(!is_back))?;
    if was_overtaken {
        let news = tr!(
            "somebody has pushed to its PR, so the repair is dropped",
            "PR に push があったため、修復を取りやめます"
        );
        night.say(&task, &news);
        return Ok(());
    }
    night.say(
        &task,
        &tr!(
            "the repair has failed, and the PR stays as it was",
            "修復できませんでした。PR は元のままです"
        ),
    );
    notify::of_failed_repair(night, &task);
    Ok(())
}
