//! Whether a pending task may start now, and if not, why.

use anyhow::Result;
use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::allowance::{Allowance, Exhausted};
use crate::config::{Config, Paths};
use crate::store::Db;
use crate::system::lock;
use crate::task::backoff::{self, Hold};
use crate::task::{Task, queue};
use crate::text::{tr, trn, when};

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
    After(Box<Task>),
    /// For the check of its last slice.
    Unchecked,
    WithPerson,
    Paused,
    Allowance(Exhausted),
    OpenPrs(u32),
}

impl<'a> Situation<'a> {
    pub fn read(db: &'a Db, config: &'a Config, paths: &'a Paths, now: Timestamp) -> Result<Self> {
        let mut holds = backoff::all(db)?;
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
        // It uses what would be lost at the reset.
        if task.spec.is_self_review {
            return Ok(None);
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
        if let Some(hold) = self.hold_over(task) {
            return Ok(Some(Wait::Parked(hold.clone())));
        }
        if task.progress.slice_open {
            return Ok(Some(Wait::Unchecked));
        }
        if is_with_person(self.paths, task) {
            return Ok(Some(Wait::WithPerson));
        }
        if let Some(after) = task.spec.after.as_ref().filter(|_| task.progress.work.is_none()) {
            let earlier = queue::get(self.db, after)?;
            if earlier.has_failed() || !earlier.status.is_finished() {
                return Ok(Some(Wait::After(earlier.into())));
            }
        }
        Ok(self.allowance(task)?.dollars_exhausted().map(Wait::Allowance))
    }

    pub fn due_from(&self, task: &Task, from: Timestamp) -> Timestamp {
        task.spec.schedule.due_from(from, self.config.night.window, &self.config.zone())
    }

    /// The hold that parks `task` the longest.
    pub fn hold_over(&self, task: &Task) -> Option<&Hold> {
        self.holds
            .iter()
            .filter(|hold| hold.scope.covers(task, task.agent(self.config)))
            .max_by_key(|hold| hold.until)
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
    /// When it ends by itself, if it does.
    pub fn until(&self) -> Option<Timestamp> {
        match self {
            Self::Until(start) => Some(*start),
            Self::Parked(hold) => Some(hold.until),
            Self::Allowance(exhausted) => Some(exhausted.until()),
            _ => None,
        }
    }

    pub fn describe(&self, zone: &TimeZone) -> String {
        match self {
            Self::Until(start) => tr!("starts at {}", "{} に開始します", when::show(*start, zone)),
            Self::Parked(hold) => tr!(
                "parked until {}: {}",
                "{} まで保留: {}",
                when::show(hold.until, zone),
                hold.cause
            ),
            Self::After(earlier) => match (&earlier.id, earlier.status) {
                (id, _) if !earlier.has_failed() => {
                    tr!("starts after {id} has finished", "{id} の完了後に開始します")
                }
                (id, _) if earlier.progress.pr.is_some() && !earlier.has_open_pr() => tr!(
                    "it comes after {id}, whose PR was closed",
                    "先行タスク {id} の PR が閉じられました"
                ),
                (id, status) => tr!(
                    "it comes after {id}, which has ended as {status}",
                    "先行タスク {id} が {status} で終了しています"
                ),
            },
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
                tr!(
                    "no allowance until {}: {exhausted}",
                    "{} まで枠がありません: {exhausted}",
                    when::show(exhausted.until(), zone)
                )
            }
            Self::OpenPrs(count) => trn!(
                *count,
                "{count} PR awaits your review, which reaches night.max_open_prs",
                "{count} PRs await your review, which reaches night.max_open_prs",
                "レビュー待ちの PR が {count} 件あり、night.max_open_prs に達しています"
            ),
        }
    }
}
