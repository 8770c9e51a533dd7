//! After the agent: saving its work, judging it, and applying the outcome in one transaction.

use anyhow::{Context, Result};

use super::context::SliceContext;
use super::prove;
use super::tests_first::{self, Judged};
use super::verdict::{self, Evidence};
use crate::agent::{Detail, Ending, Fault, FaultKind};
use crate::check::SetupFailed;
use crate::exec::Cancelled;
use crate::night::Runner;
use crate::quota::ledger;
use crate::routing::Ladder;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, signals};
use crate::task::backoff::{self, Cause, Scope};
use crate::task::criteria::Round;
use crate::task::slices::{self, AgentRun, Report, Slice};
use crate::task::{Claim, Landing, Outcome, Proof, Status, Strength, Task, Warning, queue};
use crate::text::{plain, tr};
use crate::workspace::Worktree;
use crate::workspace::changes::{self, Change};

/// What the runner found on the task's branch.
#[derive(Default)]
struct Findings {
    changes: Vec<Change>,
    /// This slice left the files as it found them.
    unchanged: bool,
    proof: Option<Proof>,
    warnings: Vec<Warning>,
}

impl Runner<'_> {
    pub fn conclude(&self, mut task: Task, mut slice: Slice) -> Result<()> {
        let mut run = slice.run.clone().context("the slice has no run to conclude")?;
        let findings = match self.examine(&mut task, &slice, &run) {
            Ok(findings) => findings,
            // With the repository gone, there is nothing to come back to.
            Err(error)
                if !task.repo.join(".git").exists()
                    || slice.from_commit.is_none() && slice.agent.is_some() =>
            {
                run = AgentRun::bare(Ending::Fault(repository_fault(&error)));
                Findings::default()
            }
            Err(error) => return self.postpone(&task, &error),
        };
        let breaks_reviewed_work = task.owes_fixes()
            && slice.agent.is_some()
            && !matches!(run.report, Some(Report::Defer(_)))
            && findings.proof.as_ref().is_some_and(|proof| proof.strength() == Strength::Fails);
        if breaks_reviewed_work {
            return self.undo_fixes(task, slice, run);
        }
        // An agent that finds nothing to fix need not repeat its claim.
        if task.owes_fixes() && findings.unchanged && run.ending == Ending::Finished {
            run.report = run.report.or(task.progress.claim.clone().map(Report::Done));
        }
        let evidence = Evidence {
            run: &run,
            changes: &findings.changes,
            check: findings.proof.as_ref().map(Proof::strength),
            is_refactor: task.spec.kind.as_ref().is_some_and(|kind| kind.is("refactor")),
        };
        let usual = verdict::outcome(&evidence);
        let judge_tests = || tests_first::judge(usual, &evidence, findings.proof.as_ref());
        let tests = (task.awaits_tests() && slice.agent.is_some())
            .then(|| self.config.language().scope(judge_tests))
            .flatten();
        let outcome = tests.as_ref().map_or(usual, |judged| judged.outcome);
        let finishes = matches!(outcome, Outcome::Verified | Outcome::Unverified);
        if finishes
            && !findings.changes.is_empty()
            && let Err(error) = self.audit(&task, &mut slice)
        {
            return self.postpone(&task, &error);
        }
        slice.outcome = Some(outcome);
        slice.ended_at = Some(clock::now());

        let mut new_fault = None;
        let task = store::atomically(self.db, || {
            slices::save(self.db, &task.id, &slice)?;
            if !outcome.counts() {
                ledger::spare_task(self.db, &task.id, slice.number)?;
            }
            queue::try_update(self.db, &task.id, |task| {
                self.config.language().scope(|| record(task, outcome, &evidence, &findings));
                if let Some(Judged { handoff, frozen, .. }) = &tests {
                    let progress = &mut task.progress;
                    progress.handoff = Some(handoff.clone());
                    progress.frozen_tests = frozen.clone();
                    progress.claim = None;
                }
                task.note_audit(slice.audit.clone(), finishes);
                let idle = findings.unchanged && run.ending != Ending::Interrupted;
                // With fixes due, the task goes on as after a hand-off.
                let standing =
                    if finishes && task.owes_fixes() { Outcome::Deferred } else { outcome };
                task.end_slice(standing, idle, &run.denied, &self.config.night);
                self.stop_if_spent(task)?;
                new_fault = self.park_as_needed(task, &slice, &run)?;
                let shows = !outcome.is_failure() && outcome != Outcome::EnvironmentFault
                    || task.progress.pr.is_some();
                if shows && !findings.changes.is_empty() && task.status != Status::Cancelled {
                    task.progress.landing = Landing::Owed { error: None };
                }
                Ok(())
            })
        })?;
        match (outcome, &run.ending) {
            (Outcome::OutOfTime, Ending::Interrupted) => self.say(
                &task,
                &tr!("interrupted, with its work kept", "中断しました。作業は保存済みです"),
            ),
            _ => self.say(&task, &format!("{outcome}: {}", outcome.meaning())),
        }
        // What an undone slice did is not what passed the check.
        if task.progress.audit.as_ref().is_none_or(|audit| audit.round != Round::Undone) {
            self.learn_from(&task, &slice, findings.proof.as_ref());
        }
        self.notify_of_fault(new_fault);
        self.notify_if_stuck(&task);
        if signals::stop_requested() { Ok(()) } else { self.land(&task.id) }
    }

    /// Fixes that fail the check must not cost the work that passed it. They stay in the branch's history.
    fn undo_fixes(&self, mut task: Task, mut slice: Slice, run: AgentRun) -> Result<()> {
        let mut audit = task.progress.audit.clone().context("the task has no review")?;
        let worktree = Worktree::open(&Git::at(&task.repo), &self.paths.worktree(&task.id));
        let undone = worktree.context("the worktree is gone").and_then(|worktree| {
            worktree.restore_all(&audit.commit)?;
            self.save_work(&mut task, "Undo the review's fixes, which fail the check")
        });
        if let Err(error) = undone {
            return self.postpone(&task, &error);
        }
        audit.round = Round::Undone;
        let summary = self.config.language().scope(|| {
            tr!("The work is as it was before the review.", "作業はレビュー前の状態です。")
        });
        let claim = task.progress.claim.clone().unwrap_or(Claim { summary, evidence: vec![] });
        slice.run = Some(AgentRun { report: Some(Report::Done(claim)), ..run });
        let task = store::atomically(self.db, || {
            slices::save(self.db, &task.id, &slice)?;
            queue::update(self.db, &task.id, |task| task.progress.audit = Some(audit))
        })?;
        self.conclude(task, slice)
    }

    fn examine(&self, task: &mut Task, slice: &Slice, run: &AgentRun) -> Result<Findings> {
        if slice.agent.is_none() {
            self.enter_branch(task)?.finish_preparing()?;
        }
        if task.progress.work.is_none() {
            return Ok(Findings::default());
        }
        self.save_work(task, &commit_message(task, slice, run))?;
        let restored = self.restore_frozen_tests(task, slice)?;
        let work = task.progress.work.clone().context("the task has no branch")?;
        let repo = Git::at(&task.repo);
        let changes = changes::between(&repo, &work.base, &work.head)?;
        let from = slice.from_commit.as_ref();
        let unchanged = from
            .map(|from| changes::between(&repo, from, &work.head))
            .transpose()?
            .is_some_and(|changes| changes.is_empty());

        let claimed = matches!(run.report, Some(Report::Done(_)));
        let had_its_turn = run.report.is_some()
            || matches!(
                run.ending,
                Ending::Finished
                    | Ending::Failed(_)
                    | Ending::OutOfTime
                    | Ending::OutOfBudget
                    | Ending::Hung
            );
        let mut proof = task
            .current_proof()
            .filter(|proof| !claimed && Some(&proof.check) == task.spec.check.as_ref())
            .cloned();
        if let Some(check) = &task.spec.check
            && proof.is_none()
            && (claimed || had_its_turn && !changes.is_empty())
            && queue::get(self.db, &task.id)?.status == Status::Running
        {
            proof = Some(
                SliceContext::new(self, task, slice.number)?.prove(task, &work, check, &changes)?,
            );
        }

        let mut warnings = prove::warnings(task, &work, &changes, proof.as_ref())?;
        let left_behind = Worktree::open(&repo, &self.paths.worktree(&task.id))
            .map(|worktree| worktree.left_behind())
            .transpose()?;
        warnings.extend(left_behind.filter(|paths| !paths.is_empty()).map(Warning::LeftBehind));
        warnings.extend(restored);
        warnings.extend(
            (claimed && changes.is_empty() && !task.spec.is_self_review)
                .then_some(Warning::EmptyDiff),
        );
        if let Some(from) = slice.default_tip.clone() {
            let to = repo.branch_tip(&work.default_branch)?.unwrap_or("(deleted)".into());
            warnings.extend((from != to).then_some(Warning::DefaultBranchMoved {
                branch: work.default_branch,
                from,
                to,
            }));
        }
        Ok(Findings { changes, unchanged, proof, warnings })
    }

    /// Leaves the slice open. The work stays where it is, and a later tick saves and checks it
    /// without paying for the agent again.
    fn postpone(&self, task: &Task, error: &anyhow::Error) -> Result<()> {
        let fault = match error.downcast_ref() {
            Some(failed @ SetupFailed(_)) => Some(failed.fault()),
            None => (!error.is::<Cancelled>()).then(|| repository_fault(error)),
        };
        let mut new_fault = None;
        let task = queue::try_update(self.db, &task.id, |task| {
            if task.status == Status::Running {
                task.status = Status::Pending;
            }
            new_fault = fault.clone().map(|fault| self.park(task, fault)).transpose()?.flatten();
            Ok(())
        })?;
        self.notify_of_fault(new_fault);
        if task.status == Status::Cancelled && fault.is_none() {
            return self.resume_slice(&task.id);
        }
        Ok(())
    }

    /// Parks what the ending says cannot run for now, or lifts what this slice has shown to be over.
    fn park_as_needed(
        &self,
        task: &mut Task,
        slice: &Slice,
        run: &AgentRun,
    ) -> Result<Option<Fault>> {
        let park_queue = |cause, until| {
            backoff::place(self.db, Scope::Queue, cause, until, clock::now()).map(|_| None)
        };
        match &run.ending {
            Ending::UsageLimit { resets_at } => park_queue(Cause::UsageLimit, *resets_at),
            Ending::Overage { resets_at } => park_queue(Cause::Overage, *resets_at),
            Ending::Fault(fault) => self.park(task, fault.clone()),
            Ending::WrongMode { got } => {
                task.progress.raised_model = slice
                    .model
                    .as_ref()
                    .and_then(|model| Ladder(&self.config.routing).above(model))
                    .map(Into::into);
                match task.progress.raised_model {
                    Some(_) => Ok(None),
                    None => self.park(
                        task,
                        Fault::new(
                            FaultKind::PermissionMode,
                            Detail::StartedIn { mode: got.clone() },
                        ),
                    ),
                }
            }
            _ if slice.from_commit.is_none() => Ok(None),
            _ => {
                let agent = task.agent(self.config);
                let now = clock::now();
                backoff::lift(self.db, |hold| {
                    hold.scope.covers(task, agent) && (hold.until <= now || !hold.is_about_quota())
                })?;
                Ok(None)
            }
        }
    }

    /// Returns the fault unless the same one has parked the same tasks before.
    fn park(&self, task: &Task, fault: Fault) -> Result<Option<Fault>> {
        self.say(task, &fault.to_string());
        let scope = Scope::of(&fault, task, task.agent(self.config));
        let hold = backoff::place(self.db, scope, Cause::Fault(fault.clone()), None, clock::now())?;
        Ok((hold.repeats == 0).then_some(fault))
    }

    fn notify_of_fault(&self, fault: Option<Fault>) {
        let Some(fault) = fault else { return };
        self.config.language().scope(|| {
            self.notify(
                &tr!("yonabe: tasks are parked", "yonabe: タスクを保留しています"),
                &plain::head(&fault.to_string(), 400),
            )
        });
    }
}

fn record(task: &mut Task, outcome: Outcome, evidence: &Evidence, findings: &Findings) {
    let progress = &mut task.progress;
    progress.handoff = verdict::handoff(outcome, evidence, progress.handoff.take());
    progress.proof = findings.proof.clone().or(progress.proof.take());
    progress.claim = match &evidence.run.report {
        Some(Report::Done(claim)) => Some(claim.clone()),
        _ => None,
    };
    // A leak stays until a scan no longer finds it.
    progress
        .warnings
        .retain(|warning| !warning.is_about_the_diff() || matches!(warning, Warning::Leak(_)));
    findings.warnings.iter().for_each(|warning| progress.warn(warning.clone()));
}

pub fn repository_fault(error: &anyhow::Error) -> Fault {
    Fault::new(FaultKind::Repository, error)
}

/// The subject is the person's goal. The agent's words could close an issue when this is merged.
fn commit_message(task: &Task, slice: &Slice, run: &AgentRun) -> String {
    let unfinished = if matches!(run.report, Some(Report::Done(_))) { "" } else { "WIP: " };
    let subject = plain::headline(&task.spec.goal, 66);
    format!("{unfinished}{subject}\n\nYonabe-Task: {}\nYonabe-Slice: {}\n", task.id, slice.number)
}
