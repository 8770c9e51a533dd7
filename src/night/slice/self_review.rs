//! The slice of the weekly self-review. Its work is done a layer up, and it is saved and landed
//! here like any other.

use std::path::Path;

use anyhow::Result;

use super::branch::Entered;
use super::context::SliceContext;
use super::model_choice::Choice;
use crate::agent::Agent;
use crate::config::{Config, Paths};
use crate::exec::Scope;
use crate::night::context::Context;
use crate::quota::ledger::Budget;
use crate::store::Db;
use crate::task::Task;
use crate::task::slices::{AgentRun, Slice};

pub type Worker = fn(&Job) -> Result<AgentRun>;

pub struct Job<'a> {
    pub db: &'a Db,
    pub config: &'a Config,
    pub paths: &'a Paths,
    pub task: &'a Task,
    /// The commit that its branch starts from.
    pub base: &'a str,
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
    Entered { branch, worktree }: &Entered,
    worker: Worker,
) -> Result<AgentRun> {
    let Context { db, config, paths, .. } = context.night;
    context.note_start(task, branch, slice)?;
    let job = Job {
        db,
        config,
        paths,
        task,
        base: &branch.base,
        worktree: worktree.folder(),
        agent: &choice.agent,
        model: choice.model.as_deref(),
        scope: &context.scope,
        budget: context.budget(task, &choice.agent, config.night.max_reading_usd),
        log: &context.dir.review_log(),
        tell: &|line| context.night.say(task, line),
    };
    config.language().scope(|| worker(&job))
}
