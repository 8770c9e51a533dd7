//! The one process that may start slices: a tick, or the person's `run`.

use anyhow::{Result, ensure};

use super::base_trial::{self, BaseTrial};
use super::context::Context;
use super::notify;
use super::preflight::{self, Rehearsal};
use super::scheduler::wrong_clock;
use super::slice::context::SliceContext;
use super::slice::self_review;
use super::slots::{Job, Slots, lease};
use super::tick::{self, Tick};
use crate::config::{Config, Paths};
use crate::exec::Cancelled;
use crate::store::Db;
use crate::system::lock::RunnerLock;
use crate::system::{clock, signals};
use crate::task::{Status, StopReason, Task, queue};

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
        lease::clear_stale(paths)?;
        wrong_clock::undo(db, config)?;
        let night = Context::new(db, config, paths, tell);
        Ok(Some(Self { night, self_review, _lock: lock }))
    }

    /// Finishes what was left open, then keeps up the PRs and runs slices while any is due, up to
    /// `max_slices`. Returns the ids of the tasks that it worked on.
    pub fn tick(&self, max_slices: usize, by_timer: bool) -> Result<Vec<String>> {
        let night = Context { is_scheduled: true, ..self.night };
        let slots = Slots::new(night, night.config.night.max_parallel, self.self_review);
        Tick::new(night, slots, max_slices, by_timer).run()
    }

    /// Runs one task slice after slice, whatever the window, until it ends or something parks it.
    pub fn run(&self, id: &str) -> Result<Task> {
        let night = self.night;
        self.finish_leftovers()?;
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
            if task.status() != Status::Pending
                || situation.obstacle(&situation.assigned(&task, false)?)?.is_some()
            {
                return Ok(task);
            }
            Job::Slice.run(night, id, self.self_review)?;
        }
    }

    /// Finishes the slices that have no outcome, and tries again to land what is owed.
    pub fn finish_leftovers(&self) -> Result<()> {
        let ids = tick::leftovers(self.night)?;
        let mut left = ids.iter().take_while(|_| !signals::stop_requested());
        left.try_for_each(|id| Job::Finish.run(self.night, id, self.self_review))
    }

    pub fn rehearse(&self, task: &Task) -> Result<Rehearsal> {
        preflight::rehearse(self.night, task)
    }

    /// Tries the commands of a task that is in no queue. Its failing tests are no fault.
    pub fn try_commands(&self, task: &Task, commit: &str) -> Result<BaseTrial> {
        ensure!(!signals::stop_requested(), Cancelled);
        let night = Context { tell: &|_| {}, ..self.night };
        base_trial::run(&SliceContext::new(night, task, 0)?, task, commit, true)
    }

    pub fn notify(&self, title: &str, body: &str) {
        notify::send(self.night, title, body);
    }
}

/// One job of a tick that has several slots, in a process of its own.
pub fn work(
    (db, config, paths): (&Db, &Config, &Paths),
    tell: &dyn Fn(&str),
    self_review: self_review::Worker,
    job: Job,
    id: &str,
    slot: u32,
) -> Result<()> {
    signals::catch()?;
    let night =
        Context { is_scheduled: true, slot: Some(slot), ..Context::new(db, config, paths, tell) };
    job.run(night, id, self_review)
}
