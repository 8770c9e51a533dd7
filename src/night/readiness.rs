//! Whether a pending task may start now, and if not, why.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::allowance::{Allowance, Exhausted};
use crate::config::{Config, Paths};
use crate::store::Db;
use crate::system::lock;
use crate::task::holds::{self, Hold};
use crate::task::{Status, Task, queue};
use crate::text::{tr, when};

pub struct Situation<'a> {
    db: &'a Db,
    config: &'a Config,
    paths: &'a Paths,
    pub now: Timestamp,
    pub holds: Vec<Hold>,
}

#[derive(Clone, Debug)]
pub enum Wait {
    /// For its own start time, or for the window.
    Until(Timestamp),
    Parked(Hold),
    /// For the task that it comes after.
    After(String, Status),
    /// For the check of its last slice.
    Unchecked,
    WithPerson,
    Paused,
    Allowance(Exhausted),
    OpenPrs(u32),
}

impl<'a> Situation<'a> {
    pub fn read(db: &'a Db, config: &'a Config, paths: &'a Paths, now: Timestamp) -> Result<Self> {
        let mut holds = holds::all(db)?;
        holds.retain(|hold| hold.until > now);
        Ok(Self { db, config, paths, now, holds })
    }

    /// Why a tick would not start `task`.
    pub fn wait(&self, task: &Task) -> Result<Option<Wait>> {
        if self.paths.paused().exists() {
            return Ok(Some(Wait::Paused));
        }
        let due = self.due_from(task, self.now);
        if due > self.now {
            return Ok(Some(Wait::Until(due)));
        }
        if let Some(obstacle) = self.obstacle(task)? {
            return Ok(Some(obstacle));
        }
        if let Some(exhausted) = self.allowance(task)?.quota_exhausted() {
            return Ok(Some(Wait::Allowance(exhausted)));
        }
        let open_prs =
            if task.progress.work.is_none() { Some(queue::count_open_prs(self.db)?) } else { None };
        Ok(open_prs.filter(|open| *open >= self.config.night.max_open_prs).map(Wait::OpenPrs))
    }

    /// What stops `task` even when the person asks for it now. The reserve and the limit on PRs
    /// are there for the person, so they do not.
    pub fn obstacle(&self, task: &Task) -> Result<Option<Wait>> {
        let holds =
            self.holds.iter().filter(|hold| hold.scope.covers(task, task.agent(self.config)));
        if let Some(hold) = holds.max_by_key(|hold| hold.until) {
            return Ok(Some(Wait::Parked(hold.clone())));
        }
        if task.progress.slice_open {
            return Ok(Some(Wait::Unchecked));
        }
        if is_with_person(self.paths, task) {
            return Ok(Some(Wait::WithPerson));
        }
        if let Some(after) = task.spec.after.as_ref().filter(|_| task.progress.work.is_none()) {
            let status = queue::get(self.db, after)?.status;
            if !matches!(status, Status::Verified | Status::Unverified) {
                return Ok(Some(Wait::After(after.clone(), status)));
            }
        }
        Ok(self.allowance(task)?.dollars_exhausted().map(Wait::Allowance))
    }

    pub fn due_from(&self, task: &Task, from: Timestamp) -> Timestamp {
        task.spec.schedule.due_from(from, self.config.night.window, &self.config.zone())
    }

    /// A hold that keeps even the check of `task` from running.
    pub fn fault_hold(&self, task: &Task) -> Option<&Hold> {
        self.holds.iter().find(|hold| !hold.is_about_quota() && hold.scope.covers(task, ""))
    }

    fn allowance(&self, task: &Task) -> Result<Allowance> {
        Allowance::read(self.db, self.config, task.agent(self.config), self.now)
    }
}

/// Whether `queue resume` has the task open.
pub fn is_with_person(paths: &Paths, task: &Task) -> bool {
    lock::is_held(&paths.takeover_lock(&task.id))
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
            Self::After(id, status) if status.is_finished() => tr!(
                "it comes after {id}, which has ended as {status}",
                "先行タスク {id} が {status} で終了しています"
            ),
            Self::After(id, _) => {
                tr!("starts after {id} has finished", "{id} の完了後に開始します")
            }
            Self::Unchecked => tr!(
                "its last slice will be checked at the next tick",
                "直前のスライスを次の tick でチェックします"
            ),
            Self::WithPerson => {
                tr!("you have it open in `queue resume`", "`queue resume` で開いています")
            }
            Self::Paused => tr!(
                "ticks are paused; `yonabe schedule resume` ends that",
                "tick は一時停止中です。`yonabe schedule resume` で再開します"
            ),
            Self::Allowance(exhausted) => {
                tr!("no allowance: {exhausted}", "夜間の枠がありません: {exhausted}")
            }
            Self::OpenPrs(count) => tr!(
                "{count} PR(s) await your review, which reaches night.max_open_prs",
                "レビュー待ちの PR が {count} 件あり、night.max_open_prs に達しています"
            ),
        }
    }
}
