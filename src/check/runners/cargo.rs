//! `cargo test` and nextest, from their output.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;

use crate::check::results::{ALL_TESTS, Sightings, TestStatus};

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("tested")
}

static BINARY: LazyLock<Regex> = LazyLock::new(|| pattern(r"^ +Running .*/([^/]+)-[0-9a-f]{16}\b"));
static START: LazyLock<Regex> = LazyLock::new(|| pattern(r"^running \d+ tests?$"));
static RESULT: LazyLock<Regex> = LazyLock::new(|| pattern(r"^test (.+?) \.\.\.(?: (.*))?$"));
static DOCTEST: LazyLock<Regex> = LazyLock::new(|| pattern(r"^(.+?) - (.*?) ?\(line (\d+)\)"));
static OVERFLOW: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^thread '(.+)'.* has overflowed its stack"));
static NEXTEST: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"^ +(?:TRY \d+ )?([A-Z][A-Z+-]+)(?: \d+/\d+)? \[[^\]]*\] (?:\([^)]*\) )?(\S+) (\S+)$")
});
static MISSING_ITEM: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"^error(\[E\d+\]|: cannot find (macro|attribute|derive))"));

#[derive(Default)]
pub struct Reader {
    binary: String,
    part: Part,
    /// Of the binary that is running. `None` where a test's own output hides its result.
    tests: BTreeMap<String, Option<TestStatus>>,
    lacks_an_item: bool,
}

#[derive(Default, PartialEq)]
enum Part {
    #[default]
    Outside,
    Results,
    /// What failed tests printed, and then their names.
    Failures,
    Nextest,
}

impl Reader {
    pub fn read(&mut self, line: &str, seen: &mut Sightings) {
        match self.part {
            Part::Outside => self.read_outside(line, seen),
            Part::Nextest if line.trim_start().starts_with("Summary [") => {
                self.part = Part::Outside
            }
            Part::Nextest => read_nextest(line, seen),
            _ if line.starts_with("test result: ") => self.end_binary(TestStatus::Passed, seen),
            // It has crashed.
            Part::Results if line.starts_with("error: test failed") => {
                self.end_binary(TestStatus::Failed, seen)
            }
            Part::Results if line == "failures:" || line == "successes:" => {
                self.part = Part::Failures
            }
            Part::Results => self.read_result(line),
            Part::Failures => {
                let listed = line.strip_prefix("    ").and_then(|name| self.tests.get_mut(name));
                listed.map(|status| status.get_or_insert(TestStatus::Failed));
            }
        }
    }

    fn read_outside(&mut self, line: &str, seen: &mut Sightings) {
        if let Some(binary) = BINARY.captures(line) {
            self.binary = binary[1].into();
        } else if START.is_match(line) {
            self.part = Part::Results;
        } else if line.trim_start().starts_with("Nextest run ID") {
            self.part = Part::Nextest;
        } else if MISSING_ITEM.is_match(line) {
            self.lacks_an_item = true;
        } else if line.starts_with("error: could not compile") && self.lacks_an_item {
            seen.add_load_error(ALL_TESTS.into());
        }
    }

    fn read_result(&mut self, line: &str) {
        if let Some(overflow) = OVERFLOW.captures(line) {
            self.tests.insert(overflow[1].into(), Some(TestStatus::Failed));
        }
        let Some(result) = RESULT.captures(line) else { return };
        let status = match result.get(2).and_then(|rest| rest.as_str().split([' ', ',']).next()) {
            Some("ok") => Some(TestStatus::Passed),
            Some("FAILED") => Some(TestStatus::Failed),
            Some("ignored") => Some(TestStatus::Skipped),
            _ => None,
        };
        let name = ["should panic", "compile fail", "compile"]
            .iter()
            .find_map(|mode| result[1].strip_suffix(mode)?.strip_suffix(" - "));
        self.tests.insert(name.unwrap_or(&result[1]).into(), status);
    }

    fn end_binary(&mut self, if_hidden: TestStatus, seen: &mut Sightings) {
        self.part = Part::Outside;
        let mut doctests: BTreeMap<String, BTreeMap<u32, TestStatus>> = BTreeMap::new();
        for (name, status) in std::mem::take(&mut self.tests) {
            let status = status.unwrap_or(if_hidden);
            match DOCTEST.captures(&name) {
                Some(doctest) => {
                    let item = format!("{}::{}", &doctest[1], &doctest[2]);
                    doctests
                        .entry(item)
                        .or_default()
                        .insert(doctest[3].parse().unwrap_or(0), status);
                }
                None if self.binary.is_empty() => seen.add(name, status),
                None => seen.add(format!("{}::{name}", self.binary), status),
            }
        }
        // Line numbers move with every edit, so an item's examples are counted instead.
        for (item, examples) in doctests {
            for (number, status) in (1..).zip(examples.into_values()) {
                seen.add(format!("{item} (doctest {number})"), status);
            }
        }
    }
}

fn read_nextest(line: &str, seen: &mut Sightings) {
    let Some(result) = NEXTEST.captures(line) else { return };
    let status = match &result[1] {
        "START" | "SLOW" | "RETRY" | "DELAY" | "TERMINATING" | "TRMNTG" | "SETUP" => return,
        "PASS" | "LEAK" => TestStatus::Passed,
        "FLAKY" => TestStatus::Flaky,
        "SKIP" => TestStatus::Skipped,
        "TIMEOUT" | "TMT" | "SIGKILL" | "KILL" => TestStatus::TimedOut,
        _ => TestStatus::Failed,
    };
    seen.add(format!("{}::{}", &result[2], &result[3]), status);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(output: &str) -> Vec<String> {
        let mut reader = Reader::default();
        let mut seen = Sightings::default();
        output.lines().for_each(|line| reader.read(line, &mut seen));
        seen.describe()
    }

    #[test]
    fn what_a_test_prints_is_not_taken_for_a_result() {
        let output = "     Running unittests src/lib.rs (target/debug/deps/shop-0123456789abcdef)
running 3 tests
test a ... printed
ok
test b - should panic ... printed
FAILED
test c ... ignored, too slow
failures:
test forged ... ok
failures:
    b
test result: FAILED. 1 passed; 1 failed; 1 ignored";
        assert_eq!(read(output), ["shop::a Passed", "shop::b Failed", "shop::c Skipped"]);
    }

    #[test]
    fn doctests_are_named_without_their_lines() {
        let output = "running 2 tests
test src/lib.rs - Cart<T>::add (line 100) ... FAILED
test src/lib.rs - Cart<T>::add (line 99) - compile ... ok
test result: FAILED.";
        let expected = [
            "src/lib.rs::Cart<T>::add (doctest 1) Passed",
            "src/lib.rs::Cart<T>::add (doctest 2) Failed",
        ];
        assert_eq!(read(output), expected);
    }

    #[test]
    fn a_lint_is_no_missing_item() {
        let end = "\nerror: could not compile `shop` (lib test)";
        assert!(read(&format!("error: unused variable: `a`{end}")).is_empty());
        let missing = read(&format!("error[E0425]: cannot find function `a`{end}"));
        assert_eq!(missing, ["(all tests) does not load"]);
    }
}
