//! One slice from claim to outcome. Each step is stored before the next begins, so that a runner
//! that dies anywhere leaves an open slice that the next one can conclude.

pub mod branch;
pub mod context;
pub mod finish;
pub mod folder;
pub mod model_choice;

pub mod prompt;
pub mod prove;
pub mod review;
pub mod run_agent;
pub mod self_review;
pub mod tests_first;
pub mod verdict;

use anyhow::{Context, Result};

use super::scheduler::readiness;
use super::{Runner, SliceDir};
use crate::agent::{Detail, Ending, FaultKind};
use crate::check;
use crate::exec::Cancelled;
use crate::quota::ledger;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::slices::{self, AgentRun, Report, Slice};
use crate::task::{Handoff, Status, StopReason, Task, queue};
use crate::text::tr;
use crate::workspace::{Conflict, Worktree};
use context::SliceContext;
use model_choice::Choice;

/// Less than this buys nothing.
const SMALLEST_BUDGET_USD: f64 = 0.001;

impl Runner<'_> {
    pub(super) fn run_slice(&self, id: &str) -> Result<()> {
        store::health::ensure_sound(self.db)?;
        let Some((mut task, mut slice, choice)) = self.claim(id)? else {
            self.notify_if_stuck(&queue::get(self.db, id)?);
            return Ok(());
        };
        let model = slice.model.as_deref().unwrap_or(task.agent(self.config));
        self.say(
            &task,
            &tr!("slice {} starts ({model})", "スライス {} を開始します（{model}）", slice.number),
        );
        let run = self.prepare_and_run(&mut task, &mut slice, choice.as_ref());

        let run = run
            .unwrap_or_else(|error| self.config.language().scope(|| run_that_never_began(&error)));
        self.record_run(&task, &mut slice, run)?;
        self.conclude(task, slice)
    }

    /// Concludes a slice that an earlier runner left open.
    pub(super) fn resume_slice(&self, id: &str) -> Result<()> {
        let task = queue::update(self.db, id, |task| {
            if task.status == Status::Pending {
                task.status = Status::Running;
            }
        })?;
        // A half-made worktree can make every git command in the repository fail.
        let repo = Git::at(&task.repo);
        let own = self.paths.worktree(id);
        let _ = Worktree::discard(&repo, &self.paths.clean_checkout(id));
        let _ = Worktree::discard_if_incomplete(&repo, &own);
        let mut slice = slices::of(self.db, id)?.pop().context("the open slice has no record")?;
        if slice.run.is_none() {
            self.say(
                &task,
                &tr!(
                    "recovering slice {}, whose runner died",
                    "ランナーが落ちたスライス {} を復旧します",
                    slice.number
                ),
            );
            let run = match SliceContext::new(self, &task, slice.number) {
                Ok(context) if slice.from_commit.is_some() => {
                    run_agent::recover(&context, &task, &slice)?
                }
                _ => AgentRun::bare(Ending::Interrupted),
            };
            self.record_run(&task, &mut slice, run)?;
        }
        self.conclude(task, slice)
    }

    /// Marks the task as running and opens its slice, unless it has changed since it was picked.
    fn claim(&self, id: &str) -> Result<Option<(Task, Slice, Option<Choice>)>> {
        store::atomically(self.db, || {
            let mut claimed = false;
            let task = queue::try_update(self.db, id, |task| {
                self.stop_if_spent(task)?;
                claimed = task.status == Status::Pending
                    && !task.progress.slice_open
                    && !readiness::is_with_person(self.paths, task);
                if claimed {
                    task.begin_slice();
                }
                Ok(())
            })?;
            if !claimed {
                return Ok(None);
            }
            let choice = model_choice::choose(self.db, self.config, &task, clock::now())?;
            let slice = Slice {
                number: task.progress.last_slice,
                started_at: clock::now(),
                agent: Some(task.agent(self.config).into()),
                model: choice.as_ref().and_then(|choice| choice.model.clone()),
                effort: choice.as_ref().map(|choice| choice.effort),
                ..Default::default()
            };
            slices::save(self.db, &task.id, &slice)?;
            Ok(Some((task, slice, choice)))
        })
    }

    pub(super) fn task_budget_left(&self, task: &Task) -> Result<f64> {
        Ok(self.config.night.max_task_usd
            - ledger::of_task(self.db, &task.id, task.progress.reopened_after_slice)?)
    }

    pub(super) fn can_pay_for(&self, task: &Task) -> Result<bool> {
        Ok(self.task_budget_left(task)? >= SMALLEST_BUDGET_USD)
    }

    pub(super) fn stop_if_spent(&self, task: &mut Task) -> Result<()> {
        if !self.can_pay_for(task)? {
            task.stop(StopReason::Budget);
        }
        Ok(())
    }

    fn prepare_and_run(
        &self,
        task: &mut Task,
        slice: &mut Slice,
        choice: Option<&Choice>,
    ) -> Result<AgentRun> {
        let Some(choice) = choice else {
            let missing = Detail::NotInSettings { agent: task.agent(self.config).into() };
            return Ok(AgentRun::bare(Ending::fault(FaultKind::Launch, missing)));
        };
        let worktree = self.enter_branch(task)?;
        let context = SliceContext::new(self, task, slice.number)?;
        let scope = context.work_scope();
        if let Err(failed) = context.set_up(&scope, task, &worktree)? {
            return Ok(AgentRun::bare(Ending::Fault(failed.fault())));
        }
        match task.spec.check.as_deref().and_then(check::missing_program) {
            Some(missing) => Ok(AgentRun::bare(Ending::Fault(missing))),
            None if task.spec.is_self_review => {
                self_review::run(&context, task, slice, choice, &worktree)
            }
            None => run_agent::run(&context, scope, task, slice, choice, &worktree),
        }
    }

    fn record_run(&self, task: &Task, slice: &mut Slice, run: AgentRun) -> Result<()> {
        slice.run = Some(run);
        slices::save(self.db, &task.id, slice)?;
        // The store has the report now, redacted. What the agent made undeletable can stay.
        let _ = files::remove(&SliceDir::of(self.paths, &task.id, slice.number).outbox());
        Ok(())
    }
}

fn run_that_never_began(error: &anyhow::Error) -> AgentRun {
    if let Some(Conflict(commit)) = error.downcast_ref() {
        let handoff = Handoff {
            reason: tr!(
                "Commit {commit:.10}, which was added to the branch, conflicts with the task's \
                 work.",
                "ブランチに追加されたコミット {commit:.10} がタスクの作業と衝突します。"
            ),
            next_step: tr!(
                "Go on from the merged branch.",
                "マージ後のブランチから続けてください。"
            ),
            question: Some(tr!(
                "Please merge it: check out the task's branch, run `git merge {commit:.10}`, \
                 resolve the conflicts and commit. Then answer this.",
                "タスクのブランチをチェックアウトして `git merge {commit:.10}` を実行し、\
                 衝突を解消してコミットしてから、回答してください。"
            )),
            model: None,
        };
        return AgentRun {
            report: Some(Report::Defer(handoff)),
            ..AgentRun::bare(Ending::Finished)
        };
    }
    if error.is::<Cancelled>() {
        return AgentRun::bare(Ending::Interrupted);
    }
    AgentRun::bare(Ending::Fault(finish::repository_fault(error)))
}
