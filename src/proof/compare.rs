//! What runs of a check say of each test, held against one another. Pure.

use std::collections::BTreeSet;

use globset::Glob;

use super::inline;
use super::locate::{Places, Side};
use super::split::{File, Role, Split};
use crate::check::{ALL_TESTS, CheckResult, TestStatus, is_within, without_parents};
use crate::task::proof::{Counts, TestReport};

/// The check on the base and on the commit.
pub struct Comparison<'a> {
    pub base: &'a CheckResult,
    pub commit: &'a CheckResult,
    split: &'a Split,
    known_failing: &'a [String],
    old_places: Places<'a>,
    new_places: Places<'a>,
}

/// What the change has done to the base's tests.
#[derive(Default)]
pub struct BaseTests {
    /// Green ones that it breaks, in files that have gained a proving test.
    pub rewritten: Vec<String>,
    /// The others that no longer hold.
    pub broken: Vec<String>,
}

impl<'a> Comparison<'a> {
    pub fn of(
        base: &'a CheckResult,
        commit: &'a CheckResult,
        split: &'a Split,
        known_failing: &'a [String],
    ) -> Self {
        let files = &split.files;
        Self {
            split,
            known_failing,
            base,
            commit,
            old_places: Places::of(base.tests.keys(), files, Side::Base),
            new_places: Places::of(commit.tests.keys(), files, Side::Commit),
        }
    }

    /// The tests that fail on the commit and did not on the base.
    pub fn newly_red(&self) -> Vec<String> {
        self.commit.red().into_iter().filter(|test| !self.was_red(test)).collect()
    }

    /// A test that has only now come to load, and fails, is most likely unfinished work.
    fn was_red(&self, test: &str) -> bool {
        self.base.status(test).is_some_and(TestStatus::is_red)
            || self.base.load_errors.contains(test)
            || self.base.did_not_load(test) && is_listed(test, self.known_failing)
    }

    /// Whether the commit fails, if at all, only where the base did.
    pub fn is_no_worse(&self) -> bool {
        let is_explained = self.commit.run.passed()
            || !self.commit.red().is_empty()
                && !self.commit.clues.complains_beyond(&self.base.clues);
        is_explained
            && !self.commit.was_cut()
            && !self.commit.load_errors.contains(ALL_TESTS)
            && self.newly_red().is_empty()
    }

    /// The tests that pass on the commit, and fail `without` its code.
    pub fn proving(&self, without: &CheckResult) -> Vec<String> {
        let passed = self.commit.tests.iter().filter(|(_, status)| **status == TestStatus::Passed);
        let (unloaded, failed): (Vec<&String>, Vec<&String>) = passed
            .map(|(test, _)| test)
            .filter(|test| fails(without, test))
            .partition(|test| without.did_not_load(test));
        // A build error takes down the tests around the one that needs the new code.
        let edited = self.new_places.edited(Side::Commit);
        let is_new = |test: &&String| !self.base.is_green(test) || edited.contains(test.as_str());
        let is_near = |test: &&String| self.new_places.is_in_a_changed_file(test);
        let mut causes: Vec<&String> = unloaded.iter().copied().filter(is_new).collect();
        if causes.is_empty() {
            causes = unloaded.into_iter().filter(is_near).collect();
        }
        without_parents(failed.into_iter().chain(causes).cloned())
    }

    /// Whether a file that the change adds to the tests could bear on the base's, as a fixture can.
    pub fn may_affect_others(&self, added: &File) -> bool {
        !self.new_places.has_tests_in(added) || !self.base.passed()
    }

    /// `old` is the check with the commit's code and the base's tests and scripts.
    pub fn base_tests(&self, old: &CheckResult, proving: &[String]) -> BaseTests {
        let edited = self.old_places.edited(Side::Base);
        let is_dropped = |test: &str| !self.commit.is_green(test) && !self.commit.is_red(test);
        let is_worse = old.was_cut() || old.red().iter().any(|test| !self.commit.is_red(test));
        let known = self.base.tests.keys().chain(old.tests.keys()).collect::<BTreeSet<_>>();
        let suspects = known.into_iter().filter(|test| {
            let is_red_now = self.commit.status(test).is_some_and(TestStatus::is_red);
            match self.base.status(test) {
                _ if is_red_now || old.is_green(test) => false,
                Some(TestStatus::Skipped) => false,
                None if inline::is_stand_in(test) => false,
                _ if old.status(test).is_some_and(TestStatus::is_red) => true,
                _ if let Some(status) = on_a_stand_in(old, test) => status.is_red(),
                // It must be seen to pass, in its old form or in a file that has not changed.
                Some(status) if status.is_red() => {
                    !self.commit.is_green(test) || self.old_places.is_in_a_changed_file(test)
                }
                _ if is_dropped(test) && self.went_with_its_code(test) => true,
                // A build error, a panic or a hang has hidden its result.
                _ => {
                    let is_hidden = is_worse && !old.tests.contains_key(*test);
                    is_hidden && (is_dropped(test) || edited.contains(test.as_str()))
                }
            }
        });
        let homes: BTreeSet<&str> = proving.iter().map(|test| self.new_places.home(test)).collect();
        let is_rewritten = |test: &String| {
            let file = self.old_places.file_of(test).filter(|file| file.is_deleted());
            let successor = file.and_then(|file| self.split.successor_of(file)).filter(|file| {
                let is_namesake = |other: &&String| own_name(other) == own_name(test);
                let mut namesakes = self.commit.tests.keys().filter(is_namesake);
                namesakes.any(|other| self.new_places.home(other) == file.path)
            });
            self.base.is_green(test)
                && self.commit.status(test) != Some(TestStatus::Skipped)
                && homes.contains(successor.map_or(self.old_places.home(test), |file| &file.path))
        };
        let (rewritten, mut broken): (Vec<_>, Vec<_>) =
            without_parents(suspects.cloned()).into_iter().partition(is_rewritten);
        let never_loads = |unit: &&String| {
            self.base.did_not_load(unit) && !self.commit.load_errors.contains(*unit)
        };
        broken.extend(old.load_errors.iter().filter(never_loads).cloned());
        BaseTests { rewritten, broken }
    }

    /// Whether `test` stood in a source file that is gone, and has not moved to another.
    fn went_with_its_code(&self, test: &str) -> bool {
        let file = self.old_places.file_of(test);
        file.is_some_and(|file| file.role == Role::Code && file.is_deleted())
            && self.commit.tests.keys().all(|other| own_name(other) != own_name(test))
    }

    /// The base's tests that the commit no longer runs, and those that it skips.
    pub fn dropped(&self) -> (Vec<String>, Vec<String>) {
        let ran = self.base.tests.iter().filter(|(_, status)| **status != TestStatus::Skipped);
        let with = |status: Option<TestStatus>| {
            let tests = ran.clone().map(|(test, _)| test);
            let tests = tests.filter(|test| self.commit.status(test) == status);
            without_parents(tests.filter(|test| !self.commit.did_not_load(test)).cloned())
        };
        (with(None), with(Some(TestStatus::Skipped)))
    }

    /// `None` if neither run has named a test.
    pub fn report(&self) -> Option<TestReport> {
        if self.base.tests.is_empty() && self.commit.tests.is_empty() {
            return None;
        }
        let still_red = self.commit.red().into_iter().filter(|test| self.was_red(test));
        let (known_failing, still_failing) =
            still_red.partition(|test| is_listed(test, self.known_failing));
        // A check that has failed may not have come to all of its tests.
        let (removed, skipped) =
            if self.is_no_worse() { self.dropped() } else { Default::default() };
        let edited = self.old_places.edited(Side::Base).into_iter();
        let changed = edited.filter(|test| self.commit.is_green(test)).map(String::from);
        Some(TestReport {
            before: counts(self.base),
            after: counts(self.commit),
            removed,
            skipped,
            changed: without_parents(changed),
            failing: self.newly_red(),
            still_failing,
            known_failing,
            ..TestReport::default()
        })
    }
}

/// Whether `test` fails in `result` by an assertion, an error or for want of something to import.
pub fn fails(result: &CheckResult, test: &str) -> bool {
    !result.was_cut()
        && match result.status(test) {
            Some(status) => status == TestStatus::Failed,
            None => {
                result.did_not_load(test) || on_a_stand_in(result, test) == Some(TestStatus::Failed)
            }
        }
}

/// How a doctest fared whose item is missing from the code that was run.
fn on_a_stand_in(result: &CheckResult, test: &str) -> Option<TestStatus> {
    let file = test.split("::").next().unwrap_or(test);
    let beside =
        result.tests.range(file.to_owned()..).take_while(|(other, _)| other.starts_with(file));
    let stand_ins = beside.filter(|(other, _)| inline::is_stand_in_for(other, test));
    stand_ins.map(|(_, status)| *status).max()
}

/// The failing tests that `excused` does not list. `None` if the check passes but for those listed.
pub fn unexcused(result: &CheckResult, excused: &[String]) -> Option<Vec<String>> {
    let red = result.red();
    let is_excused = !red.is_empty() && red.iter().all(|test| is_listed(test, excused));
    let others = red.into_iter().filter(|test| test != ALL_TESTS && !is_listed(test, excused));
    (!result.passed() && !is_excused).then(|| others.collect())
}

/// An entry is a test's name, its end after a `::`, a file or suite that holds it, or a glob.
pub fn is_listed(test: &str, entries: &[String]) -> bool {
    let starts = test.match_indices("::").chain(test.match_indices(" > "));
    let ends: Vec<&str> = starts.map(|(at, mark)| &test[at + mark.len()..]).chain([test]).collect();
    entries.iter().any(|entry| {
        let glob = entry.contains('*').then(|| Glob::new(entry).ok()).flatten();
        let glob = glob.map(|glob| glob.compile_matcher());
        let matches = |end| is_within(end, entry) || glob.iter().any(|glob| glob.is_match(end));
        ends.iter().copied().any(matches)
    })
}

fn own_name(test: &str) -> &str {
    test.rsplit("::").next().unwrap_or(test)
}

fn counts(result: &CheckResult) -> Option<Counts> {
    let count = |matches: fn(TestStatus) -> bool| {
        result.tests.values().filter(|status| matches(**status)).count()
    };
    (!result.tests.is_empty()).then(|| Counts {
        passed: count(TestStatus::is_green),
        failed: count(TestStatus::is_red),
        skipped: count(|status| status == TestStatus::Skipped),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_known_failure_is_named_whole_or_by_its_end_its_file_or_a_glob() {
        let test = "tests/test_net.py::Online::test_get[v6]";
        for (entry, expected) in [
            (test, true),
            ("test_get", true),
            ("Online", true),
            ("tests/test_net.py", true),
            ("tests/*_net.py::*", true),
            ("test_g", false),
            ("get", false),
            ("test_get[v4]", false),
        ] {
            assert_eq!(is_listed(test, &[entry.into()]), expected, "{entry}");
        }
    }
}
