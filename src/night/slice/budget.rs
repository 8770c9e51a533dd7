//! What a task may still spend.

use anyhow::Result;

use crate::night::context::Context;
use crate::quota::ledger;
use crate::task::{StopReason, Task};

/// Less than this buys nothing.
const SMALLEST_USD: f64 = 0.001;

pub fn left_usd(night: Context, task: &Task) -> Result<f64> {
    let spent = ledger::of_task(night.db, &task.id, task.progress.reopened_after_slice)?;
    Ok(night.config.night.max_task_usd - spent)
}

pub fn is_spent(night: Context, task: &Task) -> Result<bool> {
    Ok(left_usd(night, task)? < SMALLEST_USD)
}

/// Whether its caps allow a slice that the person has not asked for.
pub fn has_room(night: Context, task: &Task) -> Result<bool> {
    Ok(!is_spent(night, task)? && task.progress.counted_slices < night.config.night.max_slices)
}

pub fn stop_if_spent(night: Context, task: &mut Task) -> Result<()> {
    if is_spent(night, task)? {
        task.stop(StopReason::Budget);
    }
    Ok(())
}
