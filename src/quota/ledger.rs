//! The `ledger` table. Each model call reserves its cap before it starts and settles to its cost
//! afterwards. One that was killed never settles, so its whole cap counts as spent.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use crate::store::{Db, Millis};

pub fn reserve(db: &Db, task: &str, slice: u32, cap_usd: f64, now: Timestamp) -> Result<()> {
    let sql = "INSERT INTO ledger (task_id, slice, reserved_at, cap_usd) VALUES (?1, ?2, ?3, ?4)";
    db.execute(sql, params![task, slice, Millis(now), cap_usd])?;
    Ok(())
}

/// Reserves for a call that is no slice of a task, and returns its number under `purpose`. A purpose
/// has a colon, which no task's id has.
pub fn reserve_next(db: &Db, purpose: &str, cap_usd: f64, now: Timestamp) -> Result<u32> {
    let sql = "INSERT INTO ledger (task_id, slice, reserved_at, cap_usd)
               SELECT ?1, coalesce(max(slice), 0) + 1, ?2, ?3 FROM ledger WHERE task_id = ?1
               RETURNING slice";
    Ok(db.query_row(sql, params![purpose, Millis(now), cap_usd], |row| row.get(0))?)
}

pub fn of_purpose_since(db: &Db, purpose: &str, since: Timestamp) -> Result<f64> {
    let sql = "SELECT total(coalesce(cost_usd, cap_usd)) FROM ledger
               WHERE task_id = ?1 AND reserved_at >= ?2";
    Ok(db.query_row(sql, params![purpose, Millis(since)], |row| row.get(0))?)
}

pub fn settle(db: &Db, task: &str, slice: u32, cost_usd: f64) -> Result<()> {
    db.execute(
        "UPDATE ledger SET cost_usd = ?3 WHERE task_id = ?1 AND slice = ?2",
        params![task, slice, cost_usd],
    )?;
    Ok(())
}

/// Reserves `cap_usd` more for a slice, and returns what it had cost or reserved until then.
pub fn extend(db: &Db, task: &str, slice: u32, cap_usd: f64, now: Timestamp) -> Result<f64> {
    let sql = "INSERT INTO ledger (task_id, slice, reserved_at, cap_usd) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET cap_usd = coalesce(cost_usd, cap_usd) + ?4, cost_usd = NULL
               RETURNING cap_usd - ?4";
    Ok(db.query_row(sql, params![task, slice, Millis(now), cap_usd], |row| row.get(0))?)
}

/// For a slice that a limit or a fault ended: if it never settled, that is not held against the task.
pub fn spare_task(db: &Db, task: &str, slice: u32) -> Result<()> {
    db.execute(
        "UPDATE ledger SET spares_task = 1 WHERE task_id = ?1 AND slice = ?2",
        params![task, slice],
    )?;
    Ok(())
}

/// What a task's slices after number `after_slice` have spent or reserved.
pub fn of_task(db: &Db, task: &str, after_slice: u32) -> Result<f64> {
    let sql = "SELECT total(coalesce(cost_usd, cap_usd * (1 - spares_task))) FROM ledger WHERE \
             task_id = ?1 AND slice > ?2";
    Ok(db.query_row(sql, params![task, after_slice], |row| row.get(0))?)
}

/// What all calls from `since` on have spent or reserved.
pub fn since(db: &Db, since: Timestamp) -> Result<f64> {
    let mut query = db.prepare_cached(
        "SELECT total(coalesce(cost_usd, cap_usd)) FROM ledger WHERE reserved_at >= ?1",
    )?;
    Ok(query.query_row([Millis(since)], |row| row.get(0))?)
}
