//! Which commits an open PR lacks: its base's, or those of the task that it comes after.

use anyhow::Result;

use super::location;
use crate::forge::Forge;
use crate::night::context::Context;
use crate::store::Db;
use crate::system::git::Git;
use crate::task::upkeep::{Fit, Incoming, Source};
use crate::task::{Branch, Task, queue};
use crate::text::tr;
use crate::workspace::merge::Merge;
use crate::workspace::remotes::{Remote, RemoteHeads, Remotes};

/// Where the remotes have their branches now.
pub struct Tips {
    repo: Git,
    remotes: Remotes,
    shared: RemoteHeads,
    own: RemoteHeads,
}

impl Tips {
    pub fn of(task: &Task) -> Result<Self> {
        let repo = Git::at(&task.repo);
        let remotes = location::remotes(task)?;
        let shared = remotes.base.heads(&repo)?;
        let is_one = remotes.push == remotes.base;
        let own = if is_one { shared.clone() } else { remotes.push.heads(&repo)? };
        Ok(Self { repo, remotes, shared, own })
    }

    /// That of a task's branch.
    pub fn own(&self, branch: &str) -> Option<&str> {
        self.own.tip(branch)
    }

    /// That of a branch which PRs are for.
    pub fn shared(&self, branch: &str) -> Option<&str> {
        self.shared.tip(branch)
    }

    /// `tip`, once the repository here has it.
    fn fetched(&self, remote: &Remote, branch: &str, tip: Option<&str>) -> Result<Option<String>> {
        let Some(tip) = tip else { return Ok(None) };
        match self.repo.resolve(&remote.tracking(branch))?.filter(|known| known == tip) {
            None => remote.fetch(&self.repo, branch).map(Some),
            known => Ok(known),
        }
    }
}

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
    let Some(branch) = task.branch().filter(|_| task.repair().is_none()) else { return Ok(()) };
    let known = task.upkeep().and_then(|upkeep| upkeep.incoming.as_ref());
    let mut found = lacking(night.db, tips, task, branch)?;
    if found == known.map(|known| Incoming { fit: Fit::UNTRIED, ..known.clone() }) {
        return Ok(());
    }
    if let Some(it) = &mut found {
        let conflicts = Merge::of(&tips.repo, &it.head, &it.commit, it.hidden_base())?.conflicts;
        if !conflicts.is_empty() {
            it.fit = Fit::Conflicts(conflicts);
            it.trouble(str::to_owned).inspect(|trouble| night.say(task, &trouble.cause));
        } else if task.spec.check.is_none() && it.source == Source::Base {
            it.fit = Fit::Holds;
        }
    }
    queue::update_upkeep(night.db, &task.id, |upkeep| upkeep.incoming = found).map(drop)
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

fn lacking(db: &Db, tips: &Tips, task: &Task, branch: &Branch) -> Result<Option<Incoming>> {
    let Remotes { base: shared, push: own, .. } = &tips.remotes;
    let tip = tips.own(&branch.name).filter(|_| branch.pushed.as_ref() == Some(&branch.head));
    let head = match tip {
        Some(tip) if tip == branch.head => Some(branch.head.clone()),
        tip => tips.fetched(own, &branch.name, tip)?,
    };
    let Some((head, target)) = head.zip(target_of(db, task)?) else { return Ok(None) };
    let (source, name) = match earlier_task_on(db, task, &branch.target)? {
        // The person may have rebased the PR, and taken the parent's commits out.
        Some(parent) if parent.is_merged() && tips.repo.is_ancestor(&branch.base, &head)? => {
            (Source::MergedParent(branch.base.clone()), target)
        }
        Some(parent) if parent.has_open_pr() => (Source::Parent, branch.target.clone()),
        _ => (Source::Base, target),
    };
    let commit = match source {
        Source::Parent => tips.fetched(own, &name, tips.own(&name))?,
        _ if tips.shared(&name) == Some(&branch.base) => Some(branch.base.clone()),
        _ => tips.fetched(shared, &name, tips.shared(&name))?,
    };
    let Some(commit) = commit else { return Ok(None) };
    let has_it =
        !matches!(source, Source::MergedParent(_)) && tips.repo.is_ancestor(&commit, &head)?;
    Ok((!has_it).then_some(Incoming { head, branch: name, commit, source, fit: Fit::UNTRIED }))
}
