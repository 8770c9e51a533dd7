//! The slice of the weekly self-review. Its work is done a layer up, and it is saved and landed
//! here like any other.

use std::path::Path;

use anyhow::Result;

use super::context::SliceContext;
use super::model_choice::Choice;
use crate::agent::Agent;
use crate::config::{Config, Paths};
use crate::exec::Scope;
use crate::quota::ledger::Budget;
use crate::store::Db;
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
    pub scope: &'a Scope<'a>,
    pub budget: Option<Budget<'a>>,
    pub log: &'a Path,
    pub tell: &'a dyn Fn(&str),
}

pub fn run(
    context: &SliceContext,
    task: &Task,
    slice: &mut Slice,
    choice: &Choice,
    worktree: &Worktree,
) -> Result<AgentRun> {
    let crate::night::Runner { db, config, paths, self_review, .. } = *context.runner;
    context.note_start(task, slice)?;
    let job = Job {
        db,
        config,
        paths,
        task,
        worktree: worktree.folder(),
        agent: &choice.agent,
        model: choice.model.as_deref(),
        scope: &context.scope,
        budget: context.budget(task, &choice.agent, config.night.max_reading_usd),
        log: &context.dir.review_log(),
        tell: &|line| context.runner.say(task, line),
    };
    config.language().scope(|| self_review(&job))
}
