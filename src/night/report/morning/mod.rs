//! The morning's report: what became of every task, and what to do about it.

mod charts;
mod document;
mod gaps;

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

pub use gaps::Gap;

use super::group::Group;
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
use crate::task::{Status, Task, queue};
use crate::text::{Message, when};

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
    /// The folder that has them.
    pub screenshots: PathBuf,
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
                && !(is_new
                    || failed
                    || was_open.contains(&task.id)
                    || task.owes_landing()
                    || task.is_open())
            {
                continue;
            }
            let slices = slices::of(db, &task.id)?;
            entries.push(Entry {
                group: Group::of(&task, &slices),
                reason: next_step::of(&task, db, config, paths)?,
                next_command: next_step::next_command(&task, db, config, paths)?,
                forge_error: errors.remove(&task.id),
                screenshots: paths.screenshots(&task.id),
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
