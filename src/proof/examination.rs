//! The order of the runs, and the verdict that they add up to.

use anyhow::Result;

use super::base::Unrunnable;
use super::compare::{self, BaseTests, Comparison};
use super::probe::Probe;
use super::runs::{Prover, Runs};
use super::split::{File, Role, Split};
use crate::agent::{Detail, Fault, FaultKind, Obstacle};
use crate::check::{CheckResult, SetupFailed, TestStatus, is_within};
use crate::task::proof::{Kind, Proof, Strength};
use crate::text::tr;
use crate::workspace::tree::Edits;

const WITH_BASE_TESTS: &str = "with the base's tests and scripts";
const WITHOUT_CODE: &str = "without its code";

/// How far to go once the check has run on the commit.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Nobody says that the work is done, so no further.
    Glance,
    Whole,
}

struct Examination<'a> {
    prover: &'a Prover<'a>,
    runs: Runs<'a>,
    split: &'a Split,
    both: &'a Comparison<'a>,
    proof: Proof,
}

impl Prover<'_> {
    /// Fails with [`Unrunnable`] or [`SetupFailed`] if the machine is at fault.
    pub fn examine(&self, split: &Split, depth: Depth) -> Result<Proof> {
        let (on_base, on_commit, runs) = self.on_both(split, depth)?;
        self.conclude(split, &Comparison::of(&on_base, &on_commit, split), runs, depth)
    }

    /// The check on the base and on the commit, and the checkout that the latter has left.
    pub(super) fn on_both(
        &self,
        split: &Split,
        depth: Depth,
    ) -> Result<(CheckResult, CheckResult, Runs<'_>)> {
        let Split { base, head, .. } = split;
        let was_kept = self.kept_for(base).is_some();
        let on_base = self.on_base(base)?;
        (self.say)(&tr!("checking the commit", "コミットをチェックします"));
        let mut runs = Runs::new(self)?;
        let (on_commit, setup_failed) =
            match runs.try_on(&format!("the commit, {head:.10}"), head, &[]) {
                Ok(result) => (result, false),
                Err(error) => (CheckResult::of(error.downcast::<SetupFailed>()?.0), true),
            };
        // The machine may have changed since the base was checked.
        let red = on_commit.red();
        let is_regression = on_base.passed() && !on_commit.passed() && red.is_empty()
            || red.iter().any(|test| on_base.is_green(test));
        let is_in_doubt = setup_failed
            || depth == Depth::Whole && is_regression
            || self.fault(head, &on_commit)?.is_some();
        if !was_kept || !is_in_doubt {
            return Ok((on_base, on_commit, runs));
        }
        drop(runs);
        Ok((self.on_base_again(base, &on_base)?, on_commit, Runs::new(self)?))
    }

    pub(super) fn conclude(
        &self,
        split: &Split,
        both: &Comparison,
        runs: Runs,
        depth: Depth,
    ) -> Result<Proof> {
        let Comparison { base, commit, .. } = *both;
        let mut proof = Proof::new(self.check, &split.head, &split.base, &commit.run, &base.run);
        proof.tests = both.report(&self.spec.known_failing);
        proof.imports_checkout = self.foreign_import(commit)?;
        let mut examination = Examination { prover: self, runs, split, both, proof };
        let strength = if examination.proof.imports_checkout.is_some() {
            Strength::ImportsCheckout
        } else if !both.is_no_worse() {
            Strength::Fails
        } else if depth == Depth::Whole && !split.files.is_empty() {
            examination.go_deeper()?
        } else if examination.is_still_red() {
            Strength::Fails
        } else {
            Strength::NothingBroke
        };
        Ok(examination.proof.with_strength(strength))
    }

    fn on_base_again(&self, base: &str, earlier: &CheckResult) -> Result<CheckResult> {
        let result = self.on_base_afresh(base)?;
        if earlier.passed() && !result.passed() && result.tests.is_empty() {
            let detail =
                Detail::CannotRun { obstacle: Obstacle::PassesOnlyOnce, run: result.run.into() };
            return Err(Unrunnable(Fault::new(FaultKind::Check, detail)).into());
        }
        self.keep(base, &result)?;
        Ok(result)
    }
}

/// The check on a variant of the commit.
struct Tried {
    edits: Edits,
    /// The files to which the run was narrowed, if it was.
    only: Vec<String>,
    result: CheckResult,
}

impl Examination<'_> {
    fn go_deeper(&mut self) -> Result<Strength> {
        let old = self.with_base_tests()?;
        let without = self.without_code()?;
        let flipped = without.iter().flat_map(|without| self.both.proving(&without.result));
        let flipped: Vec<String> = flipped.collect();
        let (proving, only) = match &without {
            Some(without) if !flipped.is_empty() => self.confirm(&flipped, without)?,
            _ => Default::default(),
        };
        let BaseTests { rewritten, mut broken } = self.base_tests(old.as_ref(), &flipped)?;
        // The exit code of a narrowed run says nothing.
        let old_run = old.as_ref().map(|old| old.result.run.clone());
        let old = old.filter(|old| old.only.is_empty()).map(|old| old.result);
        let kind = match &without {
            _ if !proving.is_empty() => Some(Kind::Tests),
            Some(without) if flipped.is_empty() && broken.is_empty() => {
                self.proves_by_exit_code(without, old.as_ref())?.then_some(Kind::ExitCode)
            }
            _ => None,
        };
        if let Some(old) = old.as_ref().filter(|_| broken.is_empty()) {
            broken = self.files_that_hide_a_failure(old, kind);
        }
        let is_red = self.is_still_red();
        let strength = match kind {
            _ if !broken.is_empty() => Strength::BreaksBaseTests,
            None if is_red && !self.prover.spec.is_refactor() => Strength::Fails,
            _ if is_red => Strength::StillFailing,
            None => Strength::NothingBroke,
            Some(_) => Strength::ProvesChange,
        };
        if let Some(without) = without.filter(|_| kind.is_some() && broken.is_empty()) {
            let commit = self.both.commit;
            let probe = Probe { split: self.split, commit, proving: &proving, only: &only };
            self.proof.hunks = probe.run(self.prover, &mut self.runs, &without.result)?;
        }
        if let Some(tests) = &mut self.proof.tests {
            tests.unstable = flipped.into_iter().filter(|test| !proving.contains(test)).collect();
            tests.changed.retain(|test| !rewritten.contains(test) && !broken.contains(test));
            tests.removed.retain(|test| !rewritten.contains(test));
            tests.red_to_green_count = proving.len();
            tests.red_to_green = proving;
            tests.rewritten = rewritten;
        }
        self.proof.kind = kind;
        self.proof.broken = broken;
        self.proof.on_commit_with_base_tests = old_run;
        Ok(strength)
    }

    /// Whether something fails before and after that the person has not excused.
    fn is_still_red(&self) -> bool {
        let known = &self.prover.spec.known_failing;
        self.both.commit.red().iter().any(|test| !compare::is_listed(test, known))
    }

    /// `None` if the edits leave the commit as it is.
    fn try_with(
        &mut self,
        edits: Edits,
        only: &[String],
        label: &str,
        news: &str,
    ) -> Result<Option<Tried>> {
        let variant = self.split.variant(edits.clone())?;
        if variant == self.split.head {
            return Ok(None);
        }
        (self.prover.say)(news);
        Ok(Some(Tried { result: self.runs.on(label, &variant, only)?, edits, only: only.into() }))
    }

    fn again(&mut self, label: &str, edits: &Edits, only: &[String]) -> Result<CheckResult> {
        self.runs.on(&format!("again, {label}"), &self.split.variant(edits.clone())?, only)
    }

    /// Whether the base's own check asks for a file that the change adds.
    fn is_needed(&self, added: &File) -> bool {
        let name = added.path.rsplit('/').next().unwrap_or(&added.path);
        self.prover.check.contains(name)
            || self.prover.spec.setup.iter().any(|setup| setup.contains(name))
            || self.both.base.run.output.contains(name)
            || added.role == Role::Test && self.both.commit.tests.is_empty()
    }

    /// The changed test files, if no test outside them can come out otherwise. Else none.
    fn files_in_question(&self) -> Result<Vec<String>> {
        let Comparison { base, commit, .. } = *self.both;
        let changed = self.split.files.iter().filter(|file| file.changes_tests);
        let paths: Vec<String> = changed.map(|file| file.path.clone()).collect();
        // Cargo names a doctest's file, but cannot be told to run only that.
        let has_tests = |path: &String| {
            !path.ends_with(".rs") && commit.tests.keys().any(|test| is_within(test, path))
        };
        let (removed, skipped) = self.both.dropped();
        let is_inside = |test: &String| paths.iter().any(|path| is_within(test, path));
        let is_contained = base.passed()
            && commit.passed()
            && paths.iter().all(has_tests)
            && removed.iter().chain(&skipped).all(is_inside)
            && !self.split.files.iter().any(File::edits_a_script)
            && !self.split.has_shared_tests()?;
        Ok(if is_contained { paths } else { vec![] })
    }

    fn with_base_tests(&mut self) -> Result<Option<Tried>> {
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

    fn base_tests(&mut self, old: Option<&Tried>, proving: &[String]) -> Result<BaseTests> {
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

    /// `None` if nothing could fail there that passes on the commit.
    fn without_code(&mut self) -> Result<Option<Tried>> {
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
    fn confirm(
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
    fn proves_by_exit_code(&mut self, without: &Tried, old: Option<&CheckResult>) -> Result<bool> {
        let Comparison { base, commit, .. } = *self.both;
        let fails = |result: &CheckResult| {
            let is_explained =
                !base.passed() || commit.tests.is_empty() || result.clues.has_build_error();
            let has_red_test = result.tests.values().any(|status| status.is_red());
            !result.run.passed() && !result.was_cut() && !has_red_test && is_explained
        };
        let mut edits = self.split.with_base_scripts(|file| self.is_needed(file));
        let must_hold = !base.passed() || !edits.is_empty();
        let holds = !must_hold || old.is_none_or(CheckResult::passed);
        if !commit.passed() || !fails(&without.result) || !holds {
            return Ok(false);
        }
        (self.prover.say)(&tr!("running the check again", "チェックを再実行します"));
        edits.extend(without.edits.clone());
        Ok(fails(&self.again("without its code, with the base's scripts", &edits, &[])?)
            && self.again("the commit", &Edits::new(), &[])?.passed())
    }

    /// If the base's tests and scripts fail with no test to name, the files that stand in for them.
    fn files_that_hide_a_failure(&self, old: &CheckResult, kind: Option<Kind>) -> Vec<String> {
        let Comparison { base, commit, .. } = *self.both;
        let is_edited =
            |file: &&File| file.changes_tests && !file.is_added() || file.edits_a_script();
        let edited: Vec<&File> = self.split.files.iter().filter(is_edited).collect();
        let has_lost_tests = commit.tests.is_empty() && edited.iter().any(|file| file.is_deleted());
        // The change may have brought the very target or file that the check asks for.
        let may_be_the_task = base.clues.lacks_a_file()
            && old.clues.lacks_a_file()
            && (kind.is_some() || !self.prover.spec.is_refactor());
        let is_hidden = match base.passed() {
            _ if old.run.passed() || !old.red().is_empty() && !commit.tests.is_empty() => false,
            false => !may_be_the_task,
            true => kind.is_none() || has_lost_tests,
        };
        edited.iter().filter(|_| is_hidden).map(|file| file.path.clone()).collect()
    }
}
