//! A fresh copy of a task's repository, whose one commit is the task's start.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::{BUNDLE, SOURCES, Task};
use crate::agent::SKILL_FOLDERS;
use crate::agent::claude::sandbox::PLACEHOLDERS;
use crate::config::Config;
use crate::system::git::Git;
use crate::system::job::ShellRun;
use crate::system::{files, signals};
use crate::text::redact::{self, Redactor};
use crate::text::{plain, tr};
use crate::workspace::Environment;
use crate::workspace::shell::Shell;

pub const SETUP: &str = "environment/setup.sh";
pub const SOLUTION: &str = "solution/solve.sh";

pub struct WorkingCopy<'a> {
    pub task: &'a Task,
    pub config: &'a Config,
    /// It holds the copy, and whatever else belongs to one run.
    pub place: PathBuf,
    pub environment: Environment,
    pub redactor: Redactor,
    /// Gets the output of every command.
    log: PathBuf,
}

impl<'a> WorkingCopy<'a> {
    /// `withheld` are variables that nothing in the copy gets, besides credentials for git.
    pub fn at(
        place: &Path,
        task: &'a Task,
        config: &'a Config,
        withheld: &[&str],
        log: &Path,
    ) -> Result<Self> {
        let ours: Vec<String> = redact::variables().map(|(name, _)| name).collect();
        let ours = ours
            .iter()
            .map(String::as_str)
            .filter(|name| name.starts_with("YONABE_") || *name == "OLDPWD");
        let withheld: Vec<&str> =
            ours.filter(|name| *name != "YONABE_RUNNER").chain(withheld.iter().copied()).collect();
        let mut environment = Environment::withholding(&withheld, &config.night.pass_env, place);
        // A hook or a command of ours in there finds none of the person's data, and teaches it nothing.
        environment.set("YONABE_HOME", place.join("yonabe"));
        environment.set("PWD", place.join("repo"));
        let included = task.includes()?.map(|includes| includes.variables()).unwrap_or_default();
        let redactor = Redactor::knowing(included.into_iter().chain(redact::variables()));
        Ok(Self { task, config, place: place.into(), environment, redactor, log: log.into() })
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
        for path in SKILL_FOLDERS.into_iter().chain([".git"]) {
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
        let placeholders: String =
            PLACEHOLDERS.iter().map(|path| format!("/{path}\n!/{path}/\n")).collect();
        files::write_atomically(&folder.join(".git/info/exclude"), placeholders)?;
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

    /// Runs one of the task's scripts, after `assignments` for its environment.
    pub fn run(&self, assignments: &[String], script: &str, minutes: f64) -> Result<ShellRun> {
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
        let shell = Shell {
            environment: &self.environment,
            redactor: &self.redactor,
            abandon: &signals::stop_requested,
        };
        shell.run(&shell_words::join(words), &self.folder(), minutes, &self.log)
    }

    fn must_pass(&self, script: &str) -> Result<()> {
        let run = self.run(&[], script, self.config.night.setup_minutes)?;
        if !run.passed() {
            bail!(tr!(
                "{script} failed: {}",
                "{script} が失敗しました: {}",
                plain::tail(&run.output, 300)
            ));
        }
        Ok(())
    }
}
