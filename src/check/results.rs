//! What one run of a check says of each test.
//!
//! A test's name begins with its file, package or binary, and `::`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::clues::Clues;
use crate::system::process::ShellRun;
use crate::text::plain;

/// Stands for every test, when a build has failed as a whole.
pub const ALL_TESTS: &str = "(all tests)";
/// A parametrised test may have a whole document in its name.
const MAX_NAME_CHARS: usize = 300;

/// Of two results under one name, the worse counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TestStatus {
    Passed,
    /// It passed only when the runner tried it again.
    Flaky,
    Skipped,
    /// Or was killed.
    TimedOut,
    Failed,
}

pub type TestResults = BTreeMap<String, TestStatus>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CheckResult {
    pub run: ShellRun,
    /// Empty if the check reports on no single test.
    pub tests: TestResults,
    /// The files and packages whose tests did not compile or import.
    pub load_errors: BTreeSet<String>,
    /// The files that were imported from the person's checkout.
    pub imports: BTreeSet<PathBuf>,
    pub clues: Clues,
    /// By name, the file that each is kept in.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub screenshots: BTreeMap<String, String>,
    /// What the check has written that git does not ignore. It is noted only on the base.
    #[serde(skip)]
    pub leftovers: Vec<String>,
}

impl TestStatus {
    pub fn is_red(self) -> bool {
        self > Self::Skipped
    }

    pub fn is_green(self) -> bool {
        self < Self::Skipped
    }
}

impl CheckResult {
    /// For a command of whose tests nothing was heard.
    pub fn of(run: ShellRun) -> Self {
        let mut clues = Clues::default();
        run.output.lines().for_each(|line| clues.read(line));
        let has_build_error = !run.passed() && clues.has_build_error();
        let load_errors = has_build_error.then(|| ALL_TESTS.into()).into_iter().collect();
        Self { load_errors, ..Sightings::default().into_result(run, clues, str::to_owned) }
    }

    pub fn status(&self, test: &str) -> Option<TestStatus> {
        self.tests.get(test).copied()
    }

    pub fn is_green(&self, test: &str) -> bool {
        self.status(test).is_some_and(TestStatus::is_green)
    }

    /// Whether `test` failed, or could not be loaded.
    pub fn is_red(&self, test: &str) -> bool {
        self.status(test).is_some_and(TestStatus::is_red) || self.did_not_load(test)
    }

    pub fn did_not_load(&self, test: &str) -> bool {
        !self.tests.contains_key(test)
            && self.load_errors.iter().any(|unit| unit == ALL_TESTS || is_within(test, unit))
    }

    /// The tests that failed, and what could not be loaded.
    pub fn red(&self) -> Vec<String> {
        let failed = self.tests.iter().filter(|(_, status)| status.is_red());
        let failed = without_parents(failed.map(|(name, _)| name.clone()));
        failed.into_iter().chain(self.load_errors.iter().cloned()).collect()
    }

    /// Whether it ended with exit code 0 and hid no failed test behind that.
    pub fn passed(&self) -> bool {
        self.run.passed() && self.red().is_empty()
    }

    /// Whether a time-out or a kill ended it. 124 is the exit code of `timeout`.
    pub fn was_cut(&self) -> bool {
        self.run.timed_out
            || matches!(self.run.exit_code, None | Some(124 | 137 | 143))
            || !self.run.passed() && self.clues.has_kill()
    }
}

/// Whether `test` is `unit`, or one of its tests, subtests or parameters.
pub fn is_within(test: &str, unit: &str) -> bool {
    let Some(rest) = test.strip_prefix(unit) else { return false };
    // In a package's name, a slash leads to another package.
    let is_subtest = rest.starts_with('/') && unit.contains("::");
    rest.is_empty() || is_subtest || ["::", " > ", "["].iter().any(|next| rest.starts_with(next))
}

/// `tests` in order, less those that only sum up subtests among them.
pub fn without_parents(tests: impl IntoIterator<Item = String>) -> Vec<String> {
    let tests: BTreeSet<String> = tests.into_iter().collect();
    let is_parent = |test: &String| {
        ["/", " > "].iter().any(|separator| {
            let start = format!("{test}{separator}");
            tests.range(start.clone()..).next().is_some_and(|next| next.starts_with(&start))
        })
    };
    tests.iter().filter(|test| !is_parent(test)).cloned().collect()
}

/// Results as they come in. A check may run a test more than once.
#[derive(Default)]
pub struct Sightings {
    tests: BTreeMap<String, BTreeSet<TestStatus>>,
    load_errors: BTreeSet<String>,
}

impl Sightings {
    pub fn add(&mut self, test: String, status: TestStatus) {
        self.tests.entry(test).or_default().insert(status);
    }

    pub fn add_load_error(&mut self, unit: String) {
        self.load_errors.insert(unit);
    }

    /// Adds the tests of a JUnit report, but for those that a runner has named already.
    pub fn add_unseen(&mut self, reported: TestResults) {
        let last_part = |name: &str| name.rsplit("::").next().unwrap_or(name).replace(" > ", " ");
        let known: BTreeSet<String> = self.tests.keys().map(|name| last_part(name)).collect();
        for (name, status) in reported {
            if !known.contains(&last_part(&name)) {
                self.add(name, status);
            }
        }
    }

    pub fn has_any(&self, matches: impl Fn(&str) -> bool) -> bool {
        self.tests.keys().chain(&self.load_errors).any(|name| matches(name))
    }

    pub fn into_result(
        self,
        run: ShellRun,
        clues: Clues,
        redact: impl Fn(&str) -> String,
    ) -> CheckResult {
        let clean = |name: &str| {
            let name = redact(&plain::inert(&name.replace(['\n', '\t'], " ")));
            plain::head(&name, MAX_NAME_CHARS).into_owned()
        };
        let mut tests = TestResults::new();
        for (name, statuses) in &self.tests {
            let status = sum_up(statuses, run.passed());
            tests
                .entry(clean(name))
                .and_modify(|known| *known = status.max(*known))
                .or_insert(status);
        }
        let load_errors = self.load_errors.iter().map(|unit| clean(unit)).collect();
        CheckResult {
            run,
            tests,
            load_errors,
            imports: BTreeSet::new(),
            clues,
            screenshots: BTreeMap::new(),
            leftovers: vec![],
        }
    }

    #[cfg(test)]
    pub fn describe(&self) -> Vec<String> {
        let tests = self.tests.iter().map(|(name, all)| format!("{name} {:?}", sum_up(all, false)));
        tests.chain(self.load_errors.iter().map(|unit| format!("{unit} does not load"))).collect()
    }
}

fn sum_up(statuses: &BTreeSet<TestStatus>, check_passed: bool) -> TestStatus {
    // One run may skip what another runs.
    let ran = || statuses.iter().copied().filter(|status| *status != TestStatus::Skipped);
    match (ran().min(), ran().max()) {
        (Some(best), Some(worst)) if best.is_green() && worst.is_red() && check_passed => {
            TestStatus::Flaky
        }
        (_, worst) => worst.unwrap_or(TestStatus::Skipped),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_holds_its_tests_and_not_its_neighbours() {
        for (test, unit, expected) in [
            ("tests/a.py::test_x[1]", "tests/a.py", true),
            ("tests/a.py::test_x[1]", "tests/a.py::test_x", true),
            ("tests/a.py::test_xy", "tests/a.py::test_x", false),
            ("shop::TestA/one", "shop::TestA", true),
            ("shop/cart::TestA", "shop", false),
        ] {
            assert_eq!(is_within(test, unit), expected, "{test} in {unit}");
        }
    }

    #[test]
    fn a_parent_is_left_out_beside_its_subtest() {
        let tests = ["p::TestA", "p::TestA#01", "p::TestA/one", "p::TestB"].map(String::from);
        assert_eq!(without_parents(tests), ["p::TestA#01", "p::TestA/one", "p::TestB"]);
    }
}
