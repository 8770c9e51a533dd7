//! One tick: it fills the slots with jobs until none is left.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::context::Context;
use super::scheduler::pick;
use super::slots::{Job, Slots};
use super::upkeep::Upkeep;
use super::{collisions, issues};
use crate::store::backup;
use crate::system::signals;
use crate::task::{Status, queue};

pub struct Tick<'a> {
    night: Context<'a>,
    slots: Slots<'a>,
    upkeep: Upkeep<'a>,
    slices_left: usize,
    /// The tasks that have had a job. What that leaves unfinished is the next tick's.
    tried: BTreeSet<String>,
    touched: Vec<String>,
    trials: BTreeMap<String, usize>,
}

impl<'a> Tick<'a> {
    pub fn new(night: Context<'a>, slots: Slots<'a>, max_slices: usize, by_timer: bool) -> Self {
        let upkeep = Upkeep::new(night, by_timer);
        Self {
            night,
            slots,
            upkeep,
            slices_left: max_slices,
            tried: BTreeSet::new(),
            touched: vec![],
            trials: BTreeMap::new(),
        }
    }

    /// Returns the ids of the tasks that it worked on.
    pub fn run(mut self) -> Result<Vec<String>> {
        let filled = self.fill_slots();
        // Also after an error, the slices that are running get their time.
        while !self.slots.is_idle() {
            self.slots.wait()?;
            self.slots.take_ended()?;
        }
        filled.and_then(|()| self.slots.ensure_none_failed()).map(|()| self.touched)
    }

    fn fill_slots(&mut self) -> Result<()> {
        loop {
            self.note_ended()?;
            let goes_on = self.slices_left > 0 && !signals::stop_requested();
            match goes_on.then(|| self.next_job()).transpose()?.flatten() {
                Some((job, id)) => {
                    self.tried.insert(id.clone());
                    self.slots.start(job, id)?;
                }
                None if !self.slots.is_idle() => self.slots.wait()?,
                None if goes_on && self.try_branches_together()? => {}
                None => return Ok(()),
            }
        }
    }

    fn note_ended(&mut self) -> Result<()> {
        for ended in self.slots.take_ended()? {
            if ended.was_killed {
                self.tried.remove(&ended.task);
            }
            self.upkeep.after_work_on(&ended.task)?;
            if !self.touched.contains(&ended.task) {
                self.touched.push(ended.task);
            }
        }
        Ok(())
    }

    fn next_job(&mut self) -> Result<Option<(Job, String)>> {
        let Self { night, slots, upkeep, tried, .. } = self;
        let is_free = |id: &str| slots.can_take(id);
        let has_a_slot = slots.has_a_free_one();
        let leftover = || {
            let mut left = leftovers(*night)?.into_iter().filter(|_| has_a_slot);
            anyhow::Ok(left.find(|id| is_free(id) && !tried.contains(id)))
        };
        if let Some(id) = leftover()? {
            return Ok(Some((Job::Finish, id)));
        }
        upkeep.refresh()?;
        // Reading the PRs can leave one to be rewritten.
        if let Some(id) = leftover()? {
            return Ok(Some((Job::Finish, id)));
        }
        if !has_a_slot {
            return Ok(None);
        }
        if let Some(id) = upkeep.next_to_carry(is_free)? {
            return Ok(Some((Job::Reprove, id)));
        }
        upkeep.begin_a_repair(is_free)?;
        let Some(task) = pick::next_due(*night, is_free)? else {
            return Ok(upkeep.next_to_reprove(is_free)?.map(|id| (Job::Reprove, id)));
        };
        // Its issue may have been closed since the tick began.
        let closed =
            issues::closed(*night, Vec::from_iter(task.pr().is_none().then(|| task.clone())));
        if !closed.is_empty() {
            issues::cancel(*night, &closed, &BTreeSet::new())?;
            return self.next_job();
        }
        if !self.touched.is_empty() {
            // A night is long. The tick tells of a failure at its end.
            let _ = backup::after_changes(night.db);
        }
        self.slices_left -= 1;
        Ok(Some((Job::Slice, task.id)))
    }

    /// Whether there was something to try.
    fn try_branches_together(&mut self) -> Result<bool> {
        let is_time = self.upkeep.may_run_checks() || !self.touched.is_empty();
        Ok(is_time && collisions::try_next(self.night, &mut self.trials)?)
    }
}

/// The tasks with a slice that has no outcome, or a landing that is owed.
pub fn leftovers(night: Context) -> Result<Vec<String>> {
    let mut ids = vec![];
    for task in queue::active(night.db)? {
        let is_left = match task.progress.slice_open {
            true => {
                task.status() != Status::Pending || night.situation()?.fault_hold(&task).is_none()
            }
            false => task.owes_landing(),
        };
        ids.extend(is_left.then_some(task.id));
    }
    Ok(ids)
}
