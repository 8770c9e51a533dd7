//! The agent's part of a local cell.

use std::io::Write;
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::agent::claude::PLUGIN;
use crate::agent::{Confinement, Ending, Headless, Isolation, Observed};
use crate::config::Sandbox;
use crate::quota::cost;
use crate::quota::overrun::Limits;
use crate::quota::readings::{self, Source};
use crate::study::design::plan::Cell;
use crate::study::design::{arm_memory, file};
use crate::study::run::attempt::{self, Attempt, CellError, FaultScope};
use crate::study::run::{Runner, Ticket};
use crate::study::tasks::copy::WorkingCopy;
use crate::system::job::{self, Beat};
use crate::system::{clock, files, process, signals, sweep};
use crate::text::redact::KeyBlock;
use crate::text::tr;

pub fn attend(runner: &Runner, cell: &Cell, ticket: &Ticket, copy: &WorkingCopy) -> Attempt {
    let arm = runner.plan.arm(cell);
    let started = Instant::now();
    let free = |error| Attempt {
        cost_usd: Some(0.0),
        result: Err(CellError::of(FaultScope::Arm, &error)),
    };
    let log = files::append_to(&runner.plan.store.logs(&cell.id).join("agent.jsonl"));
    let (mut log, (mut command, mut observed)) =
        match log.and_then(|log| Ok((log, command(runner, cell, ticket, copy)?))) {
            Ok(ready) => ready,
            Err(error) => return free(error),
        };
    let mut key = KeyBlock::default();
    let ended = job::supervise(&mut command, arm.agent.stop_signal(), |beat| {
        let (line, pulse) = match beat {
            Beat::Stdout(line) => {
                (Some(line).inspect(|line| arm.agent.read(line, &mut observed)), None)
            }
            Beat::Stderr(line) => (Some(line).inspect(|line| observed.append_stderr(line)), None),
            Beat::Pulse { running, silent } => (None, Some((running, silent))),
        };
        match line {
            // A full disk shows when the result is stored.
            Some(line) if !key.hides(line) => {
                drop(writeln!(log, "{}", copy.redactor.redact_line(line)))
            }
            _ => arm.agent.catch_up(&mut observed),
        }
        // With a skill missing, the rest of the run would be paid for nothing.
        let is_waste = attempt::unloaded_skill(arm, &observed).map(|_| Ending::Interrupted);
        is_waste.or_else(|| objection(runner, &observed)).or_else(|| {
            let (running, silent) = pulse?;
            on_pulse(runner, ticket, &observed, running, silent)
        })
    });
    sweep::end_jobs();
    let ended = match ended {
        Ok(ended) => ended,
        Err(error) => return free(error.into()),
    };
    arm.agent.catch_up(&mut observed);
    let session = observed.session_id.as_deref().unwrap_or_default();
    let source =
        Source { agent: arm.agent.program(), session, response: clock::now().as_millisecond() };
    // The next run brings newer figures.
    let _ = readings::record(runner.db, &source, &observed.quota, clock::now());

    let ending = match ended
        .cut
        .or_else(|| objection(runner, &observed))
        .unwrap_or_else(|| arm.agent.ending(&observed, ended.status))
    {
        Ending::Interrupted if !signals::stop_requested() => {
            Ending::Failed(observed.complaint(ended.status))
        }
        ending => ending,
    };
    let cost = cost::of(&observed, runner.config);
    let never_began = observed.session_id.is_none() || matches!(ending, Ending::WrongMode { .. });
    let result = match attempt::unloaded_skill(arm, &observed) {
        Some(fault) => Err(fault),
        None => attempt::of_agent(arm, &ending, &observed, cost, runner.is_short(ticket)),
    };
    let result = result.and_then(|outcome| {
        // Being kept from the answers is no fault of the machine's.
        let is_peek = |input: &String| {
            answers(runner, copy).iter().any(|place| input.contains(&*place.to_string_lossy()))
        };
        if !observed.conduct.denied_inputs.iter().all(is_peek)
            && copy.changes().is_ok_and(|changes| changes.is_empty())
        {
            let denied = observed.denied.join(", ");
            let cause = tr!(
                "it changed nothing, and was denied {denied}; see night.permission_mode",
                "{denied} が許可されず、何も変更できませんでした。night.permission_mode \
                 を確認してください"
            );
            return Err(CellError::Fault(FaultScope::Cell, cause));
        }
        Ok(crate::study::judge::Outcome {
            seconds: Some(started.elapsed().as_secs_f64()),
            ..outcome
        })
    });
    Attempt { cost_usd: cost.map(|cost| cost.usd).or(never_began.then_some(0.0)), result }
}

fn command(
    runner: &Runner,
    cell: &Cell,
    ticket: &Ticket,
    copy: &WorkingCopy,
) -> Result<(Command, Observed)> {
    let arm = runner.plan.arm(cell);
    let config = runner.config;
    let folder = copy.folder();
    let scratch = copy.place.join("agent");
    let outbox = copy.place.join("out");
    files::create_private_dir(&outbox)?;
    let skills: Vec<PathBuf> =
        arm.skills.iter().map(|skill| copy.place.join("skills").join(&skill.name)).collect();
    arm.skills.iter().zip(&skills).try_for_each(|(skill, to)| skill.copy_to(to))?;
    let run = Headless {
        model: arm.model.as_deref(),
        effort: arm.effort,
        permission_mode: config.night.permission_mode.into(),
        sandbox: match config.night.sandbox {
            Sandbox::Off => Confinement::Off,
            Sandbox::Auto if !arm.agent.can_sandbox() => Confinement::Unavailable,
            _ => Confinement::On,
        },
        budget_usd: ticket.cap_usd,
        outbox: &outbox,
        scratch: &scratch,
        yonabe: &process::own_path()?,
        extra_args: &config.agent_args(arm.agent.program()),
    };
    let isolation = Isolation {
        folder: &folder,
        skills: arm
            .skills
            .iter()
            .zip(&skills)
            .map(|(skill, copied)| (&*skill.name, &**copied))
            .collect(),
        settings: arm.settings.as_deref(),
        with_memory: arm.memory,
        unreadable: &answers(runner, copy),
    };
    let (mut command, observed) = arm.agent.isolated(&run, &isolation)?;
    copy.environment.apply_to(&mut command);
    let prompt = match runner.plan.memories.get(&copy.task.id).filter(|_| arm.memory) {
        Some(lines) => {
            arm_memory::instruction_with(lines, copy.task, &copy.place.join("yonabe"), &folder)?
        }
        None => copy.task.instruction.clone(),
    };
    command
        .current_dir(folder)
        .stdin(process::input(arm.invocation(&format!("{PLUGIN}:")) + &prompt)?);
    Ok((command, observed))
}

/// The places that hold hidden tests or a solution, unless the run itself needs something in them.
fn answers(runner: &Runner, copy: &WorkingCopy) -> Vec<PathBuf> {
    let study = &runner.plan.study;
    let repository = copy
        .task
        .origin
        .source_repository
        .iter()
        .flat_map(|root| [root.clone(), root.join(".git")]);
    let ours = [file::place(&study.folder, &study.design.tasks), study.folder.join("cells")];
    let path = std::env::var_os("PATH").unwrap_or_default();
    let needed: Vec<PathBuf> = std::env::split_paths(&path).chain([copy.place.clone()]).collect();
    let mut places: Vec<PathBuf> = vec![];
    for place in repository.chain(ours).filter(|place| place.is_dir()) {
        if !needed.iter().any(|path| path.starts_with(&place))
            && !places.iter().any(|outer| place.starts_with(outer))
        {
            places.push(place);
        }
    }
    places
}

fn objection(runner: &Runner, observed: &Observed) -> Option<Ending> {
    let wanted: &str = runner.config.night.permission_mode.into();
    let wrong_mode = observed
        .permission_mode
        .clone()
        .filter(|got| got != wanted)
        .map(|got| Ending::WrongMode { got });
    wrong_mode.or(observed.overage.map(|resets_at| Ending::Overage { resets_at }))
}

fn on_pulse(
    runner: &Runner,
    ticket: &Ticket,
    observed: &Observed,
    running: Duration,
    silent: Duration,
) -> Option<Ending> {
    let minutes = runner.plan.study.design.cell_minutes;
    Limits { config: runner.config, cap_usd: ticket.cap_usd, minutes, streams_events: true }
        .ending(observed, running, silent)
}
