//! What every command of one slice runs with: its folder, environment and redactor.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use super::{Runner, SliceDir, slice_dir};
use crate::quota::ledger;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, files, signals};
use crate::task::slices::{self, Slice};
use crate::task::{Status, Task, queue};
use crate::text::redact::Redactor;
use crate::workspace::shell::Shell;
use crate::workspace::{Environment, Includes};

pub(super) struct Bench<'a> {
    pub runner: &'a Runner<'a>,
    pub dir: SliceDir,
    pub includes: Includes,
    pub redactor: Redactor,
    pub environment: Environment,
    task_id: String,
    looked_at_store: Cell<Instant>,
}

impl<'a> Bench<'a> {
    pub fn new(runner: &'a Runner<'a>, task: &Task, number: u32) -> Result<Self> {
        let (night, dir) = (&runner.config.night, SliceDir::of(runner.paths, &task.id, number));
        files::create_private_dir(dir.path())?;
        let includes = Includes::of(&task.repo)?;
        let ours = std::env::vars_os().filter_map(|(name, value)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        });
        let redactor = Redactor::knowing(includes.variables().into_iter().chain(ours));
        let api_keys: &[&str] =
            if night.use_api_key { &[] } else { &crate::agent::API_KEY_VARIABLES };
        let mut environment = Environment::withholding(api_keys, &night.pass_env, dir.path());
        environment.set(slice_dir::VARIABLE, dir.path());
        environment.set("YONABE_TASK_ID", &task.id);
        Ok(Self {
            runner,
            dir,
            includes,
            redactor,
            environment,
            task_id: task.id.clone(),
            looked_at_store: Instant::now().into(),
        })
    }

    pub fn shell<T>(&self, with: impl FnOnce(&Shell) -> T) -> T {
        with(&Shell {
            environment: &self.environment,
            redactor: &self.redactor,
            abandon: &|| self.must_stop(),
        })
    }

    /// Whether the runner was told to stop, or the task is no longer ours to run.
    pub fn must_stop(&self) -> bool {
        if self.looked_at_store.get().elapsed() > Duration::from_millis(500) {
            if queue::get(self.runner.db, &self.task_id)
                .is_ok_and(|task| task.status != Status::Running)
            {
                return true;
            }
            self.looked_at_store.set(Instant::now());
        }
        signals::stop_requested()
    }

    /// Notes where the agent starts from, and reserves its budget.
    pub fn note_start(
        &self,
        task: &Task,
        slice: &mut Slice,
        budget_usd: Option<f64>,
    ) -> Result<()> {
        let work = task.progress.work.as_ref().context("the task has no branch")?;
        slice.from_commit = Some(work.head.clone());
        slice.default_tip = Git::at(&task.repo).branch_tip(&work.default_branch)?;
        let db = self.runner.db;
        store::atomically(db, || {
            budget_usd
                .map(|usd| ledger::reserve(db, &task.id, slice.number, usd, clock::now()))
                .transpose()?;
            slices::save(db, &task.id, slice)
        })
    }
}
