//! Unattended work: choosing a task, running a slice of it, proving and landing the result.

pub mod learning;
mod notify;
pub mod preflight;
pub mod probe;
pub mod pull_requests;
pub mod report;
pub mod scheduler;
pub mod slice;
pub mod takeover;

use std::cell::Cell;

use anyhow::Result;

pub use slice::folder::{SliceDir, tidy};

use crate::agent::Ending;
use crate::config::{Config, Paths};
use crate::store::{self, Db};
use crate::system::lock::RunnerLock;
use crate::system::{clock, signals};
use crate::task::slices::{self, AgentRun, Report, Slice};
use crate::task::{Claim, Status, StopReason, Task, backoff, queue, schedule};
use crate::text::{ProblemKind, tr};
use scheduler::readiness::{Situation, Wait};

/// The one process that may run slices. It holds the lock for as long as it lives.
pub struct Runner<'a> {
    db: &'a Db,
    config: &'a Config,
    paths: &'a Paths,
    /// Gets a line for each step, for whoever is watching.
    tell: &'a dyn Fn(&str),
    /// Whether a tick, and not the person, has asked for the work. Only then is the reserve kept.
    scheduled: Cell<bool>,
    self_review: slice::self_review::Worker,
    _lock: Option<RunnerLock>,
}

impl<'a> Runner<'a> {
    /// `None` if another runner is at work.
    pub fn start(
        db: &'a Db,
        config: &'a Config,
        paths: &'a Paths,
        tell: &'a dyn Fn(&str),
        self_review: slice::self_review::Worker,
    ) -> Result<Option<Self>> {
        let Some(lock) = RunnerLock::take(&paths.runner_lock())? else { return Ok(None) };
        signals::catch()?;
        Ok(Some(Self {
            db,
            config,
            paths,
            tell,
            scheduled: false.into(),
            self_review,
            _lock: Some(lock),
        }))
    }

    /// Finishes what was left open, then runs slices while any is due, up to `max_slices`. Returns
    /// the ids of the tasks that it worked on.
    pub fn tick(&self, max_slices: usize) -> Result<Vec<String>> {
        self.scheduled.set(true);
        let mut touched = self.finish_leftovers()?;
        queue::active(self.db)?
            .iter()
            .take_while(|_| !signals::stop_requested())
            .for_each(|task| self.look_after(task));
        for _ in 0..max_slices {
            let Some(task) = self.next_due()? else { break };
            self.run_slice(&task.id)?;
            if !touched.contains(&task.id) {
                touched.push(task.id);
            }
        }
        Ok(touched)
    }

    /// Runs one task slice after slice, whatever the window, until it ends or something parks it.
    pub fn run(&self, id: &str) -> Result<Task> {
        self.finish_leftovers()?;
        let started = clock::now();
        loop {
            let task = queue::update(self.db, id, |task| {
                task.expire(clock::now());
                if signals::stop_requested() {
                    // Whoever pressed Ctrl-C does not expect the timer to carry on.
                    task.stop(StopReason::Interrupted);
                }
            })?;
            let mut situation = self.situation()?;
            // The person is here and may have mended an older fault, so that gets another try.
            situation.holds.retain(|hold| hold.placed_at >= started || hold.is_about_quota());
            if task.status != Status::Pending || situation.obstacle(&task)?.is_some() {
                return Ok(task);
            }
            self.run_slice(id)?;
        }
    }

    /// Concludes the slices that have no outcome, and tries again to land what is owed.
    pub fn finish_leftovers(&self) -> Result<Vec<String>> {
        let mut touched = Vec::new();
        for task in queue::active(self.db)? {
            if signals::stop_requested() {
                break;
            }
            if task.progress.slice_open {
                let parked = self.situation()?.fault_hold(&task).is_some();
                if parked && task.status == Status::Pending {
                    continue;
                }
                self.resume_slice(&task.id)?;
            } else if task.owes_landing() {
                self.land(&task.id)?;
            } else {
                continue;
            }
            touched.push(task.id);
        }
        Ok(touched)
    }

    /// The most urgent task that can start. On the way it notes what keeps the others.
    fn next_due(&self) -> Result<Option<Task>> {
        let mut tasks = queue::active(self.db)?;
        tasks.retain(|task| task.status == Status::Pending || task.progress.waits_for_earlier);
        if tasks.is_empty() || signals::stop_requested() {
            return Ok(None);
        }
        let situation = self.situation()?;
        tasks.sort_by_key(schedule::urgency);
        let is_late = |task: &mut Task| {
            task.status == Status::Pending && task.spec.schedule.is_over(situation.now)
        };
        for task in tasks.extract_if(.., is_late) {
            queue::update(self.db, &task.id, |task| task.expire(situation.now))?;
        }
        for mut task in tasks {
            if task.progress.waits_for_earlier {
                task = self.release_if_earlier_went_on(&task)?;
            }
            match situation.wait(&task)? {
                _ if task.status != Status::Pending => {}
                None => return Ok(Some(task)),
                Some(Wait::Until(_)) => {}
                Some(wait) => self.note_obstacle(&task, &wait)?,
            }
        }
        Ok(None)
    }

    fn note_obstacle(&self, task: &Task, wait: &Wait) -> Result<()> {
        let obstacle =
            Some(self.config.language().scope(|| wait.describe(&task.spec.schedule.zone())));
        let needs_person = matches!(wait, Wait::After(earlier) if earlier.has_failed());
        if task.progress.last_obstacle == obstacle && !needs_person {
            return Ok(());
        }
        let task = queue::update(self.db, &task.id, |task| {
            task.progress.last_obstacle = obstacle;
            if needs_person && task.status == Status::Pending {
                task.wait_for_person();
                task.progress.waits_for_earlier = true;
            }
        })?;
        self.notify_if_stuck(&task);
        Ok(())
    }

    /// Retrying the earlier task, or dropping the link, is the person's answer for this one too.
    fn release_if_earlier_went_on(&self, task: &Task) -> Result<Task> {
        let earlier = task.spec.after.as_ref().map(|id| queue::get(self.db, id)).transpose()?;
        if earlier.is_some_and(|earlier| earlier.has_failed()) {
            return Ok(task.clone());
        }
        queue::try_update(self.db, &task.id, |task| {
            if task.progress.waits_for_earlier { task.reopen(None, clock::now()) } else { Ok(()) }
        })
    }

    fn situation(&self) -> Result<Situation<'_>> {
        Situation::read(self.db, self.config, self.paths, clock::now())
    }

    fn say(&self, task: &Task, what: &str) {
        (self.tell)(&format!("{}: {what}", task.id));
    }
}

/// Records a person's `done`. Work on the task's branch gets a slice with no agent, which the next
/// runner checks like any other claim.
pub fn claim_by_hand(db: &Db, id: &str, claim: Claim) -> Result<Task> {
    store::atomically(db, || {
        let now = clock::now();
        let task = queue::try_update(db, id, |task| {
            task.ensure_idle()?;
            if task.status == Status::Cancelled {
                return Err(ProblemKind::State.error(
                    tr!("{id} was cancelled", "{id} は取り消されています"),
                    tr!(
                        "reopen it first with `yonabe queue retry {id}`",
                        "先に `yonabe queue retry {id}` で再開してください"
                    ),
                ));
            }
            if task.progress.work.is_none() {
                task.finish_unchecked(claim.clone());
            } else if task.progress.slice_open {
                return Err(ProblemKind::Busy.error(
                    tr!(
                        "the last slice of {id} waits to be checked",
                        "{id} の直前のスライスがチェック待ちです"
                    ),
                    tr!(
                        "run `yonabe tick`, and then this again",
                        "`yonabe tick` を実行してからやり直してください"
                    ),
                ));
            } else {
                task.reopen(None, now)?;
                task.begin_slice();
                task.status = Status::Pending;
                let run = AgentRun {
                    report: Some(Report::Done(claim.clone())),
                    ..AgentRun::bare(Ending::Finished)
                };
                let slice = Slice {
                    number: task.progress.last_slice,
                    started_at: now,
                    run: Some(run),
                    ..Default::default()
                };
                slices::save(db, &task.id, &slice)?;
            }
            Ok(())
        })?;
        backoff::lift_faults_over(db, &task, "")?;
        Ok(task)
    })
}
