//! A fresh copy of a task's repository, whose one commit is the task's start.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Task;
use crate::agent::{self, Agent};
use crate::check::{CheckResult, Checker, SetupFailed, Suite};
use crate::config::{Config, Paths};
use crate::exec::Scope;
use crate::study::fault::CellFault;
use crate::system::files;
use crate::system::git::Git;
use crate::system::process::ShellRun;
use crate::text::{plain, tr};
use crate::workspace::clone::{Origin, Position, PrivateClone};
use crate::workspace::stage::Stage;
use crate::workspace::worktree;

pub const SETUP: &str = "environment/setup.sh";
pub const SOLUTION: &str = "solution/solve.sh";
/// In the place: the folder for the verifier's results, and the repository of the start.
pub const RESULTS: &str = "verifier";
pub const START: &str = "start";
/// What the test runners load, and the reports that it writes.
pub const HOOKS: &str = "hooks";
pub const HOOK_REPORTS: &str = "hooks/reports";

pub struct WorkingCopy<'a> {
    pub task: &'a Task,
    pub config: &'a Config,
    pub paths: &'a Paths,
    /// It holds the copy, and whatever else belongs to one run.
    pub place: PathBuf,
    pub scope: Scope<'a>,
    /// Gets the output of every command.
    pub(super) log: PathBuf,
}

impl<'a> WorkingCopy<'a> {
    /// `agent` is the one that will work in it, if any. Its commands are not yet confined.
    pub fn at(
        place: &Path,
        task: &'a Task,
        config: &'a Config,
        paths: &'a Paths,
        agent: Option<&Agent>,
        log: &Path,
    ) -> Result<Self> {
        let included = task.includes()?.map(|includes| includes.secrets()).unwrap_or_default();
        let mut scope = Scope::new(config, agent, &place.join("agent")).hiding(included);
        scope.environment.use_own_home(place.join("yonabe"), &config.night.pass_env);
        scope.environment.set("PWD", place.join("repo"));
        Ok(Self { task, config, paths, place: place.into(), scope, log: log.into() })
    }

    /// The same place and task, with no agent and no policy.
    pub(super) fn twin(&self) -> Self {
        let mut scope = self.scope.sibling();
        scope.check_policy = None;
        scope.agent_policy = None;
        Self { scope, place: self.place.clone(), log: self.log.clone(), ..*self }
    }

    pub fn cancelled_when(self, is_cancelled: &'a dyn Fn() -> bool) -> Self {
        Self { scope: self.scope.cancelled_when(is_cancelled), ..self }
    }

    pub fn folder(&self) -> PathBuf {
        self.place.join("repo")
    }

    /// Makes it anew, with `replaced` as the paths and texts of files, and runs the task's setup.
    pub fn create(&self, replaced: &[(&str, &str)]) -> Result<()> {
        self.create_or_fail(replaced).map_err(|error| naming(SETUP, error))
    }

    /// The same, but it fails with [`SetupFailed`].
    pub(super) fn create_or_fail(&self, replaced: &[(&str, &str)]) -> Result<()> {
        let folder = self.folder();
        self.scope.end();
        files::remove(&self.place)?;
        for part in [RESULTS, HOOK_REPORTS, "yonabe"] {
            files::create_private_dir(&self.place.join(part))?;
        }
        self.task.unpack(&folder)?;
        // The repository's skills would reach every arm, an old version of the one under study too.
        for path in agent::layouts(|layout| layout.skill_folders).chain([".git"]) {
            if files::resolve(folder.join(path).parent().unwrap_or(&folder))
                .starts_with(files::resolve(&folder))
            {
                files::remove(&folder.join(path))?;
            }
        }
        for (name, text) in replaced {
            let file = folder.join(name);
            anyhow::ensure!(
                files::resolve(&file).starts_with(files::resolve(&folder)),
                tr!("{name} leads out of the repository", "{name} はリポジトリの外を指しています")
            );
            files::write_atomically(&file, text)?;
        }
        Git::at(&self.place).run(&["init", "-q", "-b", "main", "--template=", START])?;
        let git = self.git();
        for (key, value) in [
            ("user.name", "yonabe"),
            ("user.email", "yonabe@localhost"),
            ("commit.gpgSign", "false"),
        ] {
            git.run(&["config", key, value])?;
        }
        git.run(&["add", "--all", "--force"])?;
        git.run(&["commit", "-q", "--allow-empty", "-m", "Start"])?;
        let excludes = git.index_file().with_file_name("info/exclude");
        files::write_atomically(&excludes, worktree::placeholder_excludes() + "\nnode_modules/\n")?;
        self.reset_clone()?;
        self.task.includes()?.map(|includes| includes.copy_into(&folder)).transpose()?;
        if self.task.folder.join(SETUP).exists() {
            self.run(SETUP)?;
        }
        Ok(())
    }

    pub fn apply_solution(&self) -> Result<()> {
        self.run(SOLUTION).map_err(|error| naming(SOLUTION, error))
    }

    /// Goes back to the start, and keeps what is ignored, such as a build's cache.
    pub fn rewind(&self) -> Result<()> {
        self.git().run(&["reset", "-q", "--hard"])?;
        self.git().run(&["clean", "-fdq"])?;
        self.reset_clone()
    }

    /// All that differs from the start.
    pub fn changes(&self) -> Result<String> {
        let git = self.git();
        let start = git.run(&["rev-parse", "HEAD"])?;
        let stage = Stage {
            git: &git,
            start: &start,
            excludes: None,
            max_file_bytes: u64::MAX,
            screenshots: None,
            tips: &[],
        };
        let tree = stage.tree()?.tree;
        let plain = ["--no-ext-diff", "--no-textconv", "--no-color"];
        let names = ["--src-prefix=a/", "--dst-prefix=b/", &start, &tree];
        git.run(&[&["diff"][..], &plain, &names].concat())
    }

    /// Whether a command of the person's exits 0 in it.
    pub fn passes(&self, command: &str) -> Result<bool> {
        let start = vec![("YONABE_START", self.git().run(&["rev-parse", "HEAD"])?.into())];
        let Err(error) = self.checker(&self.folder()).set_up_with(command, start) else {
            return Ok(true);
        };
        // A script by its path may be one that the agent was to write.
        let lacks_program = |run: &ShellRun| {
            CheckResult::of(run.clone()).clues.missing_programs().any(|name| !name.contains('/'))
        };
        match error.downcast_ref() {
            Some(SetupFailed(run)) if !lacks_program(run) => {
                self.scope.ensure_not_cancelled().and(Ok(false))
            }
            _ => Err(naming(command, error)),
        }
    }

    /// Ours. The copy's own `.git` is the agent's to write.
    fn git(&self) -> Git {
        Git::pinned(&self.folder(), &self.place.join(START).join(".git"))
    }

    fn reset_clone(&self) -> Result<()> {
        let git = self.git();
        let commit = &git.run(&["rev-parse", "HEAD"])?;
        let index = &git.index_file();
        let position = Position { commit, branch: Some("main"), is_attached: true, index };
        let origin = Origin::of(&Git::at(&self.place.join(START)))?;
        PrivateClone::of(&self.folder()).reset(&origin, &position)
    }

    /// Runs one of the task's scripts as a check, after `assignments` for its environment.
    pub(super) fn check(&self, assignments: &[String], script: &str) -> Result<CheckResult> {
        let scratch = &self.place.join(HOOKS);
        self.checker(&self.folder()).test(&Suite {
            screenshots: None,
            command: &self.command(assignments, script)?,
            junit: None,
            only: &[],
            persons_checkout: self
                .task
                .origin
                .source_repository
                .as_ref()
                .unwrap_or(&self.task.folder),
            scratch,
        })
    }

    fn checker<'c>(&'c self, folder: &'c Path) -> Checker<'c> {
        Checker { scope: &self.scope, folder, log: &self.log, limits: &self.config.night }
    }

    fn command(&self, assignments: &[String], script: &str) -> Result<String> {
        let path = self.task.folder.join(script);
        // A bare prompt may have no tests.
        let Some(first_line) = files::read_text(&path)? else { return Ok("true".into()) };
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

    fn run(&self, script: &str) -> Result<()> {
        self.checker(&self.folder()).set_up(&self.command(&[], script)?)
    }
}

fn naming(script: &str, error: anyhow::Error) -> anyhow::Error {
    error.downcast().map_or_else(
        |other| other,
        |SetupFailed(run)| {
            let output = plain::tail(&run.output, 300).into();
            CellFault::ScriptFailed { script: script.into(), output }.into()
        },
    )
}
