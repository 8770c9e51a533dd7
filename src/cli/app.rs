//! The settings and the store, opened for one command.

use anyhow::Result;
use serde_json::Value;

use super::Ui;
use crate::config::{Config, Paths};
use crate::day::today::Today;
use crate::night::Runner;
use crate::store::{self, Db};
use crate::system::clock;
use crate::task::{Task, queue, slices, view};

pub struct App {
    pub paths: Paths,
    pub config: Config,
    pub db: Db,
}

impl App {
    pub fn open(ui: &Ui) -> Result<Self> {
        let (paths, config) = settings(ui)?;
        Ok(Self { db: store::open(&paths.store())?, paths, config })
    }

    /// `None` if another runner is at work.
    pub fn runner<'a>(&'a self, tell: &'a dyn Fn(&str)) -> Result<Option<Runner<'a>>> {
        Runner::start(&self.db, &self.config, &self.paths, tell)
    }

    /// A task as it stands now, expired even if no tick has seen that yet.
    pub fn task(&self, id: &str) -> Result<Task> {
        let mut task = queue::get(&self.db, id)?;
        task.expire(clock::now());
        Ok(task)
    }

    pub fn today(&self) -> Result<Today> {
        Today::load(&self.db, &self.config, &self.paths, clock::now())
    }

    pub fn tasks(&self) -> Result<Vec<Task>> {
        let (mut tasks, now) = (queue::all(&self.db)?, clock::now());
        for task in &mut tasks {
            task.expire(now);
        }
        Ok(tasks)
    }

    pub fn task_json(&self, task: &Task) -> Result<Value> {
        Ok(view::with_results(task, &slices::of(&self.db, &task.id)?))
    }

    pub fn tasks_json(&self, tasks: &[Task]) -> Result<Value> {
        tasks.iter().map(|task| self.task_json(task)).collect()
    }
}

pub fn settings(ui: &Ui) -> Result<(Paths, Config)> {
    let paths = Paths::locate()?;
    let config = Config::load(&paths.config_file())?;
    ui.speak(config.language());
    Ok((paths, config))
}
