//! Running setup and a check in a checkout. Nights, mining and studies all come through here.

mod clean_checkout;
mod junit;
mod shell;

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
pub use clean_checkout::CleanCheckout;
pub use junit::{TestResults, TestStatus};

use crate::agent::{Detail, Fault, FaultKind};
use crate::config::Night;
use crate::exec::Scope;
use crate::system::files;
use crate::system::process::{self, ShellRun};

/// Where commands run, and under what.
pub struct Checker<'a> {
    pub scope: &'a Scope<'a>,
    pub folder: &'a Path,
    /// Gets each command and all that it prints.
    pub log: &'a Path,
    pub limits: &'a Night,
}

pub struct Check<'a> {
    /// A script for `sh`.
    pub command: &'a str,
    /// The folder in which it leaves JUnit XML, if it does. It is emptied first.
    pub junit: Option<&'a Path>,
}

pub struct CheckResult {
    pub run: ShellRun,
    /// Empty if the check reports on no single test.
    pub tests: TestResults,
}

#[derive(Debug, thiserror::Error)]
#[error("the setup command failed")]
pub struct SetupFailed(pub ShellRun);

impl Checker<'_> {
    /// Fails with [`SetupFailed`] unless `command` passes. A server that it starts stays in the
    /// scope.
    pub fn set_up(&self, command: &str) -> Result<()> {
        let run = shell::run(self, command, self.limits.setup_minutes)?;
        if run.passed() { Ok(()) } else { Err(SetupFailed(run).into()) }
    }

    /// It ends the scope, so that nothing writes to the reports while they are read.
    pub fn check(&self, check: &Check) -> Result<CheckResult> {
        if let Some(folder) = check.junit {
            files::remove(folder)?;
            files::create_private_dir(folder)?;
        }
        let run = shell::run(self, check.command, self.limits.check_minutes);
        self.scope.end();
        let run = run?;
        Ok(CheckResult {
            run,
            tests: check.junit.map(junit::read).transpose()?.unwrap_or_default(),
        })
    }
}

impl SetupFailed {
    pub fn fault(&self) -> Fault {
        Fault::new(FaultKind::Setup, Detail::Command(self.0.clone()))
    }
}

/// A check whose program is not installed fails whatever an agent does, so none is paid for it.
pub fn missing_program(command: &str) -> Option<Fault> {
    let is_name =
        |word: &&str| word.chars().all(|c| c.is_ascii_alphanumeric() || "_-+".contains(c));
    let program = command.split_whitespace().next().filter(is_name)?;
    let mut lookup = process::command("/bin/sh");
    lookup.args(["-c", "command -v \"$0\"", program]);
    let found = process::capture(&mut lookup, Duration::from_secs(10)).ok()?;
    (!found.status.success()).then(|| Fault::new(FaultKind::Check, program))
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
        let result = checker.check(&Check { command: &command, junit: Some(&junit) }).unwrap();
        assert_eq!((result.run.exit_code, &*result.run.output), (Some(1), "one failed"));
        let expected = [("a".into(), TestStatus::Passed), ("b".into(), TestStatus::Failed)];
        assert_eq!(result.tests, expected.into());
        let again = checker.check(&Check { command: "true", junit: Some(&junit) }).unwrap();
        assert!(again.run.passed() && again.tests.is_empty());
    }
}
