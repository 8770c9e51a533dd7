//! Which commits an open PR lacks: its base's, or those of the task that it comes after.

use std::cmp::Ordering;

use anyhow::Result;

use super::tips::Tips;
use crate::forge::Forge;
use crate::night::context::Context;
use crate::night::notify;
use crate::store::Db;
use crate::task::upkeep::{Fit, Incoming, Source};
use crate::task::{Branch, Landing, PrState, Task, Warning, queue};
use crate::text::tr;
use crate::workspace::merge::Merge;

/// A PR for a branch that has been merged would take its work nowhere.
pub fn retarget(night: Context, forge: &dyn Forge, task: &Task) -> Result<()> {
    let Some((pr, target)) = task.pr().zip(target_of(night.db, task)?) else { return Ok(()) };
    if pr.upkeep.target.as_ref() != Some(&target) {
        forge.retarget(pr.number(), &target)?;
        night.say(
            task,
            &tr!("its PR is now for {target}", "PR のマージ先を {target} に変更しました"),
        );
        queue::update_upkeep(night.db, &task.id, |upkeep| upkeep.target = Some(target))?;
    }
    Ok(())
}

/// Records what the PR lacks, and whether that conflicts with it.
pub fn note(night: Context, tips: &Tips, task: &Task) -> Result<()> {
    let Some((branch, upkeep)) = task.branch().zip(task.upkeep()) else { return Ok(()) };
    if upkeep.repair.is_some() {
        return Ok(());
    }
    let parent = earlier_task_on(night.db, task, upkeep.target.as_ref().unwrap_or(&branch.target))?;
    let is_closed = |parent: &Task| parent.pr().is_some_and(|pr| pr.state == PrState::Closed);
    let closed_parent = parent.filter(is_closed).map(|parent| parent.id);
    let incoming = match tips.head_of(branch)? {
        Some(head) => incoming(night, tips, task, branch, &head)?,
        None => None,
    };
    if (&incoming, &closed_parent) != (&upkeep.incoming, &upkeep.closed_parent) {
        queue::update_upkeep(night.db, &task.id, |upkeep| {
            upkeep.incoming = incoming;
            upkeep.closed_parent = closed_parent;
        })?;
    }
    Ok(())
}

/// For a task whose PR has just been found merged, maybe into the branch of an earlier one.
pub fn after_merge(night: Context, task: &Task) -> Result<()> {
    let Some(parent) = merged_into(night.db, task)? else { return Ok(()) };
    if merge_order(task, &parent) == Some(Ordering::Greater) {
        let branch = parent.branch().map(|branch| branch.name.clone()).unwrap_or_default();
        let warning = Warning::Stranded(branch);
        notify::of_warning(night, task, &warning);
        queue::update(night.db, &task.id, |task| task.progress.warn(warning))?;
    }
    // A forge closes an issue only for a merge into the default branch.
    let own = task.spec.issue.iter().map(|issue| issue.url.clone());
    let issues: Vec<String> =
        own.chain(task.upkeep().into_iter().flat_map(|it| it.more_issues.clone())).collect();
    if parent.has_open_pr() && !issues.is_empty() {
        queue::update(night.db, &parent.id, |parent| {
            parent.pr_mut().into_iter().for_each(|pr| pr.upkeep.more_issues.extend(issues.clone()));
            if *parent.landing() == Landing::Landed {
                parent.set_landing(Landing::Owed { error: None });
            }
        })?;
    }
    Ok(())
}

fn incoming(
    night: Context,
    tips: &Tips,
    task: &Task,
    branch: &Branch,
    head: &str,
) -> Result<Option<Incoming>> {
    let known = task.upkeep().and_then(|upkeep| upkeep.incoming.as_ref());
    let as_known = |new: &Incoming| {
        known.filter(|known| Incoming { fit: Fit::UNTRIED, ..(*known).clone() } == *new).cloned()
    };
    let mut found = lacking(night.db, tips, task, branch, head)?;
    if let Some(it) = &mut found {
        if let Some(known) = as_known(it) {
            return Ok(Some(known));
        }
        let conflicts = Merge::of(&tips.repo, head, &it.commit, it.hidden_base())?.conflicts;
        if !conflicts.is_empty() {
            it.fit = Fit::Conflicts(conflicts);
            it.trouble(str::to_owned).inspect(|trouble| night.say(task, &trouble.cause));
        } else if task.spec.check.is_none() && it.source == Source::Base {
            it.fit = Fit::Holds;
        }
    }
    // Carrying and repairing take in what was pushed. A mere proof on the newer base does not.
    let takes_it_in =
        found.as_ref().is_some_and(|it| it.source != Source::Base || it.does_not_fit());
    if head == branch.head || takes_it_in || !task.is_done() {
        return Ok(found);
    }
    Ok(pushed(night.db, tips, task, branch, head)?.map(|new| as_known(&new).unwrap_or(new)))
}

/// The task that `task` comes after, directly or not, and whose branch is `name`.
fn earlier_task_on(db: &Db, task: &Task, name: &str) -> Result<Option<Task>> {
    let Some(earlier) = task.spec.after.as_ref().map(|id| queue::get(db, id)).transpose()? else {
        return Ok(None);
    };
    match earlier.branch().is_some_and(|branch| branch.name == name) {
        true => Ok(Some(earlier)),
        false => earlier_task_on(db, &earlier, name),
    }
}

/// The branch that its PR should be for.
fn target_of(db: &Db, task: &Task) -> Result<Option<String>> {
    let on_the_forge = task.upkeep().and_then(|upkeep| upkeep.target.clone());
    let Some(target) = on_the_forge.or(task.branch().map(|branch| branch.target.clone())) else {
        return Ok(None);
    };
    match earlier_task_on(db, task, &target)?.filter(Task::is_merged) {
        Some(parent) => target_of(db, &parent),
        None => Ok(Some(target)),
    }
}

/// The earlier task into whose branch its PR was merged.
fn merged_into(db: &Db, task: &Task) -> Result<Option<Task>> {
    let target = task.upkeep().and_then(|upkeep| upkeep.target.as_ref());
    Ok(target.map(|target| earlier_task_on(db, task, target)).transpose()?.flatten())
}

/// Whether the PR of `task` was merged before that of `parent`, if both were.
fn merge_order(task: &Task, parent: &Task) -> Option<Ordering> {
    let at = |task: &Task| Some(task.upkeep()?.merged.as_ref()?.at);
    Some(at(task)?.cmp(&at(parent)?))
}

fn lacking(
    db: &Db,
    tips: &Tips,
    task: &Task,
    branch: &Branch,
    head: &str,
) -> Result<Option<Incoming>> {
    let Some(target) = target_of(db, task)? else { return Ok(None) };
    let repo = &tips.repo;
    let found = |name: &str, commit: String, source| Incoming {
        head: head.into(),
        branch: name.into(),
        commit,
        source,
        fit: Fit::UNTRIED,
    };
    let parent = earlier_task_on(db, task, &branch.target)?;
    // The person may have rebased the PR, and taken the parent's commits out.
    let has_parents = parent.is_some() && repo.is_ancestor(&branch.base, head)?;
    if parent.as_ref().is_some_and(Task::has_open_pr)
        && let Some(tip) = tips.fetch_own(&branch.target)?
        && !repo.is_ancestor(&tip, head)?
    {
        let source = match has_parents && !repo.is_ancestor(&branch.base, &tip)? {
            true => Source::RewrittenParent(branch.base.clone()),
            false => Source::Parent,
        };
        return Ok(Some(found(&branch.target, tip, source)));
    }
    let tip = match tips.shared(&target) == Some(&branch.base) {
        true => Some(branch.base.clone()),
        false => tips.fetch_shared(&target)?,
    };
    let Some(tip) = tip else { return Ok(None) };
    Ok(match parent.filter(|parent| parent.is_merged() && has_parents) {
        Some(parent) => {
            let commit = last_merged_commit(db, tips, &parent, &branch.base, head)?;
            Some(found(&target, tip, Source::MergedParent(commit)))
        }
        None => (!repo.is_ancestor(&tip, head)?).then(|| found(&target, tip, Source::Base)),
    })
}

/// The last commit below `head` whose changes the merge of `parent` has taken to its end. `base` is
/// the one that the runner took from it.
fn last_merged_commit(
    db: &Db,
    tips: &Tips,
    parent: &Task,
    base: &str,
    head: &str,
) -> Result<String> {
    let repo = &tips.repo;
    let mut link = parent.clone();
    while let Some(next) = merged_into(db, &link)?.filter(Task::is_merged) {
        // It went into a branch that may have left without it, so the PR must keep its work.
        if merge_order(&link, &next) != Some(Ordering::Less) {
            let below = link.branch().map_or(base, |branch| &branch.base);
            let below = repo.run(&["merge-base", below, head])?;
            return last_merged_commit(db, tips, &next, &below, head);
        }
        link = next;
    }
    // The person may have brought in later ones.
    let last = parent.upkeep().and_then(|it| it.merged.as_ref()).map_or(base, |it| &it.head);
    if repo.resolve(last)?.is_none() && tips.remotes.base.fetch_commit(repo, last).is_err() {
        return Ok(base.into());
    }
    let shared = repo.run(&["merge-base", last, head])?;
    Ok(if repo.is_ancestor(base, &shared)? { shared } else { base.into() })
}

/// For a `head` that is somebody else's, with the commit that its changes are measured from.
fn pushed(
    db: &Db,
    tips: &Tips,
    task: &Task,
    branch: &Branch,
    head: &str,
) -> Result<Option<Incoming>> {
    let parent = earlier_task_on(db, task, &branch.target)?.filter(|parent| !parent.is_merged());
    let (name, tip) = match (parent, target_of(db, task)?) {
        (None, Some(target)) => (target.clone(), tips.fetch_shared(&target)?),
        _ => (branch.target.clone(), tips.fetch_own(&branch.target)?),
    };
    let Some(tip) = tip else { return Ok(None) };
    let commit = tips.repo.run(&["merge-base", head, &tip])?;
    let is_older = tips.repo.is_ancestor(&commit, &branch.base)?
        && tips.repo.is_ancestor(&branch.base, head)?;
    let commit = if is_older { branch.base.clone() } else { commit };
    Ok(Some(Incoming {
        head: head.into(),
        branch: name,
        commit,
        source: Source::Pushed,
        fit: Fit::UNTRIED,
    }))
}
