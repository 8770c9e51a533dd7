//! Whether a pending task may start now, and if not, why.

use anyhow::Result;
use jiff::Timestamp;

use crate::config::{Config, Paths};
use crate::night::slice::model_choice;
use crate::night::slots::lease;
use crate::quota::allowance::Allowance;
use crate::store::Db;
use crate::system::lock;
use crate::task::backoff::{self, Hold, Scope};
use crate::task::{Earlier, PrState, Task, Wait, queue};

pub struct Situation<'a> {
    db: &'a Db,
    config: &'a Config,
    paths: &'a Paths,
    pub now: Timestamp,
    pub holds: Vec<Hold>,
}

impl<'a> Situation<'a> {
    pub fn read(db: &'a Db, config: &'a Config, paths: &'a Paths, now: Timestamp) -> Result<Self> {
        let mut holds = backoff::all(db)?;
        holds.retain(|hold| hold.is_in_force(now));
        Ok(Self { db, config, paths, now, holds })
    }

    /// Why a tick would not start `task`.
    pub fn wait(&self, task: &Task) -> Result<Option<Wait>> {
        if self.paths.paused().exists() {
            return Ok(Some(Wait::Paused));
        }
        if task.awaits_approval(self.config) {
            return Ok(Some(Wait::Unapproved));
        }
        let task = &self.assigned(task, true)?;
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
            if task.work().is_none() { Some(queue::count_open_prs(self.db)?) } else { None };
        Ok(open_prs.filter(|open| *open >= self.config.night.max_open_prs).map(Wait::OpenPrs))
    }

    /// `task` with the agent that its next slice would get: the first of `night.fallback` that can
    /// work, if `night.agent` is at its limit or, with `keeps_reserve`, at its reserve.
    pub fn assigned(&self, task: &Task, keeps_reserve: bool) -> Result<Task> {
        let with = |fallback: Option<&String>| {
            let mut task = task.clone();
            task.progress.fallback = fallback.cloned();
            task
        };
        let night = &self.config.night;
        let own = with(None);
        if task.progress.slice_open {
            return Ok(task.clone());
        }
        if task.spec.agent.is_some() || night.fallback.is_empty() {
            return Ok(own);
        }
        let is_at_reserve = |task: &Task| {
            anyhow::Ok(keeps_reserve && self.allowance(task)?.quota_exhausted().is_some())
        };
        if !self.holds_over(&own).iter().any(|it| it.is_limit_of(&night.agent))
            && !is_at_reserve(&own)?
        {
            return Ok(own);
        }
        for other in night.fallback.iter().filter(|name| **name != night.agent) {
            let other = with(Some(other));
            if self.hold_over(&other).is_none() && !is_at_reserve(&other)? {
                return Ok(other);
            }
        }
        Ok(own)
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
        if let Some(after) = task.spec.after.as_ref().filter(|_| task.work().is_none()) {
            let earlier = queue::get(self.db, after)?;
            let obstacle = match earlier.pr().map(|pr| pr.state) {
                Some(PrState::Closed) => Some(Earlier::PrClosed),
                _ if earlier.has_failed() => Some(Earlier::EndedAs(earlier.status())),
                // While it is being pushed, there is no branch for this one's PR to target yet.
                _ => (!earlier.status().is_finished() || lease::is_held(self.paths, &earlier.id))
                    .then_some(Earlier::Unfinished),
            };
            if let Some(obstacle) = obstacle {
                return Ok(Some(Wait::After { id: earlier.id, earlier: obstacle }));
            }
        }
        Ok(self.allowance(task)?.dollars_exhausted().map(Wait::Allowance))
    }

    pub fn due_from(&self, task: &Task, from: Timestamp) -> Timestamp {
        task.spec.schedule.due_from(from, self.config.night.window, &self.config.zone())
    }

    /// The hold that parks `task` the longest.
    pub fn hold_over(&self, task: &Task) -> Option<&Hold> {
        self.holds_over(task).into_iter().max_by_key(|hold| hold.until)
    }

    fn holds_over(&self, task: &Task) -> Vec<&Hold> {
        let agent = task.agent(self.config);
        let model = || model_choice::choose(self.db, self.config, task, self.now).ok()??.model;
        let covers = |hold: &&Hold| match hold.scope {
            Scope::Quota { model: Some(_), .. } => {
                hold.scope.is_quota_of(agent, model().as_deref())
            }
            _ => hold.scope.covers(task, agent),
        };
        self.holds.iter().filter(covers).collect()
    }

    /// A hold that keeps even the check of `task` from running.
    pub fn fault_hold(&self, task: &Task) -> Option<&Hold> {
        self.holds.iter().find(|hold| !hold.is_about_quota() && hold.scope.covers(task, ""))
    }

    fn allowance(&self, task: &Task) -> Result<Allowance> {
        Allowance::read(self.db, self.config, task.agent(self.config), self.now)
    }
}

/// Whether the person or a slot has the task.
pub fn is_taken(paths: &Paths, task: &Task) -> bool {
    is_with_person(paths, task) || lease::is_held(paths, &task.id)
}

/// Whether `queue resume` has the task open.
pub fn is_with_person(paths: &Paths, task: &Task) -> bool {
    lock::is_held(&paths.takeover_lock(&task.id))
}
