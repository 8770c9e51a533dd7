//! The agent's part of a slice: what it is given, and what is kept of its run.

use anyhow::Result;
use jiff::Timestamp;

use super::branch::Entered;
use super::context::SliceContext;
use super::model_choice::Choice;
use super::prompt;
use super::trial::{Service, Trials};
use crate::agent::{Confinement, Ending, FaultKind, Job, Request};
use crate::config::Night;
use crate::exec::Scope;
use crate::night::context::Context;
use crate::night::learning;
use crate::quota::ledger;
use crate::run::{Deadline, Finished, Limits, Run, WrapUp};
use crate::system::{clock, files, process};
use crate::task::slices::{AgentRun, Slice};
use crate::task::{Task, Warning, queue};
use crate::text::{Language, plain};
use crate::workspace::{Worktree, worktree};

/// The agent is asked to wrap up this long before the end, or a fifth of a shorter slice.
const WRAP_UP_SECONDS: f64 = 300.0;
const MAX_MESSAGE_CHARS: usize = 2000;

/// `scope` is the one in which setup ran.
pub fn run(
    context: &SliceContext,
    mut scope: Scope,
    task: &Task,
    slice: &mut Slice,
    choice: &Choice,
    entered: &Entered,
) -> Result<AgentRun> {
    let Context { db, config, paths, .. } = context.night;
    let confinement = scope.confinement().unwrap_or(Confinement::Unavailable);
    if confinement == Confinement::Unavailable && choice.agent.wanted_sandbox().is_some() {
        queue::update(db, &task.id, |task| task.progress.warn(Warning::Unsandboxed))?;
    }
    if let Err(error) = prepare(context, &mut scope, task, &entered.worktree, confinement) {
        return Ok(AgentRun::bare(Ending::fault(FaultKind::Launch, &error)));
    }
    let trials = Trials {
        config,
        paths,
        task,
        branch: &entered.branch,
        dir: &context.dir,
        includes: &context.includes,
        policy: scope.check_policy.clone(),
        is_agent_confined: confinement == Confinement::On,
        // The slice's clock runs while the hunks are tried.
        limits: Night {
            probe_minutes: config.night.probe_minutes.min(1.0),
            ..config.night.clone()
        },
    };
    trials.serve_during(&scope, |service| {
        launch(context, &scope, task, slice, choice, entered, service)
    })
}

fn launch(
    context: &SliceContext,
    scope: &Scope,
    task: &Task,
    slice: &mut Slice,
    choice: &Choice,
    Entered { branch, worktree }: &Entered,
    service: &Service,
) -> Result<AgentRun> {
    let night = context.night;
    let Context { db, config, .. } = night;
    let agent = &choice.agent;
    let ends_at = end_of_slice(task, config.night.slice_minutes, clock::now());
    let seconds = clock::seconds_between(clock::now(), ends_at);
    let recalled = learning::recall_for(night, task);
    let terms = prompt::Terms {
        agent,
        ends_at,
        minutes: seconds / 60.0,
        language: config.language(),
        can_check: service.can_check,
    };
    let prompt = Language::En.scope(|| prompt::for_slice(task, branch, &terms, &recalled));
    let kept = scope.redactor.redact(&prompt);
    if let Err(error) = files::write_atomically(&context.dir.path().join("prompt.md"), &*kept) {
        return Ok(AgentRun::bare(Ending::fault(FaultKind::Launch, &error)));
    }
    let is_at_reserve = || {
        night.is_scheduled
            && night.allowance(task).is_ok_and(|tonight| tonight.quota_exhausted().is_some())
    };
    let wrap_up = WrapUp {
        at: clock::after(ends_at, -WRAP_UP_SECONDS.min(seconds / 5.0)),
        message: prompt::wrap_up(ends_at, task),
        file: context.dir.wrap_up_file(),
    };
    let run = Run {
        agent,
        scope,
        request: Request {
            job: Job::Work { outbox: &context.dir.outbox(), isolation: None },
            folder: worktree.folder(),
            prompt: &prompt,
            model: choice.model.as_deref(),
            effort: choice.effort,
        },
        budget: context.budget(task, agent, config.night.max_slice_usd),
        limits: Limits {
            wrap_up: Some(wrap_up),
            is_at_reserve: &is_at_reserve,
            is_waiting: &|| service.is_busy(),
            ..Limits::until(Deadline::At(ends_at))
        },
        log: Some(&context.dir.agent_log()),
    };
    context.note_start(task, branch, slice)?;
    Ok(with_report(context, run.start(db, config)?))
}

/// What can still be learned, from its log and report, of an agent whose runner died.
pub fn recover(context: &SliceContext, task: &Task, slice: &Slice) -> Result<AgentRun> {
    let config = context.night.config;
    let Some(agent) = config.agent(task.agent(config)) else {
        return Ok(AgentRun::bare(Ending::Interrupted));
    };
    let finished = Finished::from_log(&agent, &context.dir.agent_log(), None);
    if let Some(usd) = finished.charge_usd {
        ledger::settle(context.night.db, &task.id, slice.number, usd)?;
    }
    Ok(with_report(context, finished.redacted(&context.scope)))
}

fn prepare(
    context: &SliceContext,
    scope: &mut Scope,
    task: &Task,
    worktree: &Worktree,
    confinement: Confinement,
) -> Result<()> {
    let dir = &context.dir;
    // Setup had the same environment, and must not report in the agent's name.
    files::remove(&dir.outbox())?;
    files::create_private_dir(&dir.outbox())?;
    // `yonabe done` must reach this very binary, whatever is on PATH.
    let bin = dir.path().join("bin");
    // After a restore, a slice's number may come again.
    files::make_empty(&bin)?;
    std::os::unix::fs::symlink(process::own_path()?, bin.join("yonabe"))?;
    scope.environment.put_first_on_path(bin);
    worktree.configure_for_agent(&mut scope.environment, dir.path())?;
    if confinement != Confinement::On {
        worktree::own_global_config(&mut scope.environment, dir.path())?;
    }
    // Setup may have added to the person's caches.
    scope
        .agent_policy
        .iter()
        .filter(|_| confinement == Confinement::On)
        .for_each(|it| it.caches.seed());
    dir.name_repository(&task.repo)
}

fn with_report(context: &SliceContext, finished: Finished) -> AgentRun {
    let redactor = &context.scope.redactor;
    let said = plain::inert(&finished.observed.last_message);
    let last_message = plain::tail(redactor.redact(&said).trim(), MAX_MESSAGE_CHARS).into();
    let mut run = AgentRun { last_message, ..finished.into() };
    match context.dir.read_report(redactor) {
        Err(flaw) if run.ending == Ending::Finished => run.ending = Ending::Failed(flaw),
        report => run.report = report.ok().flatten(),
    }
    run
}

/// A slice ends at the task's deadline too, but is never cut to less than it needs to wrap up.
fn end_of_slice(task: &Task, minutes: f64, now: Timestamp) -> Timestamp {
    let deadline = task.spec.schedule.deadline.unwrap_or(Timestamp::MAX);
    clock::after(now, minutes * 60.0).min(deadline.max(clock::after(now, WRAP_UP_SECONDS)))
}
