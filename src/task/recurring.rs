//! Tasks that are queued again and again.

use std::path::PathBuf;

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::draft::NewTask;
use super::every::Every;
use super::{Spec, Status, Task, queue};
use crate::store::{self, Db, key_value};
use crate::system::clock;
use crate::text::{ProblemKind, nearest, tr};

const KEY: &str = "recurring_tasks";
/// A task that is queued later than this waits for the night's window.
const ON_TIME_SECONDS: f64 = 3600.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recurring {
    pub id: String,
    pub repo: PathBuf,
    /// What each of its tasks gets. Its zone is that of `every`.
    pub spec: Spec,
    pub every: Every,
    first_day: Date,
    pub next_at: Timestamp,
    pub last_task: Option<String>,
}

/// What became of a time that had come.
pub enum Turn {
    Queued(Task),
    StillOpen(Task),
}

pub fn all(db: &Db) -> Result<Vec<Recurring>> {
    Ok(key_value::get(db, KEY)?.map_or(Ok(vec![]), |list| serde_json::from_str(&list))?)
}

pub fn add(db: &Db, new: NewTask, every: Every, now: Timestamp) -> Result<Recurring> {
    change(db, |list| {
        let id = new.id.map_or_else(|| queue::fresh_id(db, &new.spec.goal), Ok)?;
        if list.iter().any(|other| other.id.eq_ignore_ascii_case(&id)) {
            return Err(ProblemKind::Input.error(
                tr!(
                    "there is already a recurring task `{id}`",
                    "定期タスク `{id}` はすでにあります"
                ),
                tr!(
                    "give another --id, or first run `yonabe queue recurring end {id}`",
                    "別の --id にするか、先に `yonabe queue recurring end {id}` を実行してください"
                ),
            ));
        }
        let zone = new.spec.schedule.zone();
        let next_at = every.next(clock::after(now, -59.999), None, &zone);
        let first_day = zone.to_datetime(next_at).date();
        let NewTask { repo, spec, .. } = new;
        list.push(Recurring { id, repo, spec, every, first_day, next_at, last_task: None });
        Ok(list[list.len() - 1].clone())
    })
}

/// The tasks that it has queued stay.
pub fn end(db: &Db, id: &str) -> Result<Recurring> {
    change(db, |list| {
        let place = list.iter().position(|it| it.id.eq_ignore_ascii_case(id)).ok_or_else(|| {
            let hint = match nearest(id, list.iter().map(|it| it.id.as_str())) {
                Some(near) => tr!("the nearest is `{near}`", "最も近いのは `{near}` です"),
                None => tr!("there are none", "定期タスクは1つもありません"),
            };
            let missing =
                tr!("there is no recurring task `{id}`", "定期タスク `{id}` はありません");
            ProblemKind::NotFound.error(missing, hint)
        })?;
        Ok(list.remove(place))
    })
}

/// Gives each whose time has come one turn, however many times it has missed.
pub fn take_turns(db: &Db, now: Timestamp) -> Result<Vec<Turn>> {
    if all(db)?.iter().all(|recurring| recurring.due_from(now) > now) {
        return Ok(vec![]);
    }
    change(db, |list| {
        let due = list.iter_mut().filter(|recurring| recurring.due_from(now) <= now);
        due.map(|recurring| recurring.take_turn(db, now)).collect()
    })
}

impl Recurring {
    /// When its next turn is. A clock that was once far ahead does not put that off.
    pub fn due_from(&self, now: Timestamp) -> Timestamp {
        let by_the_rule = self.after(clock::after(now, -ON_TIME_SECONDS));
        if self.next_at > self.after(by_the_rule) { by_the_rule } else { self.next_at }
    }

    fn after(&self, time: Timestamp) -> Timestamp {
        self.every.next(clock::after(time, 1.0), Some(self.first_day), &self.spec.schedule.zone())
    }

    fn take_turn(&mut self, db: &Db, now: Timestamp) -> Result<Turn> {
        self.next_at = self.after(now);
        let last = self.last_task.as_ref().map(|id| queue::find(db, id)).transpose()?.flatten();
        if let Some(last) = last.filter(Task::is_open) {
            return Ok(Turn::StillOpen(last));
        }
        let mut spec = Spec { recurring: Some(self.id.clone()), ..self.spec.clone() };
        spec.schedule.startable_at =
            Some(self.after(clock::after(now, -ON_TIME_SECONDS))).filter(|time| *time <= now);
        let day = spec.schedule.zone().to_datetime(now).strftime("%Y%m%d");
        let id = format!("{}-{day}", self.id);
        let id = queue::find(db, &id)?.is_none().then_some(id);
        let task = queue::add(db, NewTask { id, repo: self.repo.clone(), spec }, now)?;
        self.last_task = Some(task.id.clone());
        Ok(Turn::Queued(task))
    }
}

impl Task {
    /// Whether it is still to be done, or its result awaits the person.
    pub fn is_open(&self) -> bool {
        match (self.status(), self.work()) {
            (Status::Cancelled, _) => false,
            (Status::Verified | Status::Unverified, Some(work)) if work.pr.is_none() => {
                work.branch.has_commits() && !work.cleaned_up
            }
            (status, _) => !status.is_finished() || self.has_open_pr(),
        }
    }
}

fn change<T>(db: &Db, change: impl FnOnce(&mut Vec<Recurring>) -> Result<T>) -> Result<T> {
    store::atomically(db, || {
        let mut list = all(db)?;
        let result = change(&mut list)?;
        key_value::set(db, KEY, &serde_json::to_string(&list)?)?;
        Ok(result)
    })
}
