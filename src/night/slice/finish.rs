//! After the agent: saving its work, judging it, and applying the outcome in one transaction.

use anyhow::{Context as _, Result};

use super::findings::{self, Findings};
use super::tests_first::{self, Judged};
use super::verdict::{self, Evidence};
use super::{branch, budget, parking, replies, review};
use crate::agent::{Ending, FaultKind};
use crate::night::context::Context;
use crate::night::pull_requests::{land, repair};
use crate::night::{learning, notify};
use crate::quota::ledger;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, signals};
use crate::task::review::{Review, Round};
use crate::task::slices::{self, AgentRun, Report, Slice};
use crate::task::{Branch, Landing, Outcome, Status, StopReason, Strength, Task, queue};
use crate::text::redact::Redactor;
use crate::text::{message, plain, tr};
use crate::workspace::{Includes, Worktree};

pub enum Finish {
    /// It has its outcome, or stays open for a later runner.
    Done,
    /// The person cancelled its check, so it can be finished at once without one.
    CancelledMidway,
}

pub fn slice(
    night: Context,
    mut task: Task,
    mut slice: Slice,
    mut run: AgentRun,
) -> Result<Finish> {
    let message = night.for_the_person(|| commit_message(&task, &slice, &run));
    let findings = match findings::gather(night, &mut task, &slice, &run, &message) {
        Ok(findings) => findings,
        // With the repository gone, there is nothing to come back to.
        Err(error)
            if !task.repo.join(".git").exists()
                || slice.from_commit.is_none() && slice.agent.is_some() =>
        {
            run = AgentRun::bare(Ending::fault(FaultKind::Repository, &error));
            Findings::default()
        }
        Err(error) => return postpone(night, &task, &error),
    };
    if let Some(review) = task.review().filter(|_| task.owes_fixes()).cloned()
        && let Some(branch) = &findings.branch
    {
        let has_deferred = matches!(run.report, Some(Report::Defer(_)));
        if slice.agent.is_some() && !has_deferred && findings.evidence(&task, &run).is_wanting() {
            return undo_fixes(night, task, branch.clone(), review, slice, run);
        }
        // An agent that finds nothing to fix need not repeat its claim.
        if findings.unchanged && run.ending == Ending::Finished {
            run.report = run.report.or(task.progress.claim.clone().map(Report::Done));
        }
    }
    let evidence = findings.evidence(&task, &run);
    let usual = verdict::outcome(&evidence);
    let tests = findings.new_tests.clone().and_then(|tests| tests_first::judge(usual, tests));
    let outcome = tests.as_ref().map_or(usual, |judged| judged.outcome);
    if outcome.finishes()
        && let Some(branch) = findings.branch.as_ref().filter(|_| !findings.changes.is_empty())
        && let Err(error) =
            review::if_due(night, &task, branch, findings.proof.as_ref(), &mut slice)
    {
        return postpone(night, &task, &error);
    }
    let remarks = match outcome.finishes().then(|| replies::answered(&task, &run)).transpose() {
        Ok(remarks) => remarks,
        Err(error) => return postpone(night, &task, &error),
    };
    let is_overtaken = slice.agent.is_some() && repair::is_overtaken(&task);
    slice.outcome = Some(outcome);
    slice.ended_at = Some(clock::now());

    let mut new_fault = None;
    let task = store::atomically(night.db, || {
        slices::save(night.db, &task.id, &slice)?;
        if !outcome.counts() {
            ledger::spare_task(night.db, &task.id, slice.number)?;
        }
        queue::try_update(night.db, &task.id, |task| {
            record(task, outcome, &evidence, &findings, tests);
            task.note_review(slice.review.clone(), outcome.finishes());
            let idle = findings.unchanged && run.ending != Ending::Interrupted;
            if let Some((pr, remarks)) = task.pr_mut().zip(remarks) {
                pr.upkeep.remarks = remarks;
            }
            // With fixes due or a repair half done, the task goes on as after a hand-off.
            let is_repaired = slice.agent.is_none()
                || task.owed_merge().is_none()
                    && task.progress.claim.is_some()
                    && findings.conflicts.is_empty();
            let goes_on = outcome.finishes()
                && (task.owes_fixes() || task.repair().is_some() && !is_repaired);
            let effect = if goes_on || is_overtaken { Outcome::Deferred } else { outcome };
            task.end_slice(effect, idle, &run.denied, &night.config.night);
            if is_overtaken {
                task.stop(StopReason::Interrupted);
            }
            if outcome.counts() {
                task.count_repair();
            }
            budget::stop_if_spent(night, task)?;
            new_fault = parking::after(night, task, &slice, &run.ending)?;
            let is_worth_showing = !outcome.is_failure() && outcome != Outcome::EnvironmentFault
                || task.pr().is_some();
            if is_worth_showing
                && !findings.changes.is_empty()
                && task.repair().is_none()
                && task.status() != Status::Cancelled
            {
                task.set_landing(Landing::Owed { error: None });
            }
            Ok(())
        })
    })?;

    night.say(&task, &announcement(outcome, &evidence));
    // What an undone slice did is not what passed the check.
    if task.review().is_none_or(|review| review.round != Round::Undone) {
        learning::learn_from_slice(night, &task, &slice, findings.proof.as_ref());
    }
    new_fault.inspect(|fault| notify::of_parking(night, fault));
    match task.failed_repair() {
        Some(_) => {
            repair::undo_if_failed(night, &task).unwrap_or_else(|it| night.say_error(&task, &it))
        }
        None => notify::if_stuck(night, &task),
    }
    if !signals::stop_requested() {
        land::if_owed(night, &task.id)?;
    }
    Ok(Finish::Done)
}

/// Fixes that fail the check must not cost the work that passed it. They stay in the history.
fn undo_fixes(
    night: Context,
    mut task: Task,
    branch: Branch,
    review: Review,
    mut slice: Slice,
    run: AgentRun,
) -> Result<Finish> {
    let worktree = Worktree::open(&Git::at(&task.repo), &night.paths.worktree(&task.id));
    let undone = worktree
        .with_context(|| message!("the worktree is gone", "ワークツリーがありません"))
        .and_then(|worktree| {
            worktree.restore_all(&review.commit)?;
            branch::save(night, &mut task, branch, "Undo the review's fixes, which fail the check")
        });
    if let Err(error) = undone {
        return postpone(night, &task, &error);
    }
    // The slice ends as the reviewed one did.
    let run = match task.progress.claim.clone() {
        Some(claim) => AgentRun { report: Some(Report::Done(claim)), ..run },
        None => AgentRun { report: None, ending: Ending::Finished, ..run },
    };
    slice.run = Some(run.clone());
    let task = store::atomically(night.db, || {
        slices::save(night.db, &task.id, &slice)?;
        let undone = Review { round: Round::Undone, ..review };
        queue::update(night.db, &task.id, |task| task.note_review(Some(undone), false))
    })?;
    self::slice(night, task, slice, run)
}

/// Leaves the slice open. The work stays where it is, and a later tick saves and checks it without
/// paying for the agent again.
fn postpone(night: Context, task: &Task, error: &anyhow::Error) -> Result<Finish> {
    let fault = parking::fault_of(error);
    let mut new_fault = None;
    let task = queue::try_update(night.db, &task.id, |task| {
        task.postpone();
        if let Some(fault) = fault.clone() {
            new_fault = parking::for_fault(night, task, fault)?;
        }
        Ok(())
    })?;
    new_fault.inspect(|fault| notify::of_parking(night, fault));
    let was_cancelled = task.status() == Status::Cancelled && fault.is_none();
    Ok(if was_cancelled { Finish::CancelledMidway } else { Finish::Done })
}

fn record(
    task: &mut Task,
    outcome: Outcome,
    evidence: &Evidence,
    findings: &Findings,
    tests: Option<Judged>,
) {
    if findings.proof.is_some() {
        task.set_proof(findings.proof.clone());
    }
    // Leave to amend the frozen tests holds for one slice that had its chance.
    if let Some(frozen) = task.work_mut().and_then(|work| work.frozen_tests.as_mut())
        && outcome.counts()
    {
        frozen.may_amend.clear();
    }
    let progress = &mut task.progress;
    if outcome == Outcome::FalseClaim && evidence.conflicts.is_empty() {
        progress.told_of.extend_from_slice(evidence.unexplained);
    }
    progress.handoff = verdict::handoff(outcome, evidence, progress.handoff.take());
    progress.claim = match &evidence.run.report {
        Some(Report::Done(claim)) => Some(claim.clone()),
        _ => None,
    };
    progress.warnings.retain(|warning| !warning.is_about_the_diff());
    findings.warnings.iter().for_each(|warning| progress.warn(warning.clone()));
    if let Some(Judged { handoff, frozen, .. }) = tests {
        progress.handoff = Some(handoff);
        progress.claim = None;
        if let Some(work) = task.work_mut() {
            work.frozen_tests = frozen;
        }
    }
}

fn announcement(outcome: Outcome, evidence: &Evidence) -> String {
    match (outcome, &evidence.run.ending) {
        (Outcome::FalseClaim, _) if evidence.check != Some(Strength::Fails) => {
            let cause =
                verdict::handoff(outcome, evidence, None).map(|handoff| handoff.words().reason);
            format!("{}: {}", outcome.word(), plain::headline(&cause.unwrap_or_default(), 300))
        }
        (Outcome::OutOfTime, Ending::Interrupted) => {
            tr!("interrupted, with its work kept", "中断しました。作業は保存済みです")
        }
        _ => format!("{}: {}", outcome.word(), outcome.meaning()),
    }
}

/// The subject is the person's goal. The agent's words could close an issue when this is merged.
fn commit_message(task: &Task, slice: &Slice, run: &AgentRun) -> String {
    let unfinished = if matches!(run.report, Some(Report::Done(_))) { "" } else { "WIP: " };
    let secrets = Includes::of(&task.checkout()).map(|it| it.secrets()).unwrap_or_default();
    let redactor = Redactor::of_environment().and_values(secrets).thorough();
    let subject = match (task.owed_merge(), task.branch()) {
        (Some(incoming), Some(branch)) => format!("Merge {} into {}", incoming.branch, branch.name),
        _ => plain::headline(&redactor.redact(&task.terms().goal), 66),
    };
    format!("{unfinished}{subject}\n\nYonabe-Task: {}\nYonabe-Slice: {}\n", task.id, slice.number)
}
