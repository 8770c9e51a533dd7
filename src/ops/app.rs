//! The settings and the store, opened for one request.

use anyhow::Result;

use super::Caller;
use crate::config::{Config, Paths};
use crate::day::today::Today;
use crate::improve;
use crate::night::Runner;
use crate::night::report::next_step;
use crate::night::scheduler::keep_awake;
use crate::night::scheduler::timer_status::TimerStatus;
use crate::store::{self, Db, backup};
use crate::system::clock;
use crate::task::slices::{self, Slice};
use crate::task::{Task, queue};
use crate::text::{plain, tr};

pub struct App {
    pub paths: Paths,
    pub config: Config,
    pub db: Db,
}

impl App {
    pub fn open(caller: &dyn Caller) -> Result<Self> {
        let (paths, config) = settings(caller)?;
        if !paths.store().exists()
            && let Some(last) = backup::newest(&paths.store())
        {
            let name = last.path_once_kept();
            caller.note(&tr!(
                "warning: the store is gone, so a new one begins; `yonabe restore {}` goes back",
                "警告: ストアがないため新しく作ります。戻すには `yonabe restore {}` を実行します",
                name.file_name().unwrap_or_default().display()
            ));
        }
        Ok(Self { db: store::open(&paths.store())?, paths, config })
    }

    /// `None` if another runner is at work.
    pub(super) fn runner<'a>(&'a self, tell: &'a dyn Fn(&str)) -> Result<Option<Runner<'a>>> {
        Runner::start(&self.db, &self.config, &self.paths, tell, improve::work)
    }

    /// A task as it stands now, expired even if no tick has seen that yet. A unique prefix of
    /// its id will do.
    pub fn task(&self, id: &str) -> Result<Task> {
        let mut task = queue::named(&self.db, id)?;
        task.expire(clock::now());
        Ok(task)
    }

    pub fn status_reason(&self, task: &Task) -> Result<String> {
        next_step::of(task, &self.db, &self.config, &self.paths)
    }

    /// For when a task has just become pending: warns if no tick will come, and holds off sleep.
    pub(super) fn see_to_the_night(&self, caller: &dyn Caller) {
        if let Some(warning) = TimerStatus::read(&self.paths).warning() {
            caller.note(&tr!("warning: {warning}", "警告: {warning}"));
        }
        self.keep_awake(caller);
    }

    pub(super) fn keep_awake(&self, caller: &dyn Caller) {
        if let Err(error) = keep_awake::ensure(&self.db, &self.config, &self.paths) {
            let cause = plain::headline(&format!("{error:#}"), 200);
            caller.note(&tr!(
                "warning: the machine cannot be kept awake ({cause}); if it never sleeps, set \
                 night.keep_awake = false",
                "警告: スリープを防げません（{cause}）。スリープしないマシンなら \
                 night.keep_awake = false にしてください"
            ));
        }
    }

    pub fn today(&self) -> Result<Today> {
        Today::load(&self.db, &self.config, &self.paths, clock::now())
    }

    pub fn tasks(&self) -> Result<Vec<Task>> {
        let mut tasks = queue::all(&self.db)?;
        let now = clock::now();
        for task in &mut tasks {
            task.expire(now);
        }
        Ok(tasks)
    }

    /// Newest first.
    pub fn task_ids(&self) -> Result<Vec<String>> {
        queue::ids(&self.db)
    }

    pub fn slices(&self, task: &Task) -> Result<Vec<Slice>> {
        slices::of(&self.db, &task.id)
    }
}

pub fn settings(caller: &dyn Caller) -> Result<(Paths, Config)> {
    let paths = Paths::locate()?;
    let config = Config::load(&paths.config_file())?;
    caller.speak(config.language());
    Ok((paths, config))
}
