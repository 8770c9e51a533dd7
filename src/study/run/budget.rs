//! Which cells the budget and the night's allowance let start, and with what cap.

use std::collections::VecDeque;

use anyhow::Result;

use super::Runner;
use super::attempt::CappedCell;
use super::forecast::Forecast;
use super::progress::Halt;
use crate::quota::ledger::{self, Budget, Limit, Reservation};
use crate::store;
use crate::study::design::file;
use crate::study::design::plan::Cell;
use crate::system::{clock, signals};
use crate::task::backoff;

/// A budget of exactly three caps must not lose the third to rounding.
const SLACK: f64 = 1e-9;

/// The first of the waiting cells, which start together.
#[derive(Clone, Copy)]
pub struct Batch {
    pub cells: usize,
    /// Of each.
    pub cap_usd: f64,
}

pub fn next_batch(
    runner: &Runner,
    waiting: &VecDeque<&Cell>,
    spent_usd: f64,
) -> Result<Result<Batch, Halt>> {
    let first = waiting[0];
    let design = &runner.plan.study.design;
    let now = clock::now();
    let arm = runner.plan.arm(first);
    let parked = backoff::all(runner.db)?.into_iter().filter(|hold| {
        hold.is_in_force(now) && hold.scope.is_quota_of(&arm.agent.name, arm.model.as_deref())
    });
    if let Some(until) = parked.map(|hold| hold.until).max() {
        return Ok(Err(Halt::UsageLimit { until }));
    }
    if signals::stop_requested() || (runner.is_cancelled)() {
        return Ok(Err(Halt::Interrupted));
    }
    let forecast = Forecast::read(runner.plan)?;
    let needs_usd = forecast.cover(first);
    let left = runner.budget_usd - spent_usd;
    if !covers(left, needs_usd) {
        return Ok(Err(Halt::Budget { needs_usd }));
    }
    let left = left.min(allowed_usd(runner, &runner.plan.arm(first).agent.name)?);
    if !covers(left, needs_usd) {
        return Ok(Err(Halt::Allowance));
    }
    // A batch of the baseline leaves the other arms their share.
    let arms = waiting.iter().filter(|cell| cell.id.repeat == first.id.repeat);
    let arms = arms.filter(|cell| cell.label.task == first.label.task).count() as f64;
    let mut dearest = 0.0;
    let fits = |(count, cell): &(usize, &&Cell)| {
        dearest = forecast.cover(cell).max(dearest);
        cell.arm == first.arm
            && cell.id.repeat == first.id.repeat
            && (*count == 1 || covers(left / arms / *count as f64, dearest))
    };
    let cells = (1..=design.cells_at_once()).zip(waiting).take_while(fits).count();
    Ok(Ok(Batch { cells, cap_usd: ledger::as_cap(design.max_cell_usd.min(left / cells as f64)) }))
}

/// What the ledger is asked to reserve for one cell.
pub fn of_cell<'b>(runner: &Runner, purpose: &'b str, capped: &CappedCell) -> Budget<'b> {
    let night = runner.at_night.map(|_| Limit::night(runner.config, clock::now()));
    Budget::exactly(purpose, capped.cap_usd).within(night)
}

/// Reserves for every cell of a container's job, or for none.
pub fn reserve_all(runner: &Runner, batch: &mut [CappedCell]) -> Result<bool> {
    let db = runner.db;
    let purpose = file::ledger_purpose(&runner.plan.study.folder);
    store::atomically(db, || {
        let mut entries: Vec<Reservation> = vec![];
        for capped in batch {
            let Some(entry) = of_cell(runner, &purpose, capped).reserve(db, clock::now())? else {
                entries.iter().try_for_each(|entry| entry.settle(db, 0.0))?;
                return Ok(false);
            };
            capped.entry = Some(entry.number);
            entries.push(entry);
        }
        Ok(true)
    })
}

fn covers(dollars: f64, need: f64) -> bool {
    dollars + SLACK >= need.max(1e-4)
}

/// The dollars that an agent may use now, apart from the budget.
fn allowed_usd(runner: &Runner, agent: &str) -> Result<f64> {
    let Runner { db, config, .. } = runner;
    Ok(match runner.at_night {
        None => f64::INFINITY,
        Some(may_start) if may_start(agent)? => {
            config.night.max_night_usd - ledger::tonight(db, config, clock::now())?
        }
        Some(_) => 0.0,
    })
}
