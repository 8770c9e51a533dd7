//! The slice of the weekly self-review. Its work is done a layer up, and it is saved and landed here
//! like any other.

use std::path::Path;

use anyhow::Result;

use super::context::Bench;
use super::model_choice::Choice;
use crate::agent::Agent;
use crate::config::{Config, Paths};
use crate::night::scheduler::allowance::Allowance;
use crate::quota::cost;
use crate::store::Db;
use crate::system::clock;
use crate::task::Task;
use crate::task::slices::{AgentRun, Slice};
use crate::workspace::Worktree;

pub type Worker = fn(&Job) -> Result<AgentRun>;

pub struct Job<'a> {
    pub db: &'a Db,
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub task: &'a Task,
    pub worktree: &'a Path,
    pub agent: &'a Agent,
    pub model: Option<&'a str>,
    /// Reserved already, and settled to the cost of the run that is returned.
    pub budget_usd: f64,
    pub tell: &'a dyn Fn(&str),
}

impl Bench<'_> {
    pub fn review_the_week(
        &self,
        task: &Task,
        slice: &mut Slice,
        choice: &Choice,
        worktree: &Worktree,
    ) -> Result<AgentRun> {
        let crate::night::Runner { db, config, paths, self_review, .. } = *self.runner;
        let tonight = Allowance::read(db, config, task.agent(config), clock::now())?;
        let budget_usd = cost::as_cap(config.night.max_reading_usd.min(tonight.left_usd));
        self.note_start(task, slice, Some(budget_usd))?;
        let agent = &choice.agent;
        let model = choice.model.as_deref();
        let tell = &|line: &str| self.runner.say(task, line);
        let job = Job {
            db,
            config,
            paths,
            task,
            worktree: worktree.folder(),
            agent,
            model,
            budget_usd,
            tell,
        };
        config.language().scope(|| self_review(&job))
    }
}
