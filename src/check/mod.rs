//! Running setup and a check in a checkout. Nights, mining and studies all come through here.

mod clean_checkout;
mod clues;
pub mod confinement;
mod diagnosis;
mod junit;
mod results;
mod runners;
mod shell;

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;
pub use clean_checkout::CleanCheckout;
pub use diagnosis::Attempt;
pub use results::{ALL_TESTS, CheckResult, TestResults, TestStatus, is_within, without_parents};

use self::runners::Listener;
pub use self::runners::allowing_hooks;
use crate::agent::{Detail, Fault, FaultKind};
use crate::config::Night;
use crate::exec::Scope;
use crate::system::files;
use crate::system::process::ShellRun;

/// Where commands run, and under what.
pub struct Checker<'a> {
    pub scope: &'a Scope<'a>,
    pub folder: &'a Path,
    /// Gets each command and all that it prints.
    pub log: &'a Path,
    pub limits: &'a Night,
}

/// A command of ours, which leaves JUnit XML.
pub struct Check<'a> {
    /// A script for `sh`.
    pub command: &'a str,
    /// The folder for the reports. It is emptied first, and a sandbox must let it be written.
    pub junit: &'a Path,
}

/// A command of the person's, which may start any test runners.
pub struct Suite<'a> {
    /// A script for `sh`.
    pub command: &'a str,
    /// A glob for the JUnit XML that it leaves in the checkout.
    pub junit: Option<&'a str>,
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
    pub fn check(&self, &Check { command, junit }: &Check) -> Result<CheckResult> {
        files::make_empty(junit)?;
        let run = shell::run(self, command, self.limits.check_minutes, shell::of(command), None);
        self.scope.end();
        Ok(CheckResult { tests: junit::read(junit)?, ..CheckResult::of(run?) })
    }

    /// It ends the scope too.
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
    pub fn fault(&self) -> Fault {
        Fault::new(FaultKind::Setup, Detail::Command(self.0.clone()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;

    #[test]
    fn a_check_gives_the_result_of_each_test_of_this_run_alone() {
        let config = Config::default();
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path();
        let scope = Scope::new(&config, None, folder);
        let checker =
            Checker { scope: &scope, folder, log: &folder.join("log"), limits: &config.night };
        let junit = folder.join("reports");
        let report = r#"<r><testcase name="a"/><testcase name="b"><failure/></testcase></r>"#;
        let command = format!("echo '{report}' >reports/1.xml; echo one failed; exit 1");
        let result = checker.check(&Check { command: &command, junit: &junit }).unwrap();
        assert_eq!((result.run.exit_code, &*result.run.output), (Some(1), "one failed"));
        let expected = [("a".into(), TestStatus::Passed), ("b".into(), TestStatus::Failed)];
        assert_eq!(result.tests, expected.into());
        let again = checker.check(&Check { command: "true", junit: &junit }).unwrap();
        assert!(again.run.passed() && again.tests.is_empty());
    }
}
