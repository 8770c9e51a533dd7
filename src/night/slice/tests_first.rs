//! Tasks whose acceptance tests come first: freezing those once they fail, and keeping them so.

use anyhow::Result;

use super::branch;
use super::verdict::Evidence;
use crate::night::context::Context;
use crate::system::git::Git;
use crate::task::criteria::FrozenTests;
use crate::task::handoff::{Cause, NextStep};
use crate::task::slices::Slice;
use crate::task::{Branch, Handoff, Outcome, Proof, Task, Warning};
use crate::workspace::Worktree;
use crate::workspace::changes::{self, Action};

/// What a slice that was to write the tests has come to, once it says that it has.
pub struct Judged {
    pub outcome: Outcome,
    pub handoff: Handoff,
    pub frozen: Option<FrozenTests>,
}

/// `usual` is the outcome that the slice would have in any other task. Pure.
pub fn judge(usual: Outcome, evidence: &Evidence, proof: Option<&Proof>) -> Option<Judged> {
    let proof = proof.filter(|_| usual.finishes() || usual.is_failure())?;
    let tests = evidence
        .changes
        .iter()
        .filter(|change| change.is_test() && change.action != Action::Deleted);
    let paths: Vec<String> = tests.map(|change| change.path.clone()).collect();
    let run = &proof.on_commit;
    let flaw = if paths.is_empty() {
        Cause::NoTestsWritten
    } else if run.passed() {
        Cause::NewTestsPass
    } else if run.timed_out || matches!(run.exit_code, None | Some(126 | 127)) {
        Cause::NewTestsDidNotRun
    } else {
        let failed_before = !proof.on_base.passed();
        return Some(Judged {
            outcome: Outcome::Deferred,
            handoff: Handoff::by_runner(Cause::TestsFrozen, NextStep::Implement),
            frozen: Some(FrozenTests { commit: proof.commit.clone(), paths, failed_before }),
        });
    };
    let handoff = Handoff::by_runner(flaw, NextStep::LeaveOnlyTests);
    Some(Judged { outcome: Outcome::Failure, handoff, frozen: None })
}

/// Undoes what the agent of `slice` did to the frozen tests. The person's own edits stay.
pub fn restore_frozen(
    night: Context,
    task: &mut Task,
    branch: &mut Branch,
    slice: &Slice,
) -> Result<Option<Warning>> {
    let (Some(frozen), Some(from)) = (task.frozen_tests(), &slice.from_commit) else {
        return Ok(None);
    };
    let repo = Git::at(&task.repo);
    let edited: Vec<String> = changes::between(&repo, from, &branch.head)?
        .into_iter()
        .filter(|change| change.action != Action::Added && frozen.paths.contains(&change.path))
        .map(|change| change.path)
        .collect();
    let worktree = Worktree::open(&repo, &night.paths.worktree(&task.id));
    let Some(worktree) = worktree.filter(|_| !edited.is_empty()) else { return Ok(None) };
    worktree.restore(from, &edited)?;
    *branch = branch::save(night, task, branch.clone(), "Put back the frozen acceptance tests")?;
    Ok(Some(Warning::FrozenTestsRestored(edited)))
}
