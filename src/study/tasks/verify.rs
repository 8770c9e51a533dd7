//! Running a task's hidden tests in a copy.

use std::path::Path;

use anyhow::{Result, bail};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::copy::{RESULTS, SOLUTION, WorkingCopy};
use crate::check::{CheckResult, TestResults, TestStatus};
use crate::study::fault::CellFault;
use crate::study::input::{parse_json, read_file};
use crate::study::snapshot::trial::results_of;
use crate::study::snapshot::{Metric, Results, Tests};
use crate::system::files;
use crate::system::process::ShellRun;
use crate::text::{plain, tr};

pub const SCRIPT: &str = "tests/test.sh";
pub const LISTS: &str = "tests/config.json";
/// Names the folder for results, which in a container is /logs/verifier.
pub const LOGS_VARIABLE: &str = "VERIFIER_LOGS";

#[derive(Default, Serialize, Deserialize)]
pub struct Lists {
    pub f2p_node_ids: Vec<String>,
    #[serde(default)]
    pub p2p_node_ids: Vec<String>,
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
        Results { f2p: Some(f2p), p2p: Some(p2p), reward: Some(f64::from(all.passed == all.total)) }
    }
}

pub fn unsolvable(output: &str) -> CellFault {
    CellFault::Unsolvable { output: plain::tail(output.trim(), 400).into() }
}

impl WorkingCopy<'_> {
    pub fn run_tests(&self, with_hidden: bool) -> Result<(TestResults, ShellRun)> {
        let CheckResult { tests, run, .. } = self.test(with_hidden)?;
        Ok((tests, run))
    }

    pub(super) fn test(&self, with_hidden: bool) -> Result<CheckResult> {
        let logs = self.place.join(RESULTS);
        files::make_empty(&logs)?;
        let assignments = [
            format!("{LOGS_VARIABLE}={}", logs.display()),
            "VERIFIER_GRADES=no".into(),
            format!("VERIFIER_HIDDEN_TESTS={}", if with_hidden { "yes" } else { "no" }),
        ];
        self.check(&assignments, SCRIPT, &logs.join("junit"))
    }

    /// An error is the verifier's fault, and says nothing about the work.
    pub fn verify(&self) -> Result<Verified> {
        let (statuses, run) = self.run_tests(true)?;
        if let Some(results) = self.written_reward()? {
            return Ok(Verified { results, build_failed: None, is_in_doubt: false, run });
        }
        if !self.task.folder.join(LISTS).exists() {
            bail!(CellFault::NoReward { output: plain::tail(&run.output, 300).into() });
        }
        let lists = Lists::of(&self.task.folder)?;
        let none_ran = |ids: &[String]| !ids.iter().any(|id| statuses.contains_key(id));
        let is_in_doubt = none_ran(&lists.f2p_node_ids);
        let build_failed = Some(is_in_doubt && none_ran(&lists.p2p_node_ids) && !run.timed_out);
        Ok(Verified { results: lists.grade(&statuses), build_failed, is_in_doubt, run })
    }

    /// Shows that the task can be solved on this machine, if it has a solution. It replaces the
    /// copy.
    pub fn prove_solvable(&self) -> Result<()> {
        if !self.task.folder.join(SOLUTION).exists() {
            return Ok(());
        }
        let copy = self.with_solution();
        copy.create(None)?;
        copy.apply_solution()?;
        let Verified { results, run, .. } = copy.verify()?;
        if results.value(Metric::F2p) != Some(1.0) {
            bail!(unsolvable(&run.output));
        }
        Ok(())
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
