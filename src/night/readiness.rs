//! Whether a pending task may start now, and if not, why.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use anyhow::Result;

use crate::config::Config;
use crate::store::Db;
use crate::task::holds::{self, Hold};
use crate::task::{Status, Task, queue};
use crate::text::{tr, when};

pub struct Situation<'a> {
    db: &'a Db,
    config: &'a Config,
    pub now: Timestamp,
    pub holds: Vec<Hold>,
}

#[derive(Clone, Debug)]
pub enum Wait {
    /// For its own start time, or for the window.
    Until(Timestamp),
    Parked(Hold),
    /// For the task that it comes after.
    After(String),
    /// For the check of its last slice.
    Unchecked,
}

impl<'a> Situation<'a> {
    pub fn read(db: &'a Db, config: &'a Config, now: Timestamp) -> Result<Self> {
        let mut holds = holds::all(db)?;
        holds.retain(|hold| hold.until > now);
        Ok(Self { db, config, now, holds })
    }

    /// Why a tick would not start `task`.
    pub fn wait(&self, task: &Task) -> Result<Option<Wait>> {
        let due =
            task.spec.schedule.due_from(self.now, self.config.night.window, &self.config.zone());
        if due > self.now { Ok(Some(Wait::Until(due))) } else { self.obstacle(task) }
    }

    /// What would stop `task` even if its time had come.
    pub fn obstacle(&self, task: &Task) -> Result<Option<Wait>> {
        if let Some(hold) = self.holds_over(task).max_by_key(|hold| hold.until) {
            return Ok(Some(Wait::Parked(hold.clone())));
        }
        if task.progress.slice_open {
            return Ok(Some(Wait::Unchecked));
        }
        if let Some(after) = task.spec.after.as_ref().filter(|_| task.progress.work.is_none())
            && !matches!(queue::get(self.db, after)?.status, Status::Verified | Status::Unverified)
        {
            return Ok(Some(Wait::After(after.clone())));
        }
        Ok(None)
    }

    /// A hold that keeps even the check of `task` from running.
    pub fn fault_hold(&self, task: &Task) -> Option<&Hold> {
        self.holds.iter().find(|hold| !hold.is_about_quota() && hold.scope.covers(task, ""))
    }

    fn holds_over(&self, task: &Task) -> impl Iterator<Item = &Hold> {
        self.holds.iter().filter(|hold| hold.scope.covers(task, task.agent(self.config)))
    }
}

impl Wait {
    pub fn describe(&self, zone: &TimeZone) -> String {
        match self {
            Self::Until(start) => tr!("starts at {}", "{} に開始します", when::show(*start, zone)),
            Self::Parked(hold) => tr!(
                "parked until {}: {}",
                "{} まで保留: {}",
                when::show(hold.until, zone),
                hold.cause
            ),
            Self::After(id) => tr!("starts after {id} has finished", "{id} の完了後に開始します"),
            Self::Unchecked => tr!(
                "its last slice will be checked at the next tick",
                "直前のスライスを次の tick でチェックします"
            ),
        }
    }
}
