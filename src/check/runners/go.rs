//! `go test`, from its verbose output. `GOFLAGS=-json` would also change `go list` and `go vet`.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::check::results::{Sightings, TestStatus};

/// More would not fit in a variable.
const MAX_SELECTED: usize = 200;

static START: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^=== (RUN|PAUSE|CONT|NAME) +(\S*)$").expect("tested"));
// What a test prints may lack its newline.
static RESULT: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)$").expect("tested"));
static PACKAGE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:ok  |FAIL)\t(\S+)(?:\t|( \[(?:build|setup) failed\]))").expect("tested")
});

/// Results come before the line that names their package.
#[derive(Default)]
pub struct Reader {
    /// Tests that have started, with their results.
    tests: BTreeMap<String, Option<TestStatus>>,
    was_cut: bool,
    /// For `go test -json`, whose packages run side by side.
    packages: BTreeMap<String, Reader>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct JsonEvent {
    package: String,
    output: String,
}

/// Flags that only `go test` takes up. A cached result would repeat a flaky pass.
pub fn flags(only: &[String]) -> String {
    let tests = only.iter().filter_map(|name| name.split_once("::")?.1.split('/').next());
    let is_go = |test: &&str| {
        ["Test", "Example", "Fuzz"].iter().any(|start| test.starts_with(start))
            && test.chars().all(|c| c.is_alphanumeric() || c == '_')
    };
    let tests = Vec::from_iter(tests.filter(is_go).collect::<BTreeSet<_>>());
    match tests.len() {
        1..=MAX_SELECTED => format!("-test.v -test.count=1 -test.run=^({})$", tests.join("|")),
        _ => "-test.v -test.count=1".into(),
    }
}

impl Reader {
    /// Returns whether the line would have been printed without `-v`.
    pub fn read(&mut self, line: &str, seen: &mut Sightings) -> bool {
        if line.starts_with("{\"Time\"")
            && let Ok(JsonEvent { package, output }) = serde_json::from_str(line)
        {
            self.packages.entry(package).or_default().read(output.trim_end_matches('\n'), seen);
        } else if let Some(start) = START.captures(line) {
            if &start[1] == "RUN" {
                self.tests.entry(start[2].into()).or_default();
            }
            return false;
        } else if let Some(result) = RESULT.captures(line) {
            let status = match &result[1] {
                "PASS" => TestStatus::Passed,
                "SKIP" => TestStatus::Skipped,
                _ => TestStatus::Failed,
            };
            let known = self.tests.entry(result[2].into()).or_default();
            *known = Some(status).max(*known);
            return status == TestStatus::Failed;
        } else if let Some(end) = PACKAGE.captures(line) {
            let package = &end[1];
            if end.get(2).is_some() {
                seen.add_load_error(package.into());
            }
            let unfinished = match std::mem::take(&mut self.was_cut) {
                true => TestStatus::TimedOut,
                false => TestStatus::Failed,
            };
            // A panic leaves no result for the tests beside the one that it came from.
            let has_culprit = self.tests.values().any(|status| *status == Some(TestStatus::Failed));
            let unfinished = (!has_culprit && line.starts_with("FAIL")).then_some(unfinished);
            for (name, status) in std::mem::take(&mut self.tests) {
                if let Some(status) = status.or(unfinished) {
                    seen.add(format!("{package}::{name}"), status);
                }
            }
        } else if line.starts_with("panic: test timed out") || line == "signal: killed" {
            self.was_cut = true;
        }
        true
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_belong_to_the_package_that_follows_them() {
        let output = "=== RUN   TestA\n=== RUN   TestA/one\nno newline--- FAIL: TestA (0.00s)\n    \
            --- SKIP: TestA/one (0.00s)\nFAIL\nFAIL\tshop/a\t0.01s\n\
            FAIL\tshop/b [build failed]\n\
            === RUN   TestC\npanic: test timed out after 1s\nFAIL\tshop/c\t1.0s\n\
            {\"Time\":\"\",\"Package\":\"shop/d\",\"Output\":\"--- PASS: TestD (0.00s)\\n\"}\n\
            {\"Time\":\"\",\"Package\":\"shop/d\",\"Output\":\"ok  \\tshop/d\\t0.1s\\n\"}";
        let mut reader = Reader::default();
        let mut seen = Sightings::default();
        let kept = output.lines().filter(|line| reader.read(line, &mut seen)).count();
        assert_eq!(kept, 8);
        let expected = [
            "shop/a::TestA Failed",
            "shop/a::TestA/one Skipped",
            "shop/c::TestC TimedOut",
            "shop/d::TestD Passed",
            "shop/b does not load",
        ];
        assert_eq!(seen.describe(), expected);
    }
}
