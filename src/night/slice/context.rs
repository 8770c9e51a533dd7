//! What every command of one slice runs with: its folder, its scope and the person's private files.

use std::cell::Cell;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::branch::Entered;
use super::folder::SliceDir;
use crate::agent::{Agent, Confinement};
use crate::check::{Checker, SetupFailed, Turns};
use crate::exec::{Policy, Scope};
use crate::night::context::Context;
use crate::night::scheduler::heartbeat;
use crate::quota::ledger::{Account, Budget, Limit};
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::slices::{self, Slice};
use crate::task::{Branch, Task, queue};
use crate::text::tr;
use crate::workspace::Includes;

const STORE_POLL: Duration = Duration::from_millis(500);
const HEARTBEAT_SECONDS: f64 = 60.0;

pub struct SliceContext<'a> {
    pub night: Context<'a>,
    pub dir: SliceDir,
    pub includes: Includes,
    /// For an agent that only reads. It is cancelled when the person steps in.
    pub scope: Scope<'a>,
    task_id: String,
    number: u32,
}

impl<'a> SliceContext<'a> {
    pub fn new(night: Context<'a>, task: &Task, number: u32) -> Result<Self> {
        Self::for_agent(night, task, number, task.agent(night.config))
    }

    pub fn for_agent(night: Context<'a>, task: &Task, number: u32, agent: &str) -> Result<Self> {
        let dir = SliceDir::of(night.paths, &task.id, number);
        files::create_private_dir(dir.path())?;
        let includes = Includes::of(&task.checkout())?;
        let agent = night.config.agent(agent);
        let mut scope = Scope::new(night.config, agent.as_ref(), dir.path())
            .hiding(includes.secrets())
            .cancelled_when(status_has_changed(night, task));
        if agent.is_some_and(|agent| agent.settings.confined.is_some()) {
            scope.agent_policy =
                Some(Policy::new(night.config, night.paths, Some(&task.repo), dir.path()));
        }
        Ok(Self { night, dir, includes, scope, task_id: task.id.clone(), number })
    }

    /// Copies the included files and runs setup, if that has not been done.
    pub fn set_up(
        &self,
        scope: &Scope,
        task: &Task,
        entered: &Entered,
    ) -> Result<Result<(), SetupFailed>> {
        let worktree = &entered.worktree;
        worktree.fill_submodules(&self.includes)?;
        self.includes.copy_into(worktree.folder())?;
        let setup = task.spec.setup.as_ref().filter(|setup| !worktree.is_set_up_with(setup));
        if let Some(setup) = setup {
            self.night.say(task, &tr!("running setup", "セットアップを実行します"));
            let _turn = Turns::of(self.night.config, self.night.paths, &task.repo).take(scope)?;
            let checker = Checker {
                scope,
                folder: worktree.folder(),
                log: &self.dir.setup_log(),
                limits: &self.night.config.night,
            };
            // A confined agent can use only the project's caches. They may lack what setup needs.
            let for_the_agent = scope.agent_policy.as_ref().filter(|_| {
                scope.check_policy.is_none() && scope.confinement() == Ok(Confinement::On)
            });
            let filled = for_the_agent.map(|policy| {
                policy.caches.seed();
                checker.set_up_with(setup, policy.cache_variables())
            });
            if let Err(error) =
                filled.filter(Result::is_ok).unwrap_or_else(|| checker.set_up(setup))
            {
                return error.downcast().map(Err);
            }
        }
        entered.finish_preparing()?;
        setup.map(|setup| worktree.mark_set_up_with(setup)).transpose()?;
        Ok(Ok(()))
    }

    /// Up to `most_usd`, within the task's cap and the night's.
    pub fn budget(&self, task: &Task, agent: &Agent, most_usd: f64) -> Option<Budget<'_>> {
        let config = self.night.config;
        let task_cap = Limit::Task {
            after_slice: task.progress.reopened_after_slice,
            usd: config.night.max_task_usd,
        };
        agent.is_capped().then(|| Budget {
            account: Account::Slice { task: &self.task_id, number: self.number },
            most_usd,
            least_usd: 0.0,
            limits: vec![task_cap, Limit::night(config, clock::now())],
        })
    }

    /// Notes where the agent starts from.
    pub fn note_start(&self, task: &Task, branch: &Branch, slice: &mut Slice) -> Result<()> {
        slice.from_commit = Some(branch.head.clone());
        slice.default_tip = Git::at(&task.repo).branch_tip(&branch.default_branch)?;
        slices::save(self.night.db, &task.id, slice)
    }
}

/// Whether the task is no longer ours to run. Being asked is also the runner's sign of life.
fn status_has_changed<'a>(night: Context<'a>, task: &Task) -> impl Fn() -> bool + use<'a> {
    let id = task.id.clone();
    let status = task.status();
    let looked_at = Cell::new(Instant::now());
    let last_beat = Cell::new(clock::now());
    move || {
        if clock::seconds_between(last_beat.get(), clock::now()) > HEARTBEAT_SECONDS {
            last_beat.set(clock::now());
            heartbeat::beat(night.paths, heartbeat::started_by_timer());
        }
        if looked_at.get().elapsed() > STORE_POLL {
            if queue::get(night.db, &id).is_ok_and(|task| task.status() != status) {
                return true;
            }
            looked_at.set(Instant::now());
        }
        false
    }
}
