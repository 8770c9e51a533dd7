//! The morning's report: what became of every task, and what to do about it.

mod charts;
mod document;
mod gaps;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

pub use gaps::Gap;

use super::next_step;
use crate::agent::Span;
use crate::config::{Config, Paths};
use crate::memory::rules;
use crate::night::collisions::{self, order::Advice};
use crate::night::context::Context;
use crate::night::pull_requests::sync;
use crate::night::scheduler::heartbeat;
use crate::quota::readings::{self, Reading};
use crate::store::Db;
use crate::task::slices::{self, Slice};
use crate::task::{Branch, Outcome, Status, Task, Warning, queue};
use crate::text::{Message, tr, when};

pub struct Morning {
    pub since: Timestamp,
    pub until: Timestamp,
    pub zone: TimeZone,
    pub gaps: Vec<Gap>,
    /// By group.
    pub entries: Vec<Entry>,
    /// For each project in which finished branches collide.
    pub collisions: Vec<Advice>,
    pub five_hour: Vec<Reading>,
    pub seven_day: Vec<Reading>,
    /// Each project in which proposals for rules wait, with their number.
    pub proposals: Vec<(PathBuf, usize)>,
}

pub struct Entry {
    pub group: Group,
    pub task: Task,
    pub slices: Vec<Slice>,
    pub reason: String,
    pub next_command: String,
    /// Why its PR could not be read.
    pub forge_error: Option<Message>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    ReadyForReview,
    /// Verified, but not yet with the base or the head as they are now.
    BaseMoved,
    /// Finished, but with a conflict, failed CI, or a check that fails on the merged result.
    NotMergeable,
    /// Verified, but a review has found something that must be fixed.
    OpenFindings,
    Unverified,
    NeedsAnswer,
    Unfinished,
    Failed,
    NotStarted,
    /// Merged, closed, cancelled or skipped, so nothing is left to do.
    Settled,
}

/// The night began when the last working day did, so that Monday's report has the weekend.
pub fn default_since(config: &Config, now: Timestamp) -> Timestamp {
    let zone = config.zone();
    let earlier = zone
        .to_datetime(now)
        .date()
        .series((-1).day())
        .skip(1)
        .take(30)
        .find(|day| config.day.is_working(*day));
    earlier.and_then(|day| when::at(day, config.day.start.0, &zone)).unwrap_or(now)
}

impl Morning {
    /// Has every task that still needs something, and those that were touched from `since` on.
    pub fn gather(
        db: &Db,
        config: &Config,
        paths: &Paths,
        since: Timestamp,
        now: Timestamp,
    ) -> Result<Self> {
        let worked_on: HashSet<String> =
            slices::since(db, since)?.into_iter().map(|(id, _)| id).collect();
        let night = Context::new(db, config, paths, &|_| {});
        let was_open: HashSet<String> =
            queue::active(db)?.into_iter().filter(Task::has_open_pr).map(|task| task.id).collect();
        let mut errors = sync::open_prs(night, sync::Reading::Report)?.errors;
        let mut entries = vec![];
        for mut task in queue::all(db)? {
            task.expire(now);
            let is_new = task.created_at >= since || worked_on.contains(&task.id);
            let failed =
                matches!(task.status(), Status::Stopped | Status::Expired) && task.pr().is_none();
            if task.status().is_finished()
                && !(is_new || failed || was_open.contains(&task.id) || task.owes_landing())
            {
                continue;
            }
            let slices = slices::of(db, &task.id)?;
            entries.push(Entry {
                group: Group::of(&task, &slices),
                reason: next_step::of(&task, db, config, paths)?,
                next_command: next_step::next_command(&task, db, config, paths)?,
                forge_error: errors.remove(&task.id),
                slices,
                task,
            });
        }
        entries.sort_by_key(|entry| entry.group);
        let curve = |span| readings::history(db, &config.night.agent, span, since, now);
        Ok(Self {
            gaps: gaps::find(&heartbeat::all(paths), &entries, config, since, now),
            collisions: collisions::survey(night)?.iter().filter_map(Advice::of).collect(),
            five_hour: curve(Span::FiveHour)?,
            seven_day: curve(Span::SevenDay)?,
            // Memory's faults are for `doctor`.
            proposals: rules::waiting(config, paths).unwrap_or_default(),
            zone: config.zone(),
            until: now,
            since,
            entries,
        })
    }

    pub fn groups(&self) -> impl Iterator<Item = (Group, &[Entry])> {
        self.entries.chunk_by(|a, b| a.group == b.group).map(|entries| (entries[0].group, entries))
    }

    /// The slices of the period.
    pub fn slices(&self) -> impl Iterator<Item = &Slice> + Clone {
        self.entries
            .iter()
            .flat_map(|entry| &entry.slices)
            .filter(|slice| slice.started_at >= self.since)
    }
}

impl Group {
    fn of(task: &Task, slices: &[Slice]) -> Self {
        let has_begun = slices.iter().any(|slice| slice.outcome.is_none_or(Outcome::counts))
            || task.branch().is_some_and(Branch::has_commits);
        let troubles = task.troubles();
        match task.status() {
            _ if task.progress.warnings.iter().any(|it| matches!(it, Warning::Stranded(_))) => {
                Self::Failed
            }
            _ if task.pr().is_some() && !task.has_open_pr() => Self::Settled,
            Status::Cancelled | Status::Skipped => Self::Settled,
            _ if troubles.iter().any(|it| !it.kind.is_untried()) => Self::NotMergeable,
            Status::Verified if !task.open_findings().is_empty() => Self::OpenFindings,
            Status::Verified if !troubles.is_empty() => Self::BaseMoved,
            Status::Verified => Self::ReadyForReview,
            Status::Unverified => Self::Unverified,
            Status::Waiting => Self::NeedsAnswer,
            Status::Stopped => Self::Failed,
            _ if has_begun => Self::Unfinished,
            _ => Self::NotStarted,
        }
    }

    pub fn title(self) -> String {
        match self {
            Self::ReadyForReview => tr!("Ready for review", "レビューできます"),
            Self::BaseMoved => tr!("Verified, but not as it is now", "検証後に変更があります"),
            Self::NotMergeable => tr!("Cannot be merged yet", "まだマージできません"),
            Self::OpenFindings => tr!("Has an open finding", "指摘が残っています"),
            Self::Unverified => tr!("Unverified", "未検証"),
            Self::NeedsAnswer => tr!("Needs your answer", "回答が必要です"),
            Self::Unfinished => tr!("Unfinished", "未完了"),
            Self::Failed => tr!("Failed", "失敗"),
            Self::NotStarted => tr!("Not started", "未着手"),
            Self::Settled => tr!("Nothing left to do", "対応は不要です"),
        }
    }
}
