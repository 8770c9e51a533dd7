//! From how a slice went to its outcome and hand-off. Pure.

use crate::agent::Ending;
use crate::task::handoff::{Cause, NextStep, RunnerNote};
use crate::task::slices::{AgentRun, Report};
use crate::task::{Handoff, Outcome, Strength};
use crate::workspace::changes::Change;

const LISTED_FILES: usize = 20;

pub struct Evidence<'a> {
    pub run: &'a AgentRun,
    /// The whole task's diff against its base.
    pub changes: &'a [Change],
    /// The files in which it leaves conflict markers.
    pub conflicts: &'a [String],
    /// `None` if there is no check, or it was not run.
    pub check: Option<Strength>,
    /// The base's tests that no longer hold, unless the author has said why.
    pub unexplained: &'a [String],
    /// The task is a refactor, and the diff is more than line endings.
    pub is_refactor: bool,
}

impl Evidence<'_> {
    /// Whether the work, as it stands, cannot be called finished.
    pub fn is_wanting(&self) -> bool {
        let is_excused =
            matches!(&self.run.report, Some(Report::Done(claim)) if claim.reason.is_some());
        self.check == Some(Strength::Fails)
            || !self.unexplained.is_empty()
            || !self.conflicts.is_empty() && !is_excused
    }
}

pub fn outcome(evidence: &Evidence) -> Outcome {
    let changed = !evidence.changes.is_empty();
    let fails = evidence.is_wanting();
    match (&evidence.run.report, &evidence.run.ending) {
        (Some(Report::Done(_)), _) => match evidence.check {
            _ if fails => Outcome::FalseClaim,
            _ if !changed || !evidence.conflicts.is_empty() => Outcome::Unverified,
            Some(strength) if strength.verifies(evidence.is_refactor) => Outcome::Verified,
            _ => Outcome::Unverified,
        },
        (Some(Report::Defer(handoff)), _) if handoff.asks() => Outcome::Question,
        (Some(Report::Defer(_)), _) => Outcome::Deferred,
        (None, Ending::Conflict { .. }) => Outcome::Question,
        (None, Ending::Finished) if changed && !fails => Outcome::Unverified,
        (None, Ending::Finished | Ending::Failed(_)) => Outcome::Failure,
        (None, Ending::OutOfTime | Ending::OutOfBudget | Ending::Hung | Ending::Interrupted) => {
            Outcome::OutOfTime
        }
        (None, Ending::UsageLimit { .. } | Ending::Overage { .. } | Ending::Reserve) => {
            Outcome::Limit
        }
        (None, Ending::Fault(_) | Ending::WrongMode { .. }) => Outcome::EnvironmentFault,
    }
}

/// What the next slice should be told. `earlier` is what this one was told.
pub fn handoff(outcome: Outcome, evidence: &Evidence, earlier: Option<Handoff>) -> Option<Handoff> {
    let run = evidence.run;
    let (cause, next) = match (outcome, &run.report, &run.ending) {
        (Outcome::Verified | Outcome::Unverified, ..) => return None,
        (_, Some(Report::Defer(deferral)), _) => return Some(Handoff::Written(deferral.clone())),
        (_, _, ending @ Ending::Conflict { commit }) => {
            let next = NextStep::AwaitMerge(commit.clone());
            return Some(Handoff::by_runner(Cause::Ended(ending.clone()), next));
        }
        // Nothing happened that is worth more than what the slice was told.
        (Outcome::Limit | Outcome::EnvironmentFault | Outcome::OutOfTime, ..)
            if run.last_message.is_empty()
                && (earlier.is_some() || !outcome.counts() && evidence.changes.is_empty()) =>
        {
            return earlier;
        }
        _ if outcome.is_failure() && !evidence.conflicts.is_empty() => {
            (Cause::ConflictMarkers(evidence.conflicts.into()), NextStep::ResolveConflicts)
        }
        (Outcome::FalseClaim, ..) if !evidence.unexplained.is_empty() => {
            (Cause::BaseTestsBroken(evidence.unexplained.into()), NextStep::MendOrExplain)
        }
        (Outcome::FalseClaim, ..) => (Cause::FalseClaim, NextStep::FixCheck),
        (_, _, Ending::Finished) if !evidence.changes.is_empty() => {
            (Cause::CheckFails, NextStep::FixCheck)
        }
        (_, _, ending) => (
            Cause::Ended(ending.clone()),
            earlier.as_ref().map_or(NextStep::GoOn, Handoff::next_step),
        ),
    };
    let listed = evidence.changes.iter().take(LISTED_FILES);
    Some(Handoff::ByRunner(Box::new(RunnerNote {
        cause,
        next,
        model: earlier.as_ref().and_then(Handoff::model).map(Into::into),
        denied: run.denied.clone(),
        last_message: run.last_message.clone(),
        files: listed.map(|change| (change.path.clone(), change.lines)).collect(),
        has_more_files: evidence.changes.len() > LISTED_FILES,
    })))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Claim;
    use crate::workspace::changes::Action;

    #[test]
    fn only_done_with_a_diff_and_a_proving_check_is_verified() {
        use {Outcome::*, Strength::*};
        let diff = [Change { path: "a".into(), action: Action::Added, lines: None }];
        let done = || Some(Report::Done(Claim::default()));
        for (report, changes, check, is_refactor, expected) in [
            (done(), &diff[..], Some(ProvesChange), false, Verified),
            (done(), &diff, Some(NothingBroke), true, Verified),
            (done(), &diff, Some(NothingBroke), false, Unverified),
            (done(), &diff, Some(StillFailing), true, Unverified),
            (done(), &diff, Some(ImportsCheckout), true, Unverified),
            (done(), &diff, Some(BreaksBaseTests), true, Unverified),
            (done(), &diff, None, true, Unverified),
            (done(), &[], Some(NothingBroke), true, Unverified),
            (done(), &[], Some(Fails), false, FalseClaim),
            (done(), &diff, Some(Fails), true, FalseClaim),
            (None, &diff, Some(ProvesChange), false, Unverified),
            (None, &diff, Some(Fails), false, Failure),
            (None, &[], None, false, Failure),
        ] {
            let run = AgentRun { report, ..AgentRun::bare(Ending::Finished) };
            assert_eq!(
                outcome(&Evidence {
                    run: &run,
                    changes,
                    conflicts: &[],
                    check,
                    unexplained: &[],
                    is_refactor
                }),
                expected,
                "{run:?} {check:?}"
            );
        }
    }
}
