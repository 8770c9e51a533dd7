//! Running cells as one job of Harbor's or Pier's, and reading what came of each.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::command;
use crate::agent::{Cost, CostBasis, Ending, Observed};
use crate::exec::Scope;
use crate::run::Finished;
use crate::study::design::plan::Cell;
use crate::study::fault::CellFault;
use crate::study::judge::Outcome;
use crate::study::run::Runner;
use crate::study::run::attempt::{self, Attempt, CappedCell, CellError, FaultScope};
use crate::study::snapshot::trial::{self, TrialResult};
use crate::system::{clock, files, signals};
use crate::text::redact::redact;

/// Names the job that is under way, and its cells.
const OPEN_JOB: &str = "jobs/open.json";

pub fn run(runner: &Runner, batch: &[&Cell], capped_cells: &[CappedCell]) -> Vec<Attempt> {
    let study = &runner.plan.study.folder;
    let name = format!(
        "{}-{}",
        clock::now().strftime("%Y%m%d-%H%M%S"),
        capped_cells[0].entry.unwrap_or(0)
    );
    let folder = study.join("jobs").join(&name);
    let launch = || {
        let command = command::for_cells(runner, batch, capped_cells[0].cap_usd, &folder)?;
        files::write_atomically(
            &study.join(OPEN_JOB),
            serde_json::to_string(&(&name, capped_cells))?,
        )?;
        let agent = &runner.plan.arm(batch[0]).agent;
        let scope = Scope::new(runner.config, Some(agent), &runner.workplace())
            .cancelled_when(runner.is_cancelled);
        command::run(&scope, command, &folder.with_extension("log"))
    };
    let fault = match launch() {
        Ok(output) => CellFault::NoJobResult { output },
        Err(error) => CellFault::from(&error),
    };
    let attempts = batch.iter().zip(capped_cells).map(|(cell, capped)| {
        read(runner, cell, capped, &folder).unwrap_or_else(|| {
            // With no trial's folder, no agent has started.
            let has_begun = folder
                .read_dir()
                .into_iter()
                .flatten()
                .flatten()
                .any(|entry| entry.path().is_dir());
            Attempt {
                cost_usd: (!has_begun).then_some(0.0),
                result: Err(CellError::of(FaultScope::Agent, &fault.clone().into())),
            }
        })
    });
    let attempts = attempts.collect();
    // What stays is removed or read again by the next run.
    let _ = [runner.workplace(), study.join(OPEN_JOB)].map(|path| files::remove(&path));
    attempts
}

/// The trials that had finished when an earlier run died.
pub fn resume(runner: &Runner) -> Result<Vec<(CappedCell, Attempt)>> {
    let study = &runner.plan.study.folder;
    let mut finished = vec![];
    let open =
        files::read_text(&study.join(OPEN_JOB))?.and_then(|text| serde_json::from_str(&text).ok());
    let (name, capped_cells): (PathBuf, Vec<CappedCell>) = open.unwrap_or_default();
    for capped in capped_cells {
        let attempt = runner
            .plan
            .cell(&capped.id)
            .and_then(|cell| read(runner, cell, &capped, &study.join("jobs").join(&name)));
        finished.extend(
            attempt.filter(|attempt| attempt.result.is_ok()).map(|attempt| (capped, attempt)),
        );
    }
    Ok(finished)
}

/// `None` if the job has no result for this cell.
fn read(runner: &Runner, cell: &Cell, capped: &CappedCell, job: &Path) -> Option<Attempt> {
    let (path, trial) =
        trial::readable_in(job).find(|(_, trial)| trial.folder_name() == cell.label.task)?;
    let arm = runner.plan.arm(cell);
    let logs = path.with_file_name("agent");
    let log = logs.join(command::container(arm).ok()?.name).with_extension("txt");
    let Finished { observed, cost, .. } = Finished::from_log(&arm.agent, &log, Some(&logs));
    if let Ok(Some(text)) = files::read_text(&log) {
        // Without it the cell has no link, and no expectation can be graded. Its result stands.
        let _ = files::write_atomically(&runner.plan.store.agent_log(&cell.id), redact(&text));
    }
    let theirs = trial.usage().cost_usd.map(|usd| Cost {
        usd,
        basis: CostBasis::Estimated,
        billed: observed.is_billed(),
    });
    let cost = observed.cost.or(theirs).or(cost);
    let never_began = observed.session_id.is_none() && !trial.has_agent_begun();
    let result = outcome(runner, cell, capped, &trial, &observed, cost);
    Some(Attempt { cost_usd: cost.map(|cost| cost.usd).or(never_began.then_some(0.0)), result })
}

fn outcome(
    runner: &Runner,
    cell: &Cell,
    capped: &CappedCell,
    trial: &TrialResult,
    observed: &Observed,
    cost: Option<Cost>,
) -> Result<Outcome, CellError> {
    let arm = runner.plan.arm(cell);
    let ending = match &observed.ending {
        _ if trial.ran_out_of_time() => Ending::OutOfTime,
        Some(ending) => ending.clone(),
        None if signals::stop_requested() || (runner.is_cancelled)() => Ending::Interrupted,
        None => Ending::Finished,
    };
    let outcome = attempt::of_agent(arm, &ending, observed, cost, runner.is_short(capped))?;
    // Reaching its cap makes the agent exit with an error, and its work is graded all the same.
    let is_graded = ending == Ending::OutOfBudget && trial.results().reward >= Some(0.0);
    if let Some(fault) = trial.cell_fault().filter(|_| !is_graded) {
        let scope = if trial.has_agent_begun() { FaultScope::Cell } else { FaultScope::Task };
        return Err(CellError::of(scope, &fault.into()));
    }
    if let Some(fault) = attempt::unloaded_skill(arm, observed) {
        return Err(fault);
    }
    if observed.conduct.skills.is_none() && !arm.skills.is_empty() {
        return Err(CellError::Fault(FaultScope::Arm, CellFault::SkillsUnconfirmed));
    }
    let outcome = Outcome {
        seconds: trial.seconds(),
        tokens: outcome.tokens.or(trial.usage().tokens()),
        ..outcome
    };
    Ok(attempt::graded(outcome, trial.results(), trial.build_failed(), None))
}
