//! A fresh copy of a task's repository, whose one commit is the task's start.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{BUNDLE, SOURCES, Task};
use crate::agent::{self, Agent};
use crate::check::{Check, CheckResult, Checker, SetupFailed};
use crate::config::Config;
use crate::exec::Scope;
use crate::study::fault::CellFault;
use crate::system::files;
use crate::system::git::Git;
use crate::text::plain;
use crate::workspace::worktree;

pub const SETUP: &str = "environment/setup.sh";
pub const SOLUTION: &str = "solution/solve.sh";

pub struct WorkingCopy<'a> {
    pub task: &'a Task,
    pub config: &'a Config,
    /// It holds the copy, and whatever else belongs to one run.
    pub place: PathBuf,
    pub scope: Scope<'a>,
    /// Gets the output of every command.
    log: PathBuf,
}

impl<'a> WorkingCopy<'a> {
    /// `agent` is the one that will work in it, if any.
    pub fn at(
        place: &Path,
        task: &'a Task,
        config: &'a Config,
        agent: Option<&Agent>,
        log: &Path,
    ) -> Result<Self> {
        let included = task.includes()?.map(|includes| includes.variables()).unwrap_or_default();
        let mut scope = Scope::new(config, agent, &place.join("agent")).hiding(included);
        scope.environment.use_own_home(place.join("yonabe"), &config.night.pass_env);
        scope.environment.set("PWD", place.join("repo"));
        Ok(Self { task, config, place: place.into(), scope, log: log.into() })
    }

    pub fn cancelled_when(self, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Self { scope: self.scope.cancelled_when(is_cancelled), ..self }
    }

    pub fn folder(&self) -> PathBuf {
        self.place.join("repo")
    }

    /// Makes it anew, with `replaced` as a file's name and text, and runs the task's setup.
    pub fn create(&self, replaced: Option<(&str, &str)>) -> Result<()> {
        let folder = self.folder();
        let bundle = self.task.folder.join(BUNDLE);
        files::remove(&self.place)?;
        files::create_private_dir(&self.place)?;
        if bundle.exists() {
            Git::at(&self.place).run(&[
                "clone",
                "-q",
                "-b",
                "main",
                &bundle.to_string_lossy(),
                "repo",
            ])?;
        } else {
            files::copy_tree(&self.task.folder.join(SOURCES), &folder)?;
        }
        // The repository's skills would reach every arm, an old version of the one under study too.
        for path in agent::layouts(|layout| layout.skill_folders).chain([".git"]) {
            if files::resolve(folder.join(path).parent().unwrap_or(&folder))
                .starts_with(files::resolve(&folder))
            {
                files::remove(&folder.join(path))?;
            }
        }
        if let Some((name, text)) = replaced {
            files::write_atomically(&folder.join(name), text)?;
        }
        let git = Git::at(&folder);
        git.run(&["init", "-q", "-b", "main", "--template="])?;
        for (key, value) in [
            ("user.name", "yonabe"),
            ("user.email", "yonabe@localhost"),
            ("commit.gpgSign", "false"),
        ] {
            git.run(&["config", key, value])?;
        }
        git.run(&["add", "--all", "--force"])?;
        git.run(&["commit", "-q", "--allow-empty", "-m", "Start"])?;
        git.run(&["update-ref", "refs/start", "HEAD"])?;
        files::write_atomically(
            &folder.join(".git/info/exclude"),
            worktree::placeholder_excludes(),
        )?;
        self.task.includes()?.map(|includes| includes.copy_into(&folder)).transpose()?;
        if self.task.folder.join(SETUP).exists() {
            self.must_pass(SETUP)?;
        }
        Ok(())
    }

    pub fn apply_solution(&self) -> Result<()> {
        self.must_pass(SOLUTION)
    }

    /// Goes back to the start, and keeps what is ignored, such as a build's cache.
    pub fn rewind(&self) -> Result<()> {
        let git = Git::at(&self.folder());
        git.run(&["reset", "-q", "--hard", "refs/start"])?;
        git.run(&["clean", "-fdq"]).map(drop)
    }

    /// All that differs from the start.
    pub fn changes(&self) -> Result<String> {
        let git = Git::pinned(&self.folder(), &self.folder().join(".git"));
        git.run(&["add", "--all", "--intent-to-add"])?;
        git.run(&["diff", "--no-ext-diff", "--no-textconv", "--no-color", "refs/start"])
    }

    /// Runs one of the task's scripts as a check, after `assignments` for its environment.
    pub fn check(&self, assignments: &[String], script: &str, junit: &Path) -> Result<CheckResult> {
        let command = self.command(assignments, script)?;
        self.checker(&self.folder()).check(&Check { command: &command, junit })
    }

    fn checker<'c>(&'c self, folder: &'c Path) -> Checker<'c> {
        Checker { scope: &self.scope, folder, log: &self.log, limits: &self.config.night }
    }

    fn command(&self, assignments: &[String], script: &str) -> Result<String> {
        let path = self.task.folder.join(script);
        let first_line = files::read_text(&path)?.unwrap_or_default();
        let shell = if first_line.lines().next().is_some_and(|line| line.ends_with("bash")) {
            "bash"
        } else {
            "sh"
        };
        let path = path.to_string_lossy();
        let words =
            ["env"].into_iter().chain(assignments.iter().map(String::as_str)).chain([shell, &path]);
        Ok(shell_words::join(words))
    }

    fn must_pass(&self, script: &str) -> Result<()> {
        let Err(error) = self.checker(&self.folder()).set_up(&self.command(&[], script)?) else {
            return Ok(());
        };
        let SetupFailed(run) = error.downcast()?;
        let output = plain::tail(&run.output, 300).into();
        bail!(CellFault::ScriptFailed { script: script.into(), output })
    }
}
