//! Settling and storing what came of a cell.

use anyhow::Result;

use super::attempt::{Attempt, CappedCell, CellError, FaultScope};
use super::progress::{Halt, Progress};
use super::{Runner, forecast};
use crate::quota::ledger;
use crate::study::design::file;
use crate::study::fault::CellFault;
use crate::study::judge::Gap;
use crate::study::results::cells::{self, Label, Record};
use crate::study::wording::{percent, usd};
use crate::system::clock;
use crate::task::backoff;
use crate::text::tr;

/// Returns how far the attempt's fault reaches, if it had one.
pub fn attempt(
    runner: &Runner,
    capped: &CappedCell,
    attempt: Attempt,
    progress: &mut Progress,
) -> Result<Option<FaultScope>> {
    let CappedCell { id, label, .. } = capped;
    let Runner { db, plan, .. } = runner;
    if let Some((entry, cost)) = capped.entry.zip(attempt.cost_usd) {
        ledger::settle(db, &file::ledger_purpose(&plan.study.folder), entry, cost)?;
    }
    progress.spend(attempt.cost_usd, capped.cap_usd);
    let name = runner.cell_name(id, label);
    let spending = spending(progress, runner.budget_usd);
    let say = |news: &str| {
        (runner.tell)(&tr!("{name}: {news}. {spending}", "{name}: {news}。{spending}"))
    };
    if matches!(attempt.result, Err(CellError::Budget)) && attempt.cost_usd > Some(0.0) {
        plan.store.note_cut_off(id, capped.cap_usd)?;
    }
    let halt = match attempt.result {
        Ok(_) if plan.store.is_done(id) => return Ok(None),
        Ok(outcome) => {
            let f2p =
                outcome.f2p().map_or(tr!("done", "完了"), |it| format!("F2P {}", percent(it)));
            let cost = outcome.usd().map_or(tr!("cost unknown", "費用不明"), usd);
            plan.store.finish(id, &Record { label: label.clone(), at: clock::now(), outcome })?;
            backoff::lift(db, |hold| hold.is_about_quota() && hold.until <= clock::now())?;
            progress.ran += 1;
            say(&format!("{f2p}, {cost}"));
            return Ok(None);
        }
        Err(CellError::Fault(scope, cause)) => {
            say(&fault(runner, id, label, &cause, progress)?);
            return Ok(Some(scope));
        }
        Err(CellError::Limit(ending, agent, model)) => {
            Halt::of_hold(backoff::at_limit(db, &ending, &agent, model)?)
        }
        Err(CellError::Budget)
            if runner.at_night.is_some()
                && progress.spent_usd + capped.cap_usd < runner.budget_usd =>
        {
            Halt::Allowance
        }
        Err(CellError::Budget) => {
            Halt::Budget { needs_usd: forecast::after_a_cut(plan, capped.cap_usd) }
        }
        Err(CellError::Interrupted) => Halt::Interrupted,
    };
    say(&tr!("cut off, and no score", "中断のため採点しません"));
    progress.halt = Some(halt);
    Ok(None)
}

/// Returns what to say of it.
pub fn fault(
    runner: &Runner,
    id: &cells::Id,
    label: &Label,
    fault: &CellFault,
    progress: &mut Progress,
) -> Result<String> {
    let fault = fault.redacted();
    runner.plan.store.note_fault(id, &fault)?;
    let arm = runner.arm_name(id, label).into();
    progress.faults.push(Gap { task: label.task.clone(), arm, cause: fault.to_string() });
    Ok(tr!("fault, and no score: {fault}", "障害のため採点しません: {fault}"))
}

fn spending(progress: &Progress, budget_usd: f64) -> String {
    let spent = usd(progress.spent_usd);
    let budget = usd(budget_usd);
    match progress.cost_usd() {
        Some(_) => tr!("Spent {spent} of {budget}", "{budget} のうち {spent} を使用"),
        None => tr!("Counted {spent} of {budget}", "{budget} のうち {spent} を計上"),
    }
}
