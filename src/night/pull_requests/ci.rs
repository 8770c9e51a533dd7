//! An open PR's CI, and whose failure each red check is.

use std::collections::BTreeMap;

use anyhow::Result;

use super::tips::Tips;
use crate::forge::{Check, CheckState, Forge};
use crate::night::context::Context;
use crate::task::upkeep::{Blame, Ci};
use crate::task::{Task, queue};

/// The checks on the commits that PRs are based on. Many PRs share one.
#[derive(Default)]
pub struct OnBase(BTreeMap<String, Vec<Check>>);

impl OnBase {
    /// How the checks called `name` stand on `commit`: the worst of them.
    fn state(&mut self, forge: &dyn Forge, commit: &str, name: &str) -> Result<Option<CheckState>> {
        if !self.0.contains_key(commit) {
            self.0.insert(commit.into(), forge.checks(commit, None)?);
        }
        let has = |state: &CheckState| {
            self.0[commit].iter().any(|check| check.name == name && check.state == *state)
        };
        Ok([CheckState::Failed, CheckState::Pending, CheckState::Passed].into_iter().find(has))
    }
}

pub fn note(
    night: Context,
    forge: &dyn Forge,
    tips: &Tips,
    on_base: &mut OnBase,
    task: &Task,
) -> Result<()> {
    let Some((pr, branch)) = task.pr().zip(task.branch()) else { return Ok(()) };
    let Some(commit) = tips.own(&branch.name) else { return Ok(()) };
    let checks = forge.checks(commit, Some(pr.number()))?;
    let count = |state| checks.iter().filter(|check| check.state == state).count();
    let tip = pr.upkeep.target.as_ref().and_then(|target| tips.shared(target));
    let mut failed = vec![];
    for check in checks.iter().filter(|check| check.is_red()) {
        let then = on_base.state(forge, &branch.base, &check.name)?;
        let now = tip.map_or(Ok(then), |tip| on_base.state(forge, tip, &check.name))?;
        // CI that runs on the merged result inherits what the base had in between.
        let mut earlier =
            pr.upkeep.ci.iter().filter(|ci| ci.commit == commit).flat_map(|ci| &ci.failed);
        let was_the_bases =
            earlier.any(|it| it.0 == *check && matches!(it.1, Blame::Base | Blame::OldBase));
        let then = if was_the_bases && tip != Some(&branch.base) {
            Some(CheckState::Failed)
        } else {
            then
        };
        failed.push((check.clone(), blame(then, now)));
    }
    let ci = Ci {
        commit: commit.into(),
        passed: count(CheckState::Passed),
        pending: count(CheckState::Pending),
        failed,
    };
    queue::update_upkeep(night.db, &task.id, |upkeep| upkeep.ci = Some(ci)).map(drop)
}

/// From how the check stood where the task began, and how it stands on the base now.
fn blame(then: Option<CheckState>, now: Option<CheckState>) -> Blame {
    use CheckState::{Failed, Passed, Pending};
    match (then, now) {
        (Some(Failed), Some(Passed)) => Blame::OldBase,
        (Some(Failed), _) | (_, Some(Failed)) => Blame::Base,
        (_, Some(Pending)) => Blame::Undecided,
        _ => Blame::Task,
    }
}
