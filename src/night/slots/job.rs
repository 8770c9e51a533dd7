//! One piece of work on one task, done under its lease.

use anyhow::Result;

use super::lease;
use crate::night::context::Context;
use crate::night::pull_requests::{land, reprove};
use crate::night::slice::{lifecycle, self_review};
use crate::task::queue;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
pub enum Job {
    Slice,
    /// Finish a slice that has no outcome, or land what is owed.
    Finish,
    Reprove,
}

impl Job {
    /// It does nothing if another process has the task.
    pub fn run(self, night: Context, id: &str, weekly_job: self_review::Worker) -> Result<()> {
        let Some(_lease) = lease::take(night.paths, id)? else { return Ok(()) };
        let task = queue::get(night.db, id)?;
        match self {
            Self::Slice => lifecycle::run(night, id, weekly_job),
            Self::Finish if task.progress.slice_open => lifecycle::resume(night, id),
            Self::Finish => land::if_owed(night, id),
            Self::Reprove => reprove::run(night, &task),
        }
    }
}
