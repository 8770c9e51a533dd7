//! All that a tick does for PRs and issues, between its slices.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;

use super::context::Context;
use super::pull_requests::sync::{self, Reading};
use super::pull_requests::{cleanup, notice, repair, reprove};
use super::slots::lease;
use super::{issues, learning};
use crate::system::{clock, signals};
use crate::task::recurring::{self, Turn};
use crate::task::upkeep::Source;
use crate::task::{Task, queue};
use crate::text::tr;

/// A tick can last all night, and keeps the timer's own from running.
const READ_EVERY_SECONDS: f64 = 600.0;

pub struct Upkeep<'a> {
    night: Context<'a>,
    by_timer: bool,
    read_at: Option<Timestamp>,
    /// The tasks, and the commits, that this tick has tried. What fails is left to the next.
    tried: BTreeSet<(String, String)>,
    /// Those whose pushed commits are being taken in. Their base may have moved besides.
    pushed_to: BTreeSet<String>,
}

impl<'a> Upkeep<'a> {
    pub fn new(night: Context<'a>, by_timer: bool) -> Self {
        Self { night, by_timer, read_at: None, tried: BTreeSet::new(), pushed_to: BTreeSet::new() }
    }

    /// Reads the forges, unless that was done a moment ago, and queues what has come due.
    pub fn refresh(&mut self) -> Result<()> {
        let night = self.night;
        let now = clock::now();
        if self.read_at.is_none_or(|at| clock::seconds_between(at, now) > READ_EVERY_SECONDS) {
            self.read_at = Some(now);
            self.read_all()?;
        }
        for turn in recurring::take_turns(night.db, now)? {
            match turn {
                Turn::Queued(task) => {
                    night.say(&task, &tr!("queued, as it recurs", "定期タスクとして登録しました"))
                }
                Turn::StillOpen(task) => night.say(
                    &task,
                    &tr!(
                        "it is still open, so it does not recur this time",
                        "まだ完了していないため、今回の定期登録は見送ります"
                    ),
                ),
            }
        }
        Ok(())
    }

    fn read_all(&self) -> Result<()> {
        let night = self.night;
        // Before the PRs: a merge closes its issue too, and must cancel nothing.
        let closed = issues::closed(night, queue::active(night.db)?);
        let read = self.read(Reading::Tick)?;
        issues::cancel(night, &closed, &read.states)?;
        issues::queue_labelled(night);
        for task in queue::active(night.db)?.iter().take_while(|_| !signals::stop_requested()) {
            if !lease::is_held(night.paths, &task.id)
                && let Err(error) = settle(night, task)
            {
                night.say_error(task, &error);
            }
        }
        cleanup::of_idle_worktrees(night);
        Ok(())
    }

    /// It may have been cancelled meanwhile, or pushed, so that the PRs after it lack commits.
    pub fn after_work_on(&mut self, id: &str) -> Result<()> {
        let Context { db, config, .. } = self.night;
        let task = queue::get(db, id)?;
        notice::if_owed(db, config, &task)
            .unwrap_or_else(|error| self.night.say_error(&task, &error));
        let is_waiting =
            |task: &Task| Ok(task.spec.after.as_deref() == Some(id) && task.has_open_pr());
        if self.pushed_to.remove(id) || queue::any_active(db, is_waiting)? {
            self.read(Reading::Brief)?;
        }
        Ok(())
    }

    /// A task whose PR is to get a parent's commits.
    pub fn next_to_carry(&mut self, is_free: impl Fn(&str) -> bool) -> Result<Option<String>> {
        let is_urgent =
            |task: &Task| task.upkeep().is_some_and(|it| it.must_carry()) && !is_pushed_to(task);
        self.next(|task| is_urgent(task) && is_free(&task.id))
    }

    /// A task whose PR is to be proven on its newer base.
    pub fn next_to_reprove(&mut self, is_free: impl Fn(&str) -> bool) -> Result<Option<String>> {
        let is_time = self.may_run_checks();
        self.next(|task| is_time && is_free(&task.id))
    }

    /// By day a base moves often, and the machine is the person's.
    pub fn may_run_checks(&self) -> bool {
        let config = self.night.config;
        let now = clock::now();
        !self.by_timer || config.night.window.open_from(now, &config.zone()) == now
    }

    /// Reopens one task for a repair, if any is due.
    pub fn begin_a_repair(&mut self, is_free: impl Fn(&str) -> bool) -> Result<()> {
        if !self.night.config.night.repair_prs {
            return Ok(());
        }
        for task in queue::active(self.night.db)? {
            let key = (task.id.clone(), String::new());
            if self.tried.contains(&key) || !is_free(&task.id) {
                continue;
            }
            match repair::begin_if_due(self.night, &task) {
                Ok(false) => {}
                Ok(true) => break,
                Err(error) => {
                    self.tried.insert(key);
                    self.night.say_error(&task, &error);
                }
            }
        }
        Ok(())
    }

    fn next(&mut self, is_meant: impl Fn(&Task) -> bool) -> Result<Option<String>> {
        let mut tasks = queue::active(self.night.db)?.into_iter();
        let found = tasks.find(|task| {
            let due = reprove::due(self.night, task).filter(|_| is_meant(task));
            due.is_some_and(|it| self.tried.insert((task.id.clone(), it.head.clone() + &it.commit)))
        });
        self.pushed_to.extend(found.iter().filter(|it| is_pushed_to(it)).map(|it| it.id.clone()));
        Ok(found.map(|task| task.id))
    }

    fn read(&self, reading: Reading) -> Result<sync::Read> {
        let read = sync::open_prs(self.night, reading)?;
        // One cause is told once, however many PRs it hits.
        let mut told = BTreeSet::new();
        for (id, error) in read.errors.iter().filter(|(_, error)| told.insert(&error.en)) {
            (self.night.tell)(&format!("{id}: {error}"));
        }
        Ok(read)
    }
}

fn is_pushed_to(task: &Task) -> bool {
    task.upkeep().and_then(|it| it.incoming.as_ref()).is_some_and(|it| it.source == Source::Pushed)
}

/// Sees to what a task's ending has left to do.
fn settle(night: Context, task: &Task) -> Result<()> {
    repair::undo_if_failed(night, task)?;
    let mut task = queue::get(night.db, &task.id)?;
    if task.owes_memory_its_pr() {
        task = learning::learn_from_pr(night, &task)?;
    }
    if let Some(branch) = task.branch().filter(|_| task.needs_cleanup()) {
        cleanup::run(night, &task, branch)?;
    }
    notice::if_owed(night.db, night.config, &task)
}
