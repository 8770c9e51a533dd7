//! Undoing what a rehearsal or a wrong clock has dated in the future.

use anyhow::Result;
use jiff::Timestamp;

use crate::config::Config;
use crate::quota::{ledger, readings};
use crate::store::{Db, key_value};
use crate::system::clock;
use crate::task::{Status, Task, backoff, queue};

/// When a task last expired.
const EXPIRED_AT: &str = "expired_at";
/// The start of 2026. A machine that has just started may believe that it is 1970.
const EARLIEST_SECOND: i64 = 1_767_225_600;

pub fn undo(db: &Db, config: &Config) -> Result<()> {
    let now = clock::now();
    if clock::is_shifted() || now.as_second() < EARLIEST_SECOND {
        return Ok(());
    }
    let horizon = clock::horizon(now);
    ledger::correct_dates(db, config, now)?;
    readings::correct_dates(db, now)?;
    backoff::lift(db, |hold| hold.placed_at > horizon)?;
    if key_value::get(db, EXPIRED_AT)?.and_then(|at| at.parse::<Timestamp>().ok()) > Some(now) {
        let is_early =
            |task: &Task| task.status() == Status::Expired && !task.spec.schedule.is_over(now);
        for task in queue::all(db)?.into_iter().filter(is_early) {
            queue::update(db, &task.id, Task::unexpire)?;
        }
        key_value::set(db, EXPIRED_AT, "")?;
    }
    // It was queued to start at once.
    let starts_then = |task: &Task| {
        let start = task.spec.schedule.startable_at.filter(|start| *start > horizon);
        start.is_some_and(|start| clock::seconds_between(start, task.created_at).abs() < 60.0)
    };
    for task in queue::active(db)?.into_iter().filter(starts_then) {
        queue::update(db, &task.id, |task| task.spec.schedule.startable_at = Some(now))?;
    }
    Ok(())
}

/// Expires the task if its deadline has passed, in a way that can be undone.
pub fn expire(db: &Db, id: &str, now: Timestamp) -> Result<()> {
    key_value::set(db, EXPIRED_AT, &now.to_string())?;
    queue::update(db, id, |task| task.expire(now)).map(drop)
}
