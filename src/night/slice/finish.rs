//! After the agent: saving its work, judging it, and applying the outcome in one transaction.

use anyhow::{Context as _, Result};

use super::context::SliceContext;
use super::tests_first::{self, Judged};
use super::verdict::{self, Evidence};
use super::{branch, budget, parking, prove, review};
use crate::agent::{Ending, Fault, FaultKind};
use crate::check::SetupFailed;
use crate::exec::Cancelled;
use crate::night::context::Context;
use crate::night::pull_requests::land;
use crate::night::{learning, notify};
use crate::quota::ledger;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, signals};
use crate::task::review::{Review, Round};
use crate::task::slices::{self, AgentRun, Report, Slice};
use crate::task::{Branch, Landing, Outcome, Proof, Status, Strength, Task, Warning, queue};
use crate::text::{message, plain, tr};
use crate::workspace::Worktree;
use crate::workspace::changes::{self, Change};

pub enum Finish {
    /// It has its outcome, or stays open for a later runner.
    Done,
    /// The person cancelled its check, so it can be finished at once without one.
    CancelledMidway,
}

/// What the runner found on the task's branch.
#[derive(Default)]
struct Findings {
    /// `None` if the task has not begun.
    branch: Option<Branch>,
    changes: Vec<Change>,
    /// This slice left the files as it found them.
    unchanged: bool,
    proof: Option<Proof>,
    warnings: Vec<Warning>,
}

pub fn slice(
    night: Context,
    mut task: Task,
    mut slice: Slice,
    mut run: AgentRun,
) -> Result<Finish> {
    let findings = match examine(night, &mut task, &slice, &run) {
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
    let check = findings.proof.as_ref().map(Proof::strength);
    if let Some(review) = task.review().filter(|_| task.owes_fixes()).cloned()
        && let Some(branch) = &findings.branch
    {
        let has_deferred = matches!(run.report, Some(Report::Defer(_)));
        if slice.agent.is_some() && !has_deferred && check == Some(Strength::Fails) {
            return undo_fixes(night, task, branch.clone(), review, slice, run);
        }
        // An agent that finds nothing to fix need not repeat its claim.
        if findings.unchanged && run.ending == Ending::Finished {
            run.report = run.report.or(task.progress.claim.clone().map(Report::Done));
        }
    }
    let evidence = Evidence {
        run: &run,
        changes: &findings.changes,
        check,
        is_refactor: task.spec.kind.as_ref().is_some_and(|kind| kind.is("refactor")),
    };
    let usual = verdict::outcome(&evidence);
    let tests = tests_first::judge(usual, &evidence, findings.proof.as_ref())
        .filter(|_| task.awaits_tests() && slice.agent.is_some());
    let outcome = tests.as_ref().map_or(usual, |judged| judged.outcome);
    if outcome.finishes()
        && let Some(branch) = findings.branch.as_ref().filter(|_| !findings.changes.is_empty())
        && let Err(error) = review::if_due(night, &task, branch, &mut slice)
    {
        return postpone(night, &task, &error);
    }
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
            // With fixes due, the task goes on as after a hand-off.
            let goes_on = outcome.finishes() && task.owes_fixes();
            let effect = if goes_on { Outcome::Deferred } else { outcome };
            task.end_slice(effect, idle, &run.denied, &night.config.night);
            budget::stop_if_spent(night, task)?;
            new_fault = parking::after(night, task, &slice, &run.ending)?;
            let is_worth_showing = !outcome.is_failure() && outcome != Outcome::EnvironmentFault
                || task.pr().is_some();
            if is_worth_showing
                && !findings.changes.is_empty()
                && task.status() != Status::Cancelled
            {
                task.set_landing(Landing::Owed { error: None });
            }
            Ok(())
        })
    })?;

    night.say(&task, &announcement(outcome, &run.ending));
    // What an undone slice did is not what passed the check.
    if task.review().is_none_or(|review| review.round != Round::Undone) {
        learning::learn_from_slice(night, &task, &slice, findings.proof.as_ref());
    }
    new_fault.inspect(|fault| notify::of_parking(night, fault));
    notify::if_stuck(night, &task);
    if !signals::stop_requested() {
        land::if_owed(night, &task.id)?;
    }
    Ok(Finish::Done)
}

fn examine(night: Context, task: &mut Task, slice: &Slice, run: &AgentRun) -> Result<Findings> {
    if slice.agent.is_none() {
        branch::enter(night, task)?.worktree.finish_preparing()?;
    }
    let Some(branch) = task.branch().cloned() else { return Ok(Findings::default()) };
    let message = night.for_the_person(|| commit_message(task, slice, run));
    let mut branch = branch::save(night, task, branch, &message)?;
    let restored = tests_first::restore_frozen(night, task, &mut branch, slice)?;
    let repo = Git::at(&task.repo);
    let changes = changes::between(&repo, &branch.base, &branch.head)?;
    let own_changes =
        slice.from_commit.as_ref().map(|from| changes::between(&repo, from, &branch.head));
    let unchanged = own_changes.transpose()?.is_some_and(|changes| changes.is_empty());

    let claimed = matches!(run.report, Some(Report::Done(_)));
    let mut proof = task
        .current_proof()
        .filter(|proof| !claimed && Some(&proof.check) == task.spec.check.as_ref())
        .cloned();
    if let Some(check) = &task.spec.check
        && proof.is_none()
        && (claimed || had_its_turn(run) && !changes.is_empty())
        && queue::get(night.db, &task.id)?.status() == Status::Running
    {
        let context = SliceContext::new(night, task, slice.number)?;
        proof = Some(prove::run(&context, task, &branch, check, &changes)?);
    }

    let mut warnings = prove::warnings(task, &branch, &changes, proof.as_ref())?;
    let worktree = Worktree::open(&repo, &night.paths.worktree(&task.id));
    let left_behind = worktree.map(|worktree| worktree.left_behind()).transpose()?;
    warnings.extend(left_behind.filter(|paths| !paths.is_empty()).map(Warning::LeftBehind));
    warnings.extend(restored);
    if claimed && changes.is_empty() && !task.spec.is_self_review {
        warnings.push(Warning::EmptyDiff);
    }
    if let Some(from) = slice.default_tip.clone() {
        let to = repo.branch_tip(&branch.default_branch)?.unwrap_or("(deleted)".into());
        if from != to {
            let branch = branch.default_branch.clone();
            warnings.push(Warning::DefaultBranchMoved { branch, from, to });
        }
    }
    Ok(Findings { branch: Some(branch), changes, unchanged, proof, warnings })
}

fn had_its_turn(run: &AgentRun) -> bool {
    use Ending::{Conflict, Failed, Finished, Hung, OutOfBudget, OutOfTime};
    run.report.is_some()
        || matches!(
            run.ending,
            Finished | Failed(_) | OutOfTime | OutOfBudget | Hung | Conflict { .. }
        )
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
    let fault = match error.downcast_ref() {
        Some(failed @ SetupFailed(_)) => Some(failed.fault()),
        None if error.is::<Cancelled>() => None,
        None => Some(Fault::new(FaultKind::Repository, error)),
    };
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
    let progress = &mut task.progress;
    progress.handoff = verdict::handoff(outcome, evidence, progress.handoff.take());
    progress.claim = match &evidence.run.report {
        Some(Report::Done(claim)) => Some(claim.clone()),
        _ => None,
    };
    // A leak stays until a scan no longer finds it.
    progress
        .warnings
        .retain(|warning| !warning.is_about_the_diff() || matches!(warning, Warning::Leak(_)));
    findings.warnings.iter().for_each(|warning| progress.warn(warning.clone()));
    if let Some(Judged { handoff, frozen, .. }) = tests {
        progress.handoff = Some(handoff);
        progress.claim = None;
        if let Some(work) = task.work_mut() {
            work.frozen_tests = frozen;
        }
    }
}

fn announcement(outcome: Outcome, ending: &Ending) -> String {
    match (outcome, ending) {
        (Outcome::OutOfTime, Ending::Interrupted) => {
            tr!("interrupted, with its work kept", "中断しました。作業は保存済みです")
        }
        _ => format!("{}: {}", outcome.word(), outcome.meaning()),
    }
}

/// The subject is the person's goal. The agent's words could close an issue when this is merged.
fn commit_message(task: &Task, slice: &Slice, run: &AgentRun) -> String {
    let unfinished = if matches!(run.report, Some(Report::Done(_))) { "" } else { "WIP: " };
    let subject = plain::headline(&task.terms().goal, 66);
    format!("{unfinished}{subject}\n\nYonabe-Task: {}\nYonabe-Slice: {}\n", task.id, slice.number)
}
