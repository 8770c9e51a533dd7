//! Running a task's check on one commit after another, in one clean checkout.

use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use tempfile::TempDir;

use super::foreign;
use crate::check::screenshots::Wanted;
use crate::check::{
    CheckResult, Checker, CleanCheckout, SetupFailed, Suite, Turns, allowing_hooks,
};
use crate::config::Night;
use crate::exec::{Policy, Scope};
use crate::system::files;
use crate::system::git::Git;
use crate::system::process::ShellRun;
use crate::system::shell::{self, Action};
use crate::task::Spec;
use crate::workspace::{Includes, is_installed};

/// A task's check, and all that it runs with.
pub struct Prover<'a> {
    pub repo: Git,
    pub spec: &'a Spec,
    pub check: &'a str,
    /// The acceptance tests, which must run on the commit.
    pub frozen: &'a [String],
    pub includes: &'a Includes,
    /// Each run gets a scope like this one.
    pub scope: Scope<'a>,
    pub limits: &'a Night,
    pub turns: Turns,
    /// Where the clean checkout goes.
    pub folder: PathBuf,
    pub log: PathBuf,
    /// Keeps the base's result from slice to slice.
    pub base_file: PathBuf,
    /// Keeps the screenshots that the check leaves.
    pub screenshots: PathBuf,
    pub say: Box<dyn Fn(&str) + 'a>,
    /// Only where setup cannot count on the network: see [`Self::install_ahead`].
    pub ahead: Option<RefCell<Ahead<'a>>>,
}

/// A checkout in which setup has run, and which goes from one [`Runs`] to the next.
#[derive(Default)]
pub struct Ahead<'a> {
    place: Option<Place<'a>>,
    /// Setup must run again, since the work has changed what is to be installed.
    pub is_stale: bool,
    /// Its last run, if that failed and the check went on with what had been installed.
    pub failed_setup: Option<ShellRun>,
}

/// What one run leaves to the next.
struct Place<'a> {
    checkout: Option<CleanCheckout<'a>>,
    /// What setup has installed, if it has done nothing else and so need not run again.
    installed: Option<Vec<String>>,
    hooks: TempDir,
    /// It has the temporary folders, where setup may have installed too.
    policy: Option<Policy>,
}

pub struct Runs<'a, 'p> {
    prover: &'a Prover<'p>,
    /// `None` only while it is dropped.
    place: Option<Place<'p>>,
    /// The commits differ in what is to be installed.
    pub installs_differ: bool,
    pub keeps_screenshots: bool,
    notes_leftovers: bool,
    /// No run goes on beyond this.
    pub deadline: Option<Instant>,
    /// Of a setup and check so far.
    pub longest_seconds: f64,
}

impl Prover<'_> {
    /// Setup and the command, on `commit` alone.
    pub fn check(&self, label: &str, commit: &str) -> Result<CheckResult> {
        Runs::new(self)?.on(label, commit, &[])
    }

    /// Runs setup on `commit` while it has the network. Later runs start from what this has
    /// installed, and are [closed](Policy::closed).
    pub fn install_ahead(&mut self, commit: &str) -> Result<()> {
        if self.spec.setup.is_none() {
            return Ok(());
        }
        let mut runs = Runs::new(self)?;
        let _turn = self.turns.take(&self.scope)?;
        runs.prepare("installing for `yonabe check`", commit)?;
        let mut place = runs.place.take();
        drop(runs);
        place.iter_mut().for_each(|place| place.policy = place.policy.take().map(Policy::closed));
        self.ahead = Some(RefCell::new(Ahead { place, ..Ahead::default() }));
        Ok(())
    }
}

impl<'a, 'p> Runs<'a, 'p> {
    pub fn new(prover: &'a Prover<'p>) -> Result<Self> {
        let Some(mut ahead) = prover.ahead.as_ref().map(RefCell::borrow_mut) else {
            return Self::under(prover, prover.scope.check_policy.clone());
        };
        let mut runs = Self::at(prover, ahead.place.take().context("the checkout is in use")?);
        runs.installs_differ = ahead.is_stale;
        Ok(runs)
    }

    pub fn under(prover: &'a Prover<'p>, policy: Option<Policy>) -> Result<Self> {
        let scratch = prover.scope.scratch();
        let hooks = tempfile::Builder::new().prefix("tmp-hooks").tempdir_in(scratch)?;
        let policy = policy.map(|it| allowing_hooks(it.with_new_temp(scratch), hooks.path()));
        Ok(Self::at(
            prover,
            Place { checkout: None, installed: None, hooks, policy: policy.transpose()? },
        ))
    }

    fn at(prover: &'a Prover<'p>, place: Place<'p>) -> Self {
        let place = Some(place);
        Self {
            prover,
            place,
            installs_differ: false,
            keeps_screenshots: true,
            notes_leftovers: false,
            deadline: None,
            longest_seconds: 0.0,
        }
    }

    /// Like [`Self::try_on`] with all tests, and it notes what the check leaves behind.
    pub fn try_on_base(mut self, label: &str, commit: &str) -> Result<CheckResult> {
        self.notes_leftovers = true;
        self.try_on(label, commit, &[])
    }

    /// Like [`Self::try_on`], but a setup that fails counts as the check's failure.
    pub fn on(&mut self, label: &str, commit: &str, only: &[String]) -> Result<CheckResult> {
        self.try_on(label, commit, only)
            .or_else(|error| Ok(CheckResult::of(error.downcast::<SetupFailed>()?.0)))
    }

    /// Runs setup and the check on `commit`. With `only`, a runner may leave out the other tests.
    pub fn try_on(&mut self, label: &str, commit: &str, only: &[String]) -> Result<CheckResult> {
        let prover = self.prover;
        // Setup may start the database that the tests use, so one turn is for both.
        let _turn = prover.turns.take(&prover.scope)?;
        let started = Instant::now();
        let scope = self.prepare(label, commit)?;
        let place = self.place.as_ref().context("the checkout is gone")?;
        let folder = &files::resolve(&prover.folder);
        let limits = &within(prover.limits, self.deadline);
        let wanted =
            Wanted { artifacts: prover.spec.artifacts.as_deref(), store: &prover.screenshots };
        let watched = place.checkout.as_ref().filter(|_| self.notes_leftovers);
        let unignored = || watched.and_then(|it| it.unignored().ok()).unwrap_or_default();
        let before = unignored();
        let mut result =
            Checker { scope: &scope, folder, log: &prover.log, limits }.test(&Suite {
                command: prover.check,
                junit: prover.spec.junit.as_deref(),
                screenshots: self.keeps_screenshots.then_some(wanted),
                only,
                persons_checkout: prover.repo.folder(),
                scratch: place.hooks.path(),
            })?;
        self.longest_seconds = self.longest_seconds.max(started.elapsed().as_secs_f64());
        result.leftovers = unignored().into_iter().filter(|path| !before.contains(path)).collect();
        result.imports.extend(foreign::linked_or_run(prover.check, folder));
        Ok(result)
    }

    /// Checks out `commit` and runs setup. The scope has what that has left running.
    fn prepare(&mut self, label: &str, commit: &str) -> Result<Scope<'p>> {
        let prover = self.prover;
        let place = self.place.as_mut().context("the checkout is gone")?;
        let installed = place.installed.take().filter(|_| !self.installs_differ);
        let checkout = match place.checkout.take() {
            Some(checkout) => {
                let all = prover.ahead.as_ref().map(|_| installs_in(&checkout)).transpose()?;
                let kept = all.map(|(installs, _)| installs).or(installed.clone());
                checkout.switch_to(commit, kept.as_deref())?;
                checkout
            }
            None => CleanCheckout::create(&prover.repo, &prover.folder, commit, prover.includes)?,
        };
        let checkout = place.checkout.insert(checkout);
        writeln!(files::append_to(&prover.log)?, "# {label}")?;
        let mut scope = prover.scope.sibling();
        scope.check_policy = place.policy.clone();
        // Without it, many a runner waits for changes or for an answer.
        if std::env::var_os("CI").is_none_or(|value| value.is_empty()) {
            scope.environment.set("CI", "true");
        }
        place.installed = installed;
        if place.installed.is_some() {
            return Ok(scope);
        }
        let folder = checkout.folder();
        let limits = &within(prover.limits, self.deadline);
        let checker = Checker { scope: &scope, folder, log: &prover.log, limits };
        let setup = prover.spec.setup.as_deref();
        if let Err(error) = setup.map(|setup| checker.set_up(setup)).transpose() {
            let Some(ahead) = &prover.ahead else { return Err(error) };
            ahead.borrow_mut().failed_setup = Some(error.downcast::<SetupFailed>()?.0);
        } else if setup.is_none_or(|setup| only_installs(setup, folder)) {
            let (installs, rest) = installs_in(checkout)?;
            let was_copied = |path: &String| {
                let mut copied = prover.includes.paths.range(path.clone()..);
                copied.next().is_some_and(|copy| copy.starts_with(path))
            };
            // An install script may have built something.
            place.installed = rest.iter().all(was_copied).then_some(installs);
        }
        Ok(scope)
    }
}

impl Drop for Runs<'_, '_> {
    fn drop(&mut self) {
        if let Some(ahead) = &self.prover.ahead {
            ahead.borrow_mut().place = self.place.take();
        }
    }
}

/// What is untracked: the installs, and the rest.
fn installs_in(checkout: &CleanCheckout) -> Result<(Vec<String>, Vec<String>)> {
    let is_install = |path: &String| is_installed(path) || path.ends_with(".egg-info/");
    Ok(checkout.untracked()?.into_iter().partition(is_install))
}

fn within(limits: &Night, deadline: Option<Instant>) -> Night {
    let left = deadline.map(|end| end.saturating_duration_since(Instant::now()).as_secs_f64());
    let minutes = left.map_or(f64::INFINITY, |seconds| seconds / 60.0);
    Night {
        setup_minutes: limits.setup_minutes.min(minutes),
        check_minutes: limits.check_minutes.min(minutes),
        ..limits.clone()
    }
}

/// Whether `setup` only installs dependencies, so that its result does not hang on the code.
fn only_installs(setup: &str, folder: &Path) -> bool {
    const INSTALLS: [&str; 16] = [
        "true",
        "source",
        ".",
        "npm ci",
        "npm i",
        "npm install",
        "pnpm i",
        "pnpm install",
        "yarn install",
        "bun install",
        "uv sync",
        "uv venv",
        "venv",
        "poetry install",
        "go mod download",
        "cargo fetch",
    ];
    shell::steps(setup, folder, &[]).iter().all(|step| {
        let Action::Run(words) = &step.action else { return false };
        let line = format!("{} ", words.join(" "));
        // Unless it is editable, the project itself is installed as a copy.
        let copies_the_project = line.contains("--no-editable")
            || words.windows(2).any(|pair| pair[0] != "-e" && pair[1].starts_with('.'));
        let is_pip = ["pip install ", "pip3 install ", "uv pip install "]
            .iter()
            .any(|start| line.starts_with(start));
        match is_pip || line.starts_with("uv sync ") {
            true => !copies_the_project,
            false => INSTALLS.iter().any(|install| line.starts_with(&format!("{install} "))),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setup_that_may_read_the_code_is_no_mere_install() {
        for (setup, expected) in [
            ("cd web && npm ci --silent", true),
            ("python3 -m venv .venv && .venv/bin/pip install -e '.[test]' pytest", true),
            ("uv sync --frozen", true),
            ("pip install .", false),
            ("uv sync --no-editable", false),
            ("npm ci && npm run build", false),
            ("npm ci; docker compose up -d", false),
            ("echo 1 > version.py", false),
        ] {
            assert_eq!(only_installs(setup, Path::new("/shop")), expected, "{setup}");
        }
    }
}
