//! What fails once the commit's code is taken out, and whether it does so twice.

use anyhow::Result;

use super::{Examination, Tried};
use crate::check::{CheckResult, TestStatus};
use crate::proof::compare::{self, Comparison};
use crate::text::tr;
use crate::workspace::tree::Edits;

const WITHOUT_CODE: &str = "without its code";

impl Examination<'_, '_> {
    /// `None` if nothing could fail there that passes on the commit.
    pub(super) fn without_code(&mut self) -> Result<Option<Tried>> {
        let files = &self.split.files;
        let has_new_checks = files.iter().any(|file| file.changes_tests || file.edits_a_script());
        if self.both.base.passed() && !has_new_checks {
            return Ok(None);
        }
        let news =
            tr!("checking the commit without its code", "コミットからコードを除いてチェックします");
        let only = self.files_in_question()?;
        let mut tried = self.try_with(self.split.without_code(), &only, WITHOUT_CODE, &news)?;
        let has_no_proof = |tried: &Tried| self.both.proving(&tried.result).is_empty();
        if !only.is_empty() && tried.as_ref().is_some_and(has_no_proof) {
            tried = self.try_with(self.split.without_code(), &[], WITHOUT_CODE, &news)?;
        }
        // The change may be an upgrade, or a manifest may name a file that has been taken out.
        let shows_nothing = tried.as_ref().is_none_or(|Tried { result, .. }| {
            result.passed() || result.red().is_empty() && !self.both.commit.tests.is_empty()
        });
        let mut edits = self.split.with_base_manifests();
        if shows_nothing && !edits.is_empty() {
            self.runs.installs_differ = true;
            edits.extend(self.split.without_code());
            let second = self.try_with(edits, &[], "without its code and its manifests", &news)?;
            // An import error may now be for want of a library that only a test needs.
            let has_run = tried.as_ref().is_some_and(|first| first.result.passed());
            let second = second.filter(|second| !has_run || second.result.load_errors.is_empty());
            tried = second.or(tried);
        }
        let shown = tried.as_ref().filter(|_| has_new_checks);
        self.proof.on_base_with_tests = shown.map(|tried| tried.result.run.clone());
        Ok(tried)
    }

    /// Those of `flipped` that fail and pass a second time. With them comes the selection of tests
    /// that runs them, which is empty if they need the others beside them.
    pub(super) fn confirm(
        &mut self,
        flipped: &[String],
        without: &Tried,
    ) -> Result<(Vec<String>, Vec<String>)> {
        (self.prover.say)(&tr!(
            "running the proving tests again",
            "証拠となるテストを再実行します"
        ));
        let commit = self.both.commit;
        let mut only = flipped;
        loop {
            // A build error is no matter of chance.
            let failed = match flipped.iter().all(|test| without.result.did_not_load(test)) {
                true => without.result.clone(),
                false => self.again(WITHOUT_CODE, &without.edits, only)?,
            };
            let passed = self.again("the commit", &Edits::new(), only)?;
            let passes = |test: &String| passed.status(test) == Some(TestStatus::Passed);
            let holds = |test: &&String| passes(test) && compare::fails(&failed, test);
            let held: Vec<String> = flipped.iter().filter(holds).cloned().collect();
            let was_narrowed = !only.is_empty() && passed.tests.len() < commit.tests.len();
            if !was_narrowed || held.len() == flipped.len() {
                return Ok((held, only.into()));
            }
            only = &[];
        }
    }

    /// Whether the base's scripts fail without the code, outside any named test, and pass with it.
    pub(super) fn proves_by_exit_code(
        &mut self,
        without: &Tried,
        old: Option<&CheckResult>,
    ) -> Result<bool> {
        let Comparison { base, commit, .. } = *self.both;
        let fails = |result: &CheckResult| {
            let is_explained = !base.passed()
                || commit.tests.is_empty()
                || result.clues.has_build_error()
                || result.clues.has_crash();
            let has_red_test = result.tests.values().any(|status| status.is_red());
            !result.run.passed() && !result.was_cut() && !has_red_test && is_explained
        };
        let mut edits = self.split.with_base_scripts(|file| self.is_needed(file));
        let must_hold = !base.passed() || !edits.is_empty();
        let holds = !must_hold || old.is_none_or(|old| self.still_hold(old));
        if !commit.passed() || !fails(&without.result) || !holds {
            return Ok(false);
        }
        (self.prover.say)(&tr!("running the check again", "チェックを再実行します"));
        edits.extend(without.edits.clone());
        Ok(fails(&self.again("without its code, with the base's scripts", &edits, &[])?)
            && self.again("the commit", &Edits::new(), &[])?.passed())
    }
}
