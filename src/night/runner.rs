//! The one process that may run slices: a tick, or the person's `run`.

use anyhow::Result;

use super::context::Context;
use super::notify;
use super::preflight::{self, Rehearsal};
use super::pull_requests::land;
use super::scheduler::wrong_clock;
use super::slice::{lifecycle, self_review};
use super::upkeep::Upkeep;
use crate::config::{Config, Paths};
use crate::store::{Db, backup};
use crate::system::lock::RunnerLock;
use crate::system::{clock, signals};
use crate::task::{Status, StopReason, Task, Wait, queue, schedule};

/// It holds the lock for as long as it lives.
pub struct Runner<'a> {
    night: Context<'a>,
    self_review: self_review::Worker,
    _lock: RunnerLock,
}

impl<'a> Runner<'a> {
    /// `None` if another runner is at work.
    pub fn start(
        db: &'a Db,
        config: &'a Config,
        paths: &'a Paths,
        tell: &'a dyn Fn(&str),
        self_review: self_review::Worker,
    ) -> Result<Option<Self>> {
        let Some(lock) = RunnerLock::take(&paths.runner_lock())? else { return Ok(None) };
        signals::catch()?;
        wrong_clock::undo(db, config)?;
        let night = Context { db, config, paths, tell, is_scheduled: false };
        Ok(Some(Self { night, self_review, _lock: lock }))
    }

    /// Finishes what was left open, then keeps up the PRs and runs slices while any is due, up to
    /// `max_slices`. Returns the ids of the tasks that it worked on.
    pub fn tick(&self, max_slices: usize, by_timer: bool) -> Result<Vec<String>> {
        let night = Context { is_scheduled: true, ..self.night };
        let mut touched = finish_leftovers(night)?;
        let mut upkeep = Upkeep::new(night, by_timer);
        let mut slices = 0;
        while slices < max_slices {
            upkeep.refresh()?;
            let mut id = upkeep.carry_one()?;
            if id.is_none() {
                upkeep.begin_a_repair()?;
                id = next_due(night)?.map(|task| task.id);
                if let Some(id) = &id {
                    if slices > 0 {
                        // A night is long. The tick tells of a failure at its end.
                        let _ = backup::after_changes(night.db);
                    }
                    slices += 1;
                    lifecycle::run(night, id, self.self_review)?;
                }
            }
            let Some(id) = id.map_or_else(|| upkeep.reprove_one(), |id| Ok(Some(id)))? else {
                break;
            };
            upkeep.after_work_on(&id)?;
            if !touched.contains(&id) {
                touched.push(id);
            }
        }
        Ok(touched)
    }

    /// Runs one task slice after slice, whatever the window, until it ends or something parks it.
    pub fn run(&self, id: &str) -> Result<Task> {
        let night = self.night;
        finish_leftovers(night)?;
        let started = clock::now();
        loop {
            let task = queue::update(night.db, id, |task| {
                task.expire(clock::now());
                if signals::stop_requested() {
                    // Whoever pressed Ctrl-C does not expect the timer to carry on.
                    task.stop(StopReason::Interrupted);
                }
            })?;
            let mut situation = night.situation()?;
            // The person is here and may have mended an older fault, so that gets another try.
            situation.holds.retain(|hold| hold.placed_at >= started || hold.is_about_quota());
            if task.status() != Status::Pending || situation.obstacle(&task)?.is_some() {
                return Ok(task);
            }
            lifecycle::run(night, id, self.self_review)?;
        }
    }

    /// Finishes the slices that have no outcome, and tries again to land what is owed.
    pub fn finish_leftovers(&self) -> Result<Vec<String>> {
        finish_leftovers(self.night)
    }

    pub fn rehearse(&self, task: &Task) -> Result<Rehearsal> {
        preflight::rehearse(self.night, task)
    }

    pub fn notify(&self, title: &str, body: &str) {
        notify::send(self.night, title, body);
    }
}

fn finish_leftovers(night: Context) -> Result<Vec<String>> {
    let mut touched = Vec::new();
    for task in queue::active(night.db)? {
        if signals::stop_requested() {
            break;
        }
        if task.progress.slice_open {
            let parked = night.situation()?.fault_hold(&task).is_some();
            if parked && task.status() == Status::Pending {
                continue;
            }
            lifecycle::resume(night, &task.id)?;
        } else if task.owes_landing() {
            land::if_owed(night, &task.id)?;
        } else {
            continue;
        }
        touched.push(task.id);
    }
    Ok(touched)
}

/// The most urgent task that can start. On the way it notes what keeps the others.
fn next_due(night: Context) -> Result<Option<Task>> {
    let mut tasks = queue::active(night.db)?;
    tasks.retain(|task| task.status() == Status::Pending || task.waits_for_earlier());
    if tasks.is_empty() || signals::stop_requested() {
        return Ok(None);
    }
    let situation = night.situation()?;
    tasks.sort_by_key(schedule::urgency);
    let is_late = |task: &mut Task| {
        task.status() == Status::Pending && task.spec.schedule.is_over(situation.now)
    };
    for task in tasks.extract_if(.., is_late) {
        wrong_clock::expire(night.db, &task.id, situation.now)?;
    }
    for mut task in tasks {
        if task.waits_for_earlier() {
            task = release_if_earlier_went_on(night.db, &task)?;
        }
        match situation.wait(&task)? {
            _ if task.status() != Status::Pending => {}
            None => return Ok(Some(task)),
            Some(Wait::Until(_)) => {}
            Some(wait) if task.obstacle() == Some(&wait) && !wait.needs_person() => {}
            Some(wait) => {
                let task = queue::update(night.db, &task.id, |task| task.note_obstacle(wait))?;
                notify::if_stuck(night, &task);
            }
        }
    }
    Ok(None)
}

/// Retrying the earlier task, or dropping the link, is the person's answer for this one too.
fn release_if_earlier_went_on(db: &Db, task: &Task) -> Result<Task> {
    let earlier = task.spec.after.as_ref().map(|id| queue::get(db, id)).transpose()?;
    if earlier.is_some_and(|earlier| earlier.has_failed()) {
        return Ok(task.clone());
    }
    queue::try_update(db, &task.id, |task| {
        if task.waits_for_earlier() { task.reopen(None, clock::now()) } else { Ok(()) }
    })
}
