//! Reading how the open PRs stand: their state, their base, their CI and their reviews.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};

use super::tips::Tips;
use super::{ci, incoming, location, reviews};
use crate::config::Config;
use crate::forge::{Forge, RateLimited};
use crate::night::context::Context;
use crate::night::slots::lease;
use crate::store::Db;
use crate::system::{clock, signals};
use crate::task::{PrState, Task, queue};
use crate::text::{Message, ProblemKind, tr};

/// A tick reads the CI and the reviews of no more PRs in one repository. They take turns.
const MAX_IN_DETAIL: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// States and bases only.
    Brief,
    /// Also CI and reviews, of some.
    Tick,
    /// Also CI, of all. It changes nothing on the forge, and starts no work.
    Report,
}

#[derive(Default)]
pub struct Read {
    /// The tasks whose PR's state is known.
    pub states: BTreeSet<String>,
    /// By task, what kept something from being read.
    pub errors: BTreeMap<String, Message>,
}

/// The forge being out of reach must not hold up anything else, so errors are only returned.
pub fn open_prs(night: Context, reading: Reading) -> Result<Read> {
    let mut by_repository: BTreeMap<_, Vec<Task>> = BTreeMap::new();
    for task in queue::active(night.db)?.into_iter().filter(Task::has_open_pr) {
        let pulls = task.pr().and_then(|pr| Some(pr.url.rsplit_once('/')?.0.to_owned()));
        let remote = task.branch().and_then(|branch| branch.pushed_to()).map(String::from);
        by_repository.entry((task.project, pulls, remote)).or_default().push(task);
    }
    let mut read = Read::default();
    for tasks in by_repository.values().take_while(|_| !signals::stop_requested()) {
        if let Err(error) = of_repository(night, tasks, reading, &mut read) {
            read.errors.extend(tasks.iter().map(|task| (task.id.clone(), Message::of(&error))));
        }
    }
    Ok(read)
}

fn of_repository(night: Context, tasks: &[Task], reading: Reading, read: &mut Read) -> Result<()> {
    let forge = location::of(night.config, &tasks[0])?.connect()?;
    let mut open = note_states(night.db, &*forge, tasks)?;
    read.states.extend(tasks.iter().map(|task| task.id.clone()));
    // The last first, so that what it hands on goes on with the next.
    for task in open.iter().rev().filter(|task| task.is_merged()) {
        incoming::after_merge(night, &queue::get(night.db, &task.id)?)?;
    }
    open.retain(|task| task.has_open_pr() && !task.is_cancelled());
    // What is read of one that a slot is pushing would be out of date at once.
    open.retain(|task| reading == Reading::Report || !lease::is_held(night.paths, &task.id));
    if open.is_empty() {
        return Ok(());
    }
    // After the states, so that a merge that they show is there.
    let tips = Tips::of(&tasks[0])?;
    let mut on_base = ci::OnBase::default();
    open.sort_by_key(|task| task.upkeep().and_then(|upkeep| upkeep.asked_at));
    let mut left = match reading {
        Reading::Brief => 0,
        Reading::Tick => MAX_IN_DETAIL,
        Reading::Report => usize::MAX,
    };
    for task in open.iter().take_while(|_| !signals::stop_requested()) {
        let mut steps = vec![];
        if reading != Reading::Report {
            steps.push(incoming::retarget(night, &*forge, task));
        }
        steps.push(incoming::note(night, &tips, task));
        if left > 0 && (task.finished_pr().is_some() || reading == Reading::Report) {
            left -= 1;
            if reading == Reading::Tick {
                note_turn(night.db, task)?;
                steps.push(reviews::take_up(night, &*forge, task));
            }
            steps.push(ci::note(night, &*forge, &tips, &mut on_base, task));
        }
        if let Some(error) = steps.into_iter().find_map(Result::err) {
            if error.is::<RateLimited>() {
                return Err(error);
            }
            read.errors.insert(task.id.clone(), Message::of(&error));
        }
    }
    Ok(())
}

/// Before the requests, so that a PR that always fails does not keep the others' turn.
fn note_turn(db: &Db, task: &Task) -> Result<()> {
    queue::update_upkeep(db, &task.id, |upkeep| upkeep.asked_at = Some(clock::now())).map(drop)
}

fn note_states(db: &Db, forge: &dyn Forge, tasks: &[Task]) -> Result<Vec<Task>> {
    let numbers: Vec<u64> = tasks.iter().filter_map(|task| Some(task.pr()?.number())).collect();
    let statuses = forge.statuses(&numbers)?;
    let note = |task: &Task| {
        let Some(pr) = task.pr() else { return Ok(task.clone()) };
        let status = statuses.iter().find(|it| it.number == pr.number());
        // With none, it was deleted.
        let state = status.map_or(PrState::Closed, |status| status.state);
        let target = status.map(|status| status.target.clone());
        if state == pr.state && target == pr.upkeep.target {
            return Ok(task.clone());
        }
        queue::update(db, &task.id, |task| {
            task.note_pr(state);
            if let Some(pr) = task.pr_mut() {
                pr.upkeep.target = target;
                pr.upkeep.merged = status.and_then(|status| status.merged.clone());
            }
        })
    };
    tasks.iter().map(note).collect()
}

/// Makes a task's PR able to take more work, or refuses if it is merged.
pub fn reopen_pr(db: &Db, config: &Config, task: &Task) -> Result<()> {
    if task.pr().is_none() {
        return Ok(());
    }
    let forge = location::of(config, task).and_then(|location| location.connect());
    let noted = forge.as_ref().ok().map(|it| note_states(db, &**it, std::slice::from_ref(task)));
    // Offline, what we last saw must do.
    let task = noted.and_then(|noted| noted.ok()?.pop()).unwrap_or(task.clone());
    let id = &task.id;
    ensure_not_merged(&task)?;
    let Some(closed) = task.pr().filter(|pr| pr.state != PrState::Open) else { return Ok(()) };
    forge.and_then(|forge| forge.reopen(closed.number())).with_context(|| {
        tr!(
            "the PR of {id} is closed, and cannot be reopened",
            "{id} の PR は閉じられていて、再開できません"
        )
    })?;
    queue::update(db, id, |task| task.note_pr(PrState::Open)).map(drop)
}

pub fn ensure_not_merged(task: &Task) -> Result<()> {
    let id = &task.id;
    if task.is_merged() {
        return Err(ProblemKind::State.error(
            tr!(
                "the PR of {id} is merged, so more work could not land there",
                "{id} の PR はマージ済みのため、これ以上の作業を載せられません"
            ),
            tr!("queue the rest as a new task", "残りは新しいタスクとして登録してください"),
        ));
    }
    Ok(())
}
