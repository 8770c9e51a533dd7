//! What every command of one slice runs with: its folder, environment and redactor.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::{folder, model_choice, prove};
use crate::agent::Fault;
use crate::night::scheduler::heartbeat;
use crate::night::{Runner, SliceDir};
use crate::quota::ledger;
use crate::store;
use crate::system::git::Git;
use crate::system::{clock, files, signals};
use crate::task::slices::{self, Slice};
use crate::task::{Status, Task, queue};
use crate::text::redact::{self, Redactor};
use crate::text::tr;
use crate::workspace::shell::Shell;
use crate::workspace::{Environment, Includes, Worktree};

pub struct Bench<'a> {
    pub runner: &'a Runner<'a>,
    pub dir: SliceDir,
    pub includes: Includes,
    pub redactor: Redactor,
    pub environment: Environment,
    task_id: String,
    /// Another status than this means that the person has stepped in.
    status: Status,
    looked_at_store: Cell<Instant>,
    last_beat: Cell<Timestamp>,
}

impl<'a> Bench<'a> {
    pub fn new(runner: &'a Runner<'a>, task: &Task, number: u32) -> Result<Self> {
        let night = &runner.config.night;
        let dir = SliceDir::of(runner.paths, &task.id, number);
        files::create_private_dir(dir.path())?;
        let includes = Includes::of(&task.repo)?;
        let redactor =
            Redactor::knowing(includes.variables().into_iter().chain(redact::variables()));
        let agent = model_choice::agent_of(task, runner.config);
        let api_keys =
            agent.map(|agent| agent.withheld_keys(night.use_api_key)).unwrap_or_default();
        let mut environment = Environment::withholding(api_keys, &night.pass_env, dir.path());
        environment.set(folder::VARIABLE, dir.path());
        environment.set("YONABE_TASK_ID", &task.id);
        Ok(Self {
            runner,
            dir,
            includes,
            redactor,
            environment,
            task_id: task.id.clone(),
            status: task.status,
            looked_at_store: Instant::now().into(),
            last_beat: clock::now().into(),
        })
    }

    /// Copies the included files and runs setup, if that has not been done. Returns its failure.
    pub fn set_up(&self, task: &Task, worktree: &Worktree) -> Result<Option<Fault>> {
        self.includes.copy_into(worktree.folder())?;
        let setup = task.spec.setup.as_ref().filter(|setup| !worktree.is_set_up_with(setup));
        if let Some(setup) = setup {
            self.runner.say(task, &tr!("running setup", "セットアップを実行します"));
            let minutes = self.runner.config.night.setup_minutes;
            let run = self.shell(|shell| {
                shell.run(setup, worktree.folder(), minutes, &self.dir.setup_log())
            })?;
            if !run.passed() {
                return Ok(Some(prove::setup_fault(&run)));
            }
        }
        worktree.finish_preparing()?;
        setup.map(|setup| worktree.mark_set_up_with(setup)).transpose()?;
        Ok(None)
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
        if clock::seconds_between(self.last_beat.get(), clock::now()) > 60.0 {
            self.last_beat.set(clock::now());
            heartbeat::beat(self.runner.paths, heartbeat::started_by_timer());
        }
        if self.looked_at_store.get().elapsed() > Duration::from_millis(500) {
            if queue::get(self.runner.db, &self.task_id)
                .is_ok_and(|task| task.status != self.status)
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
