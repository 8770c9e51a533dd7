//! Tasks whose acceptance tests come first: freezing those once they fail, and keeping them so.

use anyhow::Result;

use super::{branch, prove};
use crate::night::context::Context;
use crate::proof::frozen;
use crate::system::git::Git;
use crate::task::criteria::FrozenTests;
use crate::task::handoff::{Cause, NextStep};
use crate::task::slices::Slice;
use crate::task::{Branch, Handoff, Outcome, Task, Warning};
use crate::workspace::Worktree;

/// What a slice that was to write the tests has come to, once it says that it has.
pub struct Judged {
    pub outcome: Outcome,
    pub handoff: Handoff,
    pub frozen: Option<FrozenTests>,
}

/// `usual` is the outcome that the slice would have in any other task. Pure.
pub fn judge(usual: Outcome, tests: Result<FrozenTests, Cause>) -> Option<Judged> {
    (usual.finishes() || usual.is_failure()).then(|| match tests {
        Ok(frozen) => Judged {
            outcome: Outcome::Deferred,
            handoff: Handoff::by_runner(Cause::TestsFrozen, NextStep::Implement),
            frozen: Some(frozen),
        },
        Err(flaw) => Judged {
            outcome: Outcome::Failure,
            handoff: Handoff::by_runner(flaw, NextStep::LeaveOnlyTests),
            frozen: None,
        },
    })
}

/// Undoes what the agent of `slice` did to the frozen tests without leave. The person's own edits
/// stay. Returns what a reviewer should know of it.
pub fn restore_frozen(
    night: Context,
    task: &mut Task,
    branch: &mut Branch,
    slice: &Slice,
) -> Result<Vec<Warning>> {
    let (Some(frozen), Some(from)) = (task.frozen_tests(), &slice.from_commit) else {
        return Ok(vec![]);
    };
    let split = prove::split(task, from, branch)?;
    let mut edits = frozen::restoring(&split, &frozen.paths);
    let amended = edits.extract_if(.., |path, _| frozen.may_amend.contains(path));
    let amended: Vec<String> = amended.map(|(path, _)| path).collect();
    let mut warnings =
        Vec::from_iter((!amended.is_empty()).then_some(Warning::FrozenTestsAmended(amended)));
    let worktree = Worktree::open(&Git::at(&task.repo), &night.paths.worktree(&task.id));
    if let Some(worktree) = worktree.filter(|_| !edits.is_empty()) {
        let paths: Vec<String> = edits.keys().cloned().collect();
        worktree.restore(&split.variant(edits)?, &paths)?;
        let message = "Put back the frozen acceptance tests";
        *branch = branch::save(night, task, branch.clone(), message)?;
        warnings.push(Warning::FrozenTestsRestored(paths));
    }
    Ok(warnings)
}
