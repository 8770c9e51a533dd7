//! The local back end: a cell is a fresh copy, the agent alone in it, and then the hidden tests.

mod run_agent;

use std::path::PathBuf;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::Runner;
use super::attempt::{self, Attempt, CappedCell, CellError, FaultScope, Shortfall};
use crate::config::expectation::Subject;
use crate::study::design::plan::Cell;
use crate::study::judge::Outcome;
use crate::study::results::cells::Finding;
use crate::study::tasks::answers;
use crate::study::tasks::copy::WorkingCopy;
use crate::study::tasks::verify::Verified;
use crate::system::files;
use crate::text::tr;

/// An agent's work that is paid for and not yet graded.
#[derive(Serialize, Deserialize)]
struct Ungraded {
    #[serde(rename = "ticket")]
    capped: CappedCell,
    outcome: Outcome,
}

pub fn run(runner: &Runner, cell: &Cell, capped: &CappedCell) -> Attempt {
    let arm = runner.plan.arm(cell);
    let prepare = || {
        files::remove(&runner.plan.store.logs(&cell.id))?;
        let copy = copy_for(runner, cell)?;
        let top = arm.instructions.as_deref().map(|text| (arm.agent.instructions_file(), text));
        let others = arm.files.iter().map(|(path, text)| (path.as_str(), text.as_str()));
        copy.create(&Vec::from_iter(top.into_iter().chain(others)))?;
        anyhow::Ok(copy)
    };
    let attempt = match prepare() {
        Err(error) => Attempt::unstarted(FaultScope::Task, &error),
        Ok(copy) => {
            let Attempt { cost_usd, result } = run_agent::run(runner, cell, capped, &copy);
            Attempt {
                cost_usd,
                result: result.and_then(|outcome| keep_and_grade(runner, capped, &copy, outcome)),
            }
        }
    };
    tidy(runner, &attempt);
    attempt
}

/// Grades the work that an earlier run left ungraded, so that it is not paid for twice.
pub fn resume(runner: &Runner) -> Result<Vec<(CappedCell, Attempt)>> {
    let kept =
        files::read_text(&ungraded_file(runner))?.and_then(|text| serde_json::from_str(&text).ok());
    let Some(Ungraded { capped, outcome }) = kept else { return Ok(vec![]) };
    let Some(cell) = runner.plan.cell(&capped.id) else { return Ok(vec![]) };
    let attempt = Attempt {
        cost_usd: outcome.usd(),
        result: keep_and_grade(runner, &capped, &copy_for(runner, cell)?, outcome),
    };
    tidy(runner, &attempt);
    Ok(vec![(capped, attempt)])
}

fn copy_for<'a>(runner: &Runner<'a>, cell: &Cell) -> Result<WorkingCopy<'a>> {
    let agent = &runner.plan.arm(cell).agent;
    let log = runner.plan.store.logs(&cell.id).join("commands.log");
    let copy = WorkingCopy::at(
        &runner.workplace(),
        runner.plan.task(cell),
        runner.config,
        runner.paths,
        Some(agent),
        &log,
    )?;
    let copy = copy.cancelled_when(runner.is_cancelled);
    // Elsewhere, since the cell's place may hold work that is still to be graded.
    let place = runner.workplace().with_extension("dry");
    let trial = WorkingCopy::at(&place, copy.task, runner.config, runner.paths, None, &log)?;
    let is_confined =
        trial.cancelled_when(runner.is_cancelled).can_confine(&copy.task.digest, runner.tell);
    files::remove(&place)?;
    answers::note(runner.paths, &run_agent::own_folders(runner))?;
    let answers = run_agent::answers(runner, &copy);
    Ok(copy.confined_for_a_cell(is_confined?, &answers))
}

fn keep_and_grade(
    runner: &Runner,
    capped: &CappedCell,
    copy: &WorkingCopy,
    outcome: Outcome,
) -> Result<Outcome, CellError> {
    let patch = runner.plan.store.diff(&capped.id);
    let keep = || {
        // After an interruption the copy also holds the hidden tests.
        if !patch.exists() {
            // An agent may do as it likes with `.git`, and its work still counts.
            let changes = copy.changes().unwrap_or_else(|error| format!("{error:#}"));
            files::write_atomically(&patch, &*copy.scope.redactor.redact(&changes))?;
        }
        let ungraded = Ungraded { capped: capped.clone(), outcome: outcome.clone() };
        files::write_atomically(&ungraded_file(runner), serde_json::to_string(&ungraded)?)?;
        anyhow::Ok(patch.metadata()?.len() == 0)
    };
    let changed_nothing = keep().map_err(|error| CellError::of(FaultScope::Agent, &error))?;
    answer_commands(runner, capped, copy)
        .map_err(|error| CellError::of(FaultScope::Task, &error))?;
    if !copy.task.has_tests() {
        return Ok(outcome);
    }
    let Verified { results, build_failed, is_in_doubt, run } =
        copy.verify().map_err(|error| CellError::of(FaultScope::Task, &error))?;
    if is_in_doubt {
        (runner.tell)(&tr!(
            "no F2P test ran, so the task's own solution is tried",
            "F2P テストが実行されなかったため、タスクの正解で確認します"
        ));
        copy.prove_solvable().map_err(|error| CellError::of(FaultScope::Task, &error))?;
    }
    let earlier = changed_nothing
        .then_some(Shortfall::NoChange)
        .or(run.timed_out.then_some(Shortfall::TestsTimedOut));
    Ok(attempt::graded(outcome, results, build_failed, earlier))
}

/// Runs the expectations' commands, before the hidden tests arrive.
fn answer_commands(runner: &Runner, capped: &CappedCell, copy: &WorkingCopy) -> Result<()> {
    let store = &runner.plan.store;
    for command in runner.plan.study.design.shell_commands() {
        let key = Subject::Shell(command.into()).key();
        if !store.has_finding(&capped.id, &key) {
            store.note_finding(&capped.id, &key, &Finding::plain(copy.passes(command)?))?;
        }
    }
    Ok(())
}

fn tidy(runner: &Runner, attempt: &Attempt) {
    let is_interrupted = matches!(attempt.result, Err(CellError::Interrupted));
    if !(is_interrupted && ungraded_file(runner).exists()) {
        // What stays is removed before the next cell.
        let _ = files::remove(&ungraded_file(runner));
        let _ = files::remove(&runner.workplace());
    }
}

fn ungraded_file(runner: &Runner) -> PathBuf {
    runner.workplace().join("ungraded.json")
}
