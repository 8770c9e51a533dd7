//! One slice from claim to outcome. Each step is stored before the next begins, so that a runner
//! that dies anywhere leaves an open slice that the next one can finish.

use anyhow::{Context as _, Result};

use super::context::SliceContext;
use super::finish::{self, Finish};
use super::folder::SliceDir;
use super::model_choice::{self, Choice};
use super::{branch, budget, confine, if_failing, parking, prove, run_agent, self_review};
use crate::agent::{Detail, Ending, FaultKind};
use crate::night::context::Context;
use crate::night::notify;
use crate::night::report::status_text;
use crate::night::scheduler::readiness;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::slices::{self, AgentRun, Slice};
use crate::task::{Status, Task, queue};
use crate::text::{message, tr};
use crate::workspace::{Conflict, Worktree, git_dir};

pub fn run(night: Context, id: &str, weekly_job: self_review::Worker) -> Result<()> {
    store::health::ensure_sound(night.db)?;
    if !is_needed(night, &queue::get(night.db, id)?)? {
        return Ok(());
    }
    let Some((mut task, mut slice, choice)) = claim(night, id)? else {
        notify::if_stuck(night, &queue::get(night.db, id)?);
        return Ok(());
    };
    let number = slice.number;
    let model = slice.model.as_deref().unwrap_or(task.agent(night.config));
    if let Some(agent) = &task.progress.fallback {
        let usual = &night.config.night.agent;
        night.say(
            &task,
            &tr!(
                "{agent} takes over, as {usual} is at its limit",
                "{usual} が上限のため {agent} が引き継ぎます"
            ),
        );
    }
    night.say(
        &task,
        &tr!("slice {number} starts ({model})", "スライス {number} を開始します（{model}）"),
    );
    let run = match choice {
        Some(choice) => prepare_and_run(night, &mut task, &mut slice, &choice, weekly_job)
            .unwrap_or_else(|error| AgentRun::bare(never_began(&error))),
        None => {
            let missing = Detail::NotInSettings { agent: task.agent(night.config).into() };
            AgentRun::bare(Ending::fault(FaultKind::Launch, missing))
        }
    };
    finish_after(night, task, slice, run)
}

/// Finishes a slice that an earlier runner left open.
pub fn resume(night: Context, id: &str) -> Result<()> {
    let task = queue::update(night.db, id, Task::resume)?;
    let repo = Git::at(&task.repo);
    let _ = git_dir::discard(&repo, &night.paths.clean_checkout(id));
    let _ = Worktree::discard_if_incomplete(&repo, &night.paths.worktree(id));
    let slice = slices::of(night.db, id)?.pop().with_context(|| {
        message!("the open slice has no record", "未完了のスライスの記録がありません")
    })?;
    SliceDir::of(night.paths, id, slice.number).clear_temp();
    let run = match slice.run.clone() {
        Some(run) => run,
        None => recover(night, &task, &slice)?,
    };
    finish_after(night, task, slice, run)
}

/// False if `task` is only for a check that fails, and that passes or cannot be run.
fn is_needed(night: Context, task: &Task) -> Result<bool> {
    if !task.spec.if_failing || task.work().is_some() {
        return Ok(true);
    }
    match if_failing::passes(night, task) {
        Ok(false) => return Ok(true),
        Ok(true) => {
            let task = queue::update(night.db, &task.id, Task::skip)?;
            night.say(&task, &status_text::grounds(&task));
        }
        Err(error) => {
            if let Ending::Fault(fault) = never_began(&error) {
                parking::for_fault(night, task, fault)?.inspect(|it| notify::of_parking(night, it));
            }
        }
    }
    Ok(false)
}

/// Marks the task as running and opens its slice, unless it has changed since it was picked.
fn claim(night: Context, id: &str) -> Result<Option<(Task, Slice, Option<Choice>)>> {
    store::atomically(night.db, || {
        let mut claimed = false;
        let task = queue::try_update(night.db, id, |task| {
            budget::stop_if_spent(night, task)?;
            claimed = task.status() == Status::Pending
                && !task.progress.slice_open
                && !readiness::is_with_person(night.paths, task);
            if claimed {
                *task = night.situation()?.assigned(task, night.is_scheduled)?;
                task.begin_slice();
            }
            Ok(())
        })?;
        if !claimed {
            return Ok(None);
        }
        let choice = model_choice::choose(night.db, night.config, &task, clock::now())?;
        let slice = Slice {
            number: task.progress.last_slice,
            started_at: clock::now(),
            agent: Some(task.agent(night.config).into()),
            slot: night.slot,
            model: choice.as_ref().and_then(|choice| choice.model.clone()),
            effort: choice
                .as_ref()
                .filter(|it| !it.agent.capabilities().ignores_effort)
                .map(|it| it.effort),
            ..Default::default()
        };
        slices::save(night.db, &task.id, &slice)?;
        Ok(Some((task, slice, choice)))
    })
}

fn prepare_and_run(
    night: Context,
    task: &mut Task,
    slice: &mut Slice,
    choice: &Choice,
    weekly_job: self_review::Worker,
) -> Result<AgentRun> {
    let mut entered = branch::enter(night, task)?;
    let context = SliceContext::new(night, task, slice.number)?;
    // It has cost nothing yet, and a check can take long.
    if let Some(fault) = context.scope.confinement().err().filter(|_| !task.spec.is_self_review) {
        return Ok(AgentRun::bare(Ending::Fault(fault)));
    }
    let base = task.owed_merge().map_or(&entered.branch.base, |incoming| &incoming.commit);
    let scope = confine::scope(&context, task, base)?;
    // Before the worktree's setup, since an editable install leads to the last place it ran in.
    if task.spec.check.is_some() {
        prove::prover(&context, task, scope.sibling()).on_base(base)?;
    }
    if let Err(failed) = context.set_up(&scope, task, &entered)? {
        return Ok(AgentRun::bare(Ending::Fault(failed.fault())));
    }
    branch::begin_owed_merge(night, task, &mut entered)?;
    match task.spec.is_self_review {
        true => self_review::run(&context, task, slice, choice, &entered, weekly_job),
        false => run_agent::run(&context, scope, task, slice, choice, &entered),
    }
}

fn never_began(error: &anyhow::Error) -> Ending {
    match error.downcast_ref() {
        Some(Conflict(commit)) => Ending::Conflict { commit: commit.clone() },
        None => parking::fault_of(error).map_or(Ending::Interrupted, Ending::Fault),
    }
}

fn recover(night: Context, task: &Task, slice: &Slice) -> Result<AgentRun> {
    let number = slice.number;
    night.say(
        task,
        &tr!(
            "recovering slice {number}, whose runner died",
            "ランナーが落ちたスライス {number} を復旧します"
        ),
    );
    match SliceContext::new(night, task, number) {
        Ok(context) if slice.from_commit.is_some() => run_agent::recover(&context, task, slice),
        _ => Ok(AgentRun::bare(Ending::Interrupted)),
    }
}

/// Stores how the agent ended, so that it is never paid for again, and goes on from there.
fn finish_after(night: Context, task: Task, mut slice: Slice, run: AgentRun) -> Result<()> {
    let id = task.id.clone();
    if slice.run.is_none() {
        slice.run = Some(run.clone());
        slices::save(night.db, &id, &slice)?;
        // The store has the report now, redacted. What the agent made undeletable can stay.
        let _ = files::remove(&SliceDir::of(night.paths, &id, slice.number).outbox());
    }
    match finish::slice(night, task, slice, run)? {
        Finish::Done => Ok(()),
        Finish::CancelledMidway => resume(night, &id),
    }
}
