//! Running setup and a check in a checkout. Nights, mining and studies all come through here.

mod clean_checkout;
mod clues;
pub mod confinement;
pub mod detect;
mod diagnosis;
mod junit;
mod results;
mod runners;
pub mod screenshots;
mod shell;
mod turns;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
pub use clean_checkout::CleanCheckout;
pub use diagnosis::Attempt;
pub use junit::read as read_junit;
pub use results::{ALL_TESTS, CheckResult, TestResults, TestStatus, is_within, without_parents};

pub use turns::Turns;

use self::runners::Listener;
pub use self::runners::allowing_hooks;
use crate::agent::{Detail, Fault, FaultKind};
use crate::config::Night;
use crate::exec::Scope;
use crate::system::process::ShellRun;

/// Where commands run, and under what.
pub struct Checker<'a> {
    pub scope: &'a Scope<'a>,
    pub folder: &'a Path,
    /// Gets each command and all that it prints.
    pub log: &'a Path,
    pub limits: &'a Night,
}

/// A command of the person's, which may start any test runners.
pub struct Suite<'a> {
    /// A script for `sh`.
    pub command: &'a str,
    /// A glob for the JUnit XML that it leaves in the checkout.
    pub junit: Option<&'a str>,
    pub screenshots: Option<screenshots::Wanted<'a>>,
    /// If there are any, a runner may leave out all but these tests and files.
    pub only: &'a [String],
    /// Importing from there is noted.
    pub persons_checkout: &'a Path,
    /// A folder for the runners' hooks, which later runs may share. See [`allowing_hooks`].
    pub scratch: &'a Path,
}

#[derive(Debug, thiserror::Error)]
#[error("the setup command failed")]
pub struct SetupFailed(pub ShellRun);

impl Checker<'_> {
    /// Fails with [`SetupFailed`] unless `command` passes. A server that it starts stays in the
    /// scope.
    pub fn set_up(&self, command: &str) -> Result<()> {
        self.set_up_with(command, vec![])
    }

    pub fn set_up_with(&self, command: &str, variables: Vec<(&str, OsString)>) -> Result<()> {
        let mut shell = shell::of(command);
        shell.envs(variables);
        let run = shell::run(self, command, self.limits.setup_minutes, shell, None)?;
        if run.passed() { Ok(()) } else { Err(SetupFailed(run).into()) }
    }

    /// It ends the scope, so that nothing writes to the reports while they are read.
    pub fn test(&self, suite: &Suite) -> Result<CheckResult> {
        let mut shell = shell::of(suite.command);
        let mut listener = Listener::start(suite, self.folder, &mut shell)?;
        let minutes = self.limits.check_minutes;
        let run = shell::run(self, suite.command, minutes, shell, Some(&mut listener));
        self.scope.end();
        listener.finish(run?, &self.scope.redactor)
    }
}

impl SetupFailed {
    /// Any error in words, and this one with what setup has printed.
    pub fn explain(error: &anyhow::Error) -> String {
        error.downcast_ref::<Self>().map_or(format!("{error:#}"), |it| it.fault().to_string())
    }

    pub fn fault(&self) -> Fault {
        Fault::new(FaultKind::Setup, Detail::Command(self.0.clone()))
    }
}
