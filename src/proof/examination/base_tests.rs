//! Whether the base's tests still hold on the commit's code.

use anyhow::Result;

use super::{Examination, Tried};
use crate::check::{CheckResult, TestStatus, is_within};
use crate::proof::compare::{BaseTests, Comparison};
use crate::proof::split::File;
use crate::task::proof::Kind;
use crate::text::tr;

const WITH_BASE_TESTS: &str = "with the base's tests and scripts";

impl Examination<'_, '_> {
    pub(super) fn with_base_tests(&mut self) -> Result<Option<Tried>> {
        let mut edits = self.split.with_base_scripts(|file| self.is_needed(file));
        let (removed, skipped) = self.both.dropped();
        let matters = |file: &File| !file.is_added() || self.both.may_affect_others(file);
        let mut with_tests = self.split.files.iter().filter(|file| file.changes_tests);
        if with_tests.any(matters) || !removed.is_empty() || !skipped.is_empty() {
            edits.extend(self.split.with_base_tests(|file| self.is_needed(file)));
        }
        let news = tr!(
            "checking the commit with the base's tests",
            "ベースのテストでコミットをチェックします"
        );
        let only = self.files_in_question()?;
        // A runner fails on a file that it is told of and does not find.
        let is_old = |path: &String| {
            self.split.files.iter().any(|file| file.path == *path && !file.is_added())
        };
        let only: Vec<String> = only.into_iter().filter(is_old).collect();
        self.try_with(edits, &only, WITH_BASE_TESTS, &news)
    }

    pub(super) fn base_tests(
        &mut self,
        old: Option<&Tried>,
        proving: &[String],
    ) -> Result<BaseTests> {
        let commit = self.both.commit;
        let mut found = self.both.base_tests(old.map_or(commit, |old| &old.result), proving);
        // A flaky test is not the change's doing.
        if let Some(old) = old.filter(|old| !found.broken.is_empty() && !old.result.was_cut()) {
            let again = self.again(WITH_BASE_TESTS, &old.edits, &old.only)?;
            found.broken.retain(|test| !again.is_green(test));
        }
        let has_run = |frozen: &&String| {
            let mut own = commit.tests.iter().filter(|(test, _)| is_within(test, frozen));
            own.any(|(_, status)| *status != TestStatus::Skipped)
        };
        found.broken.extend(self.prover.frozen.iter().filter(|test| !has_run(test)).cloned());
        Ok(found)
    }

    /// Whether `old` passes, or fails only as a linter would on the base's test files.
    pub(super) fn still_hold(&self, old: &CheckResult) -> bool {
        let have_passed = !old.tests.is_empty() || !self.split.files.iter().any(File::edits_tests);
        old.passed() || self.fails_outside_its_tests(old) && have_passed
    }

    fn fails_outside_its_tests(&self, old: &CheckResult) -> bool {
        !self.both.commit.tests.is_empty()
            && old.red().is_empty()
            && !old.was_cut()
            && !self.split.files.iter().any(File::edits_a_script)
    }

    /// If the base's tests and scripts fail with no test to name, the files that stand in for them.
    pub(super) fn files_that_hide_a_failure(
        &self,
        old: &CheckResult,
        kind: Option<Kind>,
    ) -> Vec<String> {
        let Comparison { base, commit, .. } = *self.both;
        let is_edited =
            |file: &&File| file.changes_tests && !file.is_added() || file.edits_a_script();
        let edited: Vec<&File> = self.split.files.iter().filter(is_edited).collect();
        let names_tests = !commit.tests.is_empty() || !commit.load_errors.is_empty();
        let is_refactor = self.prover.spec.is_refactor();
        let has_lost_tests = commit.tests.is_empty() && edited.iter().any(|file| file.is_deleted());
        // The change may have brought the very target or file that the check asks for.
        let may_be_the_task = base.clues.lacks_a_file()
            && old.clues.lacks_a_file()
            && (kind.is_some() || !is_refactor);
        let is_hidden = match base.passed() {
            _ if self.still_hold(old) || !old.red().is_empty() && names_tests => false,
            // The work is unverified as it is, and a linter may be all that fails.
            false if kind.is_none() && self.fails_outside_its_tests(old) && !is_refactor => false,
            false => !may_be_the_task,
            true => kind.is_none() || has_lost_tests,
        };
        edited.iter().filter(|_| is_hidden).map(|file| file.path.clone()).collect()
    }
}
