//! What every part of a night works with.

use anyhow::Result;

use super::scheduler::readiness::Situation;
use crate::config::{Config, Paths};
use crate::quota::allowance::Allowance;
use crate::store::Db;
use crate::system::clock;
use crate::task::Task;
use crate::text::redact;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub db: &'a Db,
    pub config: &'a Config,
    pub paths: &'a Paths,
    /// Gets a line for each step, for whoever is watching.
    pub tell: &'a dyn Fn(&str),
    /// Whether a tick, and not the person, has asked for the work. Only then is the reserve kept.
    pub is_scheduled: bool,
    /// From 1, if there are several.
    pub slot: Option<u32>,
}

impl<'a> Context<'a> {
    /// For work that the person has asked for.
    pub fn new(db: &'a Db, config: &'a Config, paths: &'a Paths, tell: &'a dyn Fn(&str)) -> Self {
        Self { db, config, paths, tell, is_scheduled: false, slot: None }
    }

    pub fn say(&self, task: &Task, what: &str) {
        (self.tell)(&format!("{}: {what}", task.id));
    }

    pub fn say_error(&self, task: &Task, error: &anyhow::Error) {
        self.say(task, &redact::redact(&format!("{error:#}")));
    }

    pub fn situation(&self) -> Result<Situation<'a>> {
        Situation::read(self.db, self.config, self.paths, clock::now())
    }

    pub fn allowance(&self, task: &Task) -> Result<Allowance> {
        Allowance::read(self.db, self.config, task.agent(self.config), clock::now())
    }

    /// Runs `write` in the person's language, also under `--json`.
    pub fn for_the_person<T>(&self, write: impl FnOnce() -> T) -> T {
        self.config.language().scope(write)
    }
}
