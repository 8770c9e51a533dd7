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
    let arm = runner.plan.arm(first);
    let forecast = Forecast::read(runner.plan)?;
    // A run that could not be graded would be paid for nothing.
    let kept_usd = forecast.grading_cover();
    let is_beside = |cell: &&&Cell| cell.is_beside(first);
    // Nor would a run of the baseline whose partner could not follow.
    let partner = waiting.iter().skip(1).find(is_beside).filter(|_| first.arm == 0);
    let for_both = partner.and_then(|it| Some(forecast.known_usd(first)? + forecast.cover(it)));
    let needs_usd = forecast.cover(first).max(for_both.unwrap_or(0.0)) + kept_usd;
    let left = match available(runner, &arm.agent.name, arm.model.as_deref(), spent_usd, needs_usd)?
    {
        Ok(left) => left - kept_usd,
        Err(halt) => return Ok(Err(halt)),
    };
    // A batch of the baseline leaves the other arms their share.
    let arms = waiting.iter().filter(is_beside).count() as f64;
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

/// The dollars that a call which needs `needs_usd` may use, if it may start.
pub fn available(
    runner: &Runner,
    agent: &str,
    model: Option<&str>,
    spent_usd: f64,
    needs_usd: f64,
) -> Result<Result<f64, Halt>> {
    let parked = backoff::all(runner.db)?
        .into_iter()
        .filter(|hold| hold.is_in_force(clock::now()) && hold.scope.is_quota_of(agent, model));
    if let Some(until) = parked.map(|hold| hold.until).max() {
        return Ok(Err(Halt::UsageLimit { until }));
    }
    if signals::stop_requested() || (runner.is_cancelled)() {
        return Ok(Err(Halt::Interrupted));
    }
    let left = runner.budget_usd - spent_usd;
    if !covers(left, needs_usd) {
        return Ok(Err(Halt::Budget { needs_usd }));
    }
    let left = left.min(allowed_usd(runner, agent)?);
    Ok(if covers(left, needs_usd) { Ok(left) } else { Err(Halt::Allowance) })
}

/// What the ledger is asked to reserve for one cell or grade.
pub fn of_call<'b>(runner: &Runner, purpose: &'b str, cap_usd: f64) -> Budget<'b> {
    let night = runner.at_night.map(|_| Limit::night(runner.config, clock::now()));
    Budget::exactly(purpose, cap_usd).within(night)
}

/// Reserves for every cell of a container's job, or for none.
pub fn reserve_all(runner: &Runner, batch: &mut [CappedCell]) -> Result<bool> {
    let db = runner.db;
    let purpose = file::ledger_purpose(&runner.plan.study.folder);
    store::atomically(db, || {
        let mut entries: Vec<Reservation> = vec![];
        for capped in batch {
            let Some(entry) =
                of_call(runner, &purpose, capped.cap_usd).reserve(db, clock::now())?
            else {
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
