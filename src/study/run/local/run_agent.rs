//! The agent's part of a local cell.

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;

use crate::agent::{Ending, Isolation, Job, Observed, Request};
use crate::run::{Deadline, Finished, Limits, Run};
use crate::study::design::plan::Cell;
use crate::study::design::{arm_memory, file};
use crate::study::fault::CellFault;
use crate::study::judge::Outcome;
use crate::study::run::attempt::{self, Attempt, CappedCell, CellError, FaultScope};
use crate::study::run::{Runner, budget};
use crate::study::tasks::answers;
use crate::study::tasks::copy::WorkingCopy;
use crate::system::files;

pub fn run(runner: &Runner, cell: &Cell, capped: &CappedCell, copy: &WorkingCopy) -> Attempt {
    let arm = runner.plan.arm(cell);
    let started = Instant::now();
    let Finished { ending, exit, observed, cost, charge_usd, .. } =
        match start(runner, cell, capped, copy) {
            Ok(finished) => finished,
            Err(error) => return Attempt::unstarted(FaultScope::Arm, &error),
        };
    let ending = match (ending, exit) {
        // It was killed, and not by us.
        (Ending::Interrupted, Some(exit)) if !copy.scope.is_cancelled() => Ending::Failed(exit),
        (ending, _) => ending,
    };
    let result = match attempt::unloaded_skill(arm, &observed) {
        Some(fault) => Err(fault),
        None => attempt::of_agent(arm, &ending, &observed, cost, runner.is_short(capped)),
    };
    let result = result.and_then(|outcome| match kept_from_working(runner, copy, &observed) {
        Some(fault) => Err(fault),
        None => Ok(Outcome { seconds: Some(started.elapsed().as_secs_f64()), ..outcome }),
    });
    Attempt { cost_usd: charge_usd, result }
}

fn start(
    runner: &Runner,
    cell: &Cell,
    capped: &CappedCell,
    copy: &WorkingCopy,
) -> Result<Finished> {
    let study = &runner.plan.study;
    let arm = runner.plan.arm(cell);
    arm.ensure_same_agent()?;
    let folder = copy.folder();
    let outbox = copy.place.join("out");
    files::create_private_dir(&outbox)?;
    let skills: Vec<PathBuf> =
        arm.skills.iter().map(|skill| copy.place.join("skills").join(&skill.name)).collect();
    arm.skills.iter().zip(&skills).try_for_each(|(skill, to)| skill.copy_to(to))?;
    let isolation = Isolation {
        skills: arm.skills.iter().zip(&skills).map(|(skill, to)| (&*skill.name, &**to)).collect(),
        settings: arm.settings.as_deref(),
        with_memory: arm.memory,
        unreadable: &answers(runner, copy),
    };
    let instruction = match runner.plan.memories.get(&copy.task.id).filter(|_| arm.memory) {
        Some(lines) => {
            arm_memory::instruction_with(lines, copy.task, &copy.place.join("yonabe"), &folder)?
        }
        None => copy.task.instruction.clone(),
    };
    let purpose = file::ledger_purpose(&study.folder);
    let run = Run {
        agent: &arm.agent,
        scope: &copy.scope,
        request: Request {
            job: Job::Work { outbox: &outbox, isolation: Some(isolation) },
            folder: &folder,
            prompt: &(arm.invocation(false) + &instruction),
            model: arm.model.as_deref(),
            effort: arm.effort,
        },
        budget: Some(budget::of_call(runner, &purpose, capped.cap_usd)),
        limits: Limits {
            // With a skill missing, the rest of the run would be paid for nothing.
            is_wasted: &|observed| attempt::unloaded_skill(arm, observed).is_some(),
            ..Limits::until(Deadline::Minutes(study.design.cell_minutes))
        },
        log: Some(&runner.plan.store.agent_log(&cell.id)),
    };
    run.start(runner.db, runner.config)
}

/// A fault, if it was denied a tool and changed nothing. Being kept from the answers is none.
fn kept_from_working(
    runner: &Runner,
    copy: &WorkingCopy,
    observed: &Observed,
) -> Option<CellError> {
    let answers = answers(runner, copy);
    let is_peek =
        |input: &String| answers.iter().any(|place| input.contains(&*place.to_string_lossy()));
    if observed.conduct.denied_inputs.iter().all(is_peek) || !copy.changes().ok()?.is_empty() {
        return None;
    }
    Some(CellError::Fault(
        FaultScope::Cell,
        CellFault::Denied { tools: observed.denied.join(", ") },
    ))
}

/// The places that may hold hidden tests or a solution.
pub fn answers(runner: &Runner, copy: &WorkingCopy) -> Vec<PathBuf> {
    let study = &runner.plan.study;
    // A study that has not run since the first release is on no list.
    let beside = study.folder.parent().into_iter().flat_map(Path::read_dir).flatten().flatten();
    let studies = beside.map(|entry| entry.path()).filter(|it| it.join("study.toml").exists());
    let others = studies.flat_map(|folder| ["tasks", "cells"].map(|part| folder.join(part)));
    let more: Vec<PathBuf> = others.chain(own_folders(runner)).collect();
    answers::places(copy.task, runner.paths, &more, &copy.place)
}

pub fn own_folders(runner: &Runner) -> [PathBuf; 2] {
    let study = &runner.plan.study;
    [file::place(&study.folder, &study.design.tasks), study.folder.join("cells")]
}
