//! Running a task's hidden tests in a copy.

use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::copy::{RESULTS, SOLUTION, WorkingCopy};
use crate::check::{CheckResult, TestResults, TestStatus, read_junit};
use crate::proof::{Graft, graft};
use crate::study::fault::CellFault;
use crate::study::input::{parse_json, read_file};
use crate::study::snapshot::trial::results_of;
use crate::study::snapshot::{Metric, Results, Tests};
use crate::system::files;
use crate::system::process::ShellRun;
use crate::text::{plain, tr};

pub const SCRIPT: &str = "tests/test.sh";
pub const LISTS: &str = "tests/config.json";
/// Has the solution's version of each source file with tests inside. No script may read it.
pub const INLINE: &str = "inline";
/// Names the folder for results, which in a container is /logs/verifier.
pub const LOGS_VARIABLE: &str = "VERIFIER_LOGS";

#[derive(Default, Serialize, Deserialize)]
pub struct Lists {
    pub f2p_node_ids: Vec<String>,
    #[serde(default)]
    pub p2p_node_ids: Vec<String>,
    /// The names were heard from the test runner, and are in no JUnit report.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub without_junit: bool,
}

pub struct Verified {
    pub results: Results,
    /// No test so much as ran. `None` if the script gave only a reward.
    pub build_failed: Option<bool>,
    /// No F2P test ran, which may be the agent's doing or the machine's.
    pub is_in_doubt: bool,
    pub run: ShellRun,
}

impl Lists {
    pub fn of(task: &Path) -> Result<Self> {
        let hint = || {
            tr!(
                "it needs the lists f2p_node_ids and p2p_node_ids",
                "f2p_node_ids と p2p_node_ids の配列が必要です"
            )
        };
        parse_json(&task.join(LISTS), &read_file(&task.join(LISTS))?, hint)
    }

    /// A test that is missing or skipped has failed.
    fn grade(&self, statuses: &TestResults) -> Results {
        let count = |ids: &[String]| {
            let passed = ids
                .iter()
                .filter(|id| statuses.get(*id).is_some_and(|status| *status <= TestStatus::Flaky));
            Tests { passed: passed.count() as u32, total: ids.len() as u32 }
        };
        let f2p = count(&self.f2p_node_ids);
        let p2p = count(&self.p2p_node_ids);
        let all = f2p + p2p;
        // No test says that a bare prompt was done.
        let reward = (f2p.total > 0).then_some(f64::from(all.passed == all.total));
        Results { f2p: reward.and(Some(f2p)), p2p: Some(p2p), reward }
    }
}

pub fn unsolvable(output: &str) -> CellFault {
    CellFault::Unsolvable { output: plain::tail(output.trim(), 400).into() }
}

impl WorkingCopy<'_> {
    pub fn test(&self, with_hidden: bool) -> Result<CheckResult> {
        let logs = self.place.join(RESULTS);
        files::make_empty(&logs)?;
        files::create_private_dir(&logs.join("junit"))?;
        if with_hidden {
            self.bring_inline_tests()?;
        }
        let assignments = [
            format!("{LOGS_VARIABLE}={}", logs.display()),
            "VERIFIER_GRADES=no".into(),
            format!("VERIFIER_HIDDEN_TESTS={}", if with_hidden { "yes" } else { "no" }),
        ];
        let heard = self.check(&assignments, SCRIPT)?;
        // A report's names are those that a container would go by.
        let reported = self.reported()?;
        Ok(if reported.is_empty() { heard } else { CheckResult { tests: reported, ..heard } })
    }

    /// The start's own tests, with the exit code of a check. A mined task's script ends well
    /// whatever they do.
    pub fn check_start(&self) -> Result<CheckResult> {
        let mut result = self.test(false)?;
        let is_mined = self.task.origin.source_repository.is_some() && self.task.has_tests();
        if is_mined && (result.tests.is_empty() || !result.red().is_empty()) {
            result.run.exit_code = result.run.exit_code.map(|code| code.max(1));
        }
        Ok(result)
    }

    /// The JUnit XML of the last run.
    pub fn reported(&self) -> Result<TestResults> {
        read_junit(&self.place.join(RESULTS).join("junit"))
    }

    /// Puts the hidden tests into the source files that hold tests, and leaves their code.
    fn bring_inline_tests(&self) -> Result<()> {
        let hidden = self.task.folder.join(INLINE);
        if !hidden.exists() {
            return Ok(());
        }
        // Nothing may swap a file for a link while it is written.
        self.scope.end();
        let top = files::resolve(&self.folder());
        for path in files::tree(&hidden)? {
            let file = files::resolve(&top.join(&path));
            let Some(code) = files::open_plain(&file).ok().filter(|_| file.starts_with(&top))
            else {
                continue;
            };
            let tests = read_file(&hidden.join(&path))?;
            let both =
                graft(&path.to_string_lossy(), &files::read_all(code)?, &tests, Graft::Replace);
            both.map(|text| std::fs::write(&file, text)).transpose()?;
        }
        Ok(())
    }

    /// An error is the verifier's fault, and says nothing about the work.
    pub fn verify(&self) -> Result<Verified> {
        let CheckResult { tests: statuses, run, .. } = self.test(true)?;
        if let Some(results) = self.written_reward()? {
            return Ok(Verified { results, build_failed: None, is_in_doubt: false, run });
        }
        if !self.task.folder.join(LISTS).exists() {
            bail!(CellFault::NoReward { output: plain::tail(&run.output, 300).into() });
        }
        let lists = Lists::of(&self.task.folder)?;
        let none_ran = |ids: &[String]| !ids.iter().any(|id| statuses.contains_key(id));
        let is_bare = lists.f2p_node_ids.is_empty();
        let is_in_doubt = none_ran(if is_bare { &lists.p2p_node_ids } else { &lists.f2p_node_ids });
        let build_failed = Some(is_in_doubt && none_ran(&lists.p2p_node_ids) && !run.timed_out);
        Ok(Verified { results: lists.grade(&statuses), build_failed, is_in_doubt, run })
    }

    /// Shows that the task can be solved on this machine, if it has a solution. It replaces the
    /// copy.
    pub fn prove_solvable(&self) -> Result<()> {
        let copy = self.with_solution();
        if !self.task.has_f2p() {
            return copy.prove_intact();
        }
        if !self.task.folder.join(SOLUTION).exists() {
            return Ok(());
        }
        copy.create(&[])?;
        copy.apply_solution()?;
        let Verified { results, run, .. } = copy.verify()?;
        if results.value(Metric::F2p) != Some(1.0) {
            bail!(unsolvable(&run.output));
        }
        Ok(())
    }

    /// For a bare prompt: its setup works, and its tests run before any change.
    fn prove_intact(&self) -> Result<()> {
        self.create(&[])?;
        match self.task.has_tests().then(|| self.verify()).transpose()? {
            Some(Verified { is_in_doubt: true, run, .. }) => bail!(unsolvable(&run.output)),
            _ => Ok(()),
        }
    }

    fn written_reward(&self) -> Result<Option<Results>> {
        let read = |name: &str| {
            let file = files::open_plain(&self.place.join(RESULTS).join(name));
            file.ok().map(files::read_all).transpose()
        };
        let rewards = match (read("reward.json")?, read("reward.txt")?) {
            (Some(json), _) => serde_json::from_str(&json)?,
            (None, Some(number)) => json!({"reward": number.trim().parse::<f64>()?}),
            (None, None) => return Ok(None),
        };
        let results = results_of(&rewards);
        if !results.value(Metric::F2p).is_some_and(|share| (0.0..=1.0).contains(&share))
            || results.reward.is_some_and(|reward| reward < 0.0)
        {
            bail!(CellFault::VerifierCrashed { rewards: rewards.to_string() });
        }
        Ok(Some(results))
    }
}
