//! The order of the runs, and the verdict that they add up to.

use anyhow::Result;

use super::base::Unrunnable;
use super::compare::{self, BaseTests, Comparison};
use super::probe::Probe;
use super::runs::{Prover, Runs};
use super::split::{File, Role, Split};
use crate::agent::{Detail, Fault, FaultKind, Obstacle};
use crate::check::{CheckResult, SetupFailed};
use crate::task::proof::{Kind, Proof, Strength, TestReport};
use crate::text::tr;
use crate::workspace::tree::Edits;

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
        self.conclude(split, &Comparison::of(&on_base, &on_commit, &split.files), runs, depth)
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

impl Examination<'_> {
    fn go_deeper(&mut self) -> Result<Strength> {
        let has_manifest = self.split.files.iter().any(|file| file.role == Role::Manifest);
        self.runs.installs_differ = has_manifest && self.split.is_only_settings();
        let old = self.with_base_tests()?;
        let without_code = self.split.without_code();
        let without = self.without_code(&without_code)?;
        let flipped =
            without.as_ref().map(|without| self.both.proving(without)).unwrap_or_default();
        let (proving, only) = match &without {
            Some(without) if !flipped.is_empty() => {
                self.confirm(&flipped, without, &without_code)?
            }
            _ => Default::default(),
        };
        let mut base_tests =
            self.both.base_tests(old.as_ref().unwrap_or(self.both.commit), &flipped);

        let kind = match &without {
            _ if !proving.is_empty() => Some(Kind::Tests),
            Some(without) if flipped.is_empty() && base_tests.broken.is_empty() => {
                self.proves_by_exit_code(without, old.as_ref())?.then_some(Kind::ExitCode)
            }
            _ => None,
        };
        if let Some(old) = old.as_ref().filter(|_| base_tests.broken.is_empty()) {
            base_tests.broken = self.files_that_hide_a_failure(old, kind);
        }
        let BaseTests { rewritten, broken } = base_tests;
        let is_red = self.is_still_red();
        let strength = match kind {
            _ if !broken.is_empty() => Strength::BreaksBaseTests,
            None if is_red && !self.prover.spec.is_refactor() => Strength::Fails,
            _ if is_red => Strength::StillFailing,
            None => Strength::NothingBroke,
            Some(_) => Strength::ProvesChange,
        };
        if kind.is_some() && broken.is_empty() {
            let probe = Probe {
                split: self.split,
                commit: self.both.commit,
                proving: &proving,
                only: &only,
            };
            self.proof.hunks = probe.run(self.prover, &mut self.runs, without.as_ref())?;
        }
        self.proof.kind = kind;
        self.proof.broken = broken;
        self.proof.on_commit_with_base_tests = old.map(|old| old.run);
        if let Some(tests) = self.proof.tests.take() {
            let unstable = flipped.iter().filter(|test| !proving.contains(test)).cloned().collect();
            let changed =
                tests.changed.iter().filter(|test| !rewritten.contains(test)).cloned().collect();
            let removed =
                tests.removed.iter().filter(|test| !rewritten.contains(test)).cloned().collect();
            self.proof.tests = Some(TestReport {
                red_to_green_count: proving.len(),
                red_to_green: proving,
                rewritten,
                changed,
                removed,
                unstable,
                ..tests
            });
        }
        Ok(strength)
    }

    /// Whether something fails before and after that the person has not excused.
    fn is_still_red(&self) -> bool {
        let known = &self.prover.spec.known_failing;
        self.both.commit.red().iter().any(|test| !compare::is_listed(test, known))
    }

    /// Whether the base's own check asks for a file that the change adds.
    fn is_needed(&self, added: &File) -> bool {
        let name = added.path.rsplit('/').next().unwrap_or(&added.path);
        self.prover.check.contains(name)
            || self.prover.spec.setup.iter().any(|setup| setup.contains(name))
            || self.both.base.run.output.contains(name)
            || added.role == Role::Test && self.both.commit.tests.is_empty()
    }

    /// `None` if it would be the same as on the commit.
    fn with_base_tests(&mut self) -> Result<Option<CheckResult>> {
        let mut edits = self.split.with_base_scripts(|file| self.is_needed(file));
        let (removed, skipped) = self.both.dropped();
        let matters = |file: &File| !file.is_added() || self.both.may_affect_others(file);
        let mut with_tests = self.split.files.iter().filter(|file| file.changes_tests);
        if with_tests.any(matters) || !removed.is_empty() || !skipped.is_empty() {
            edits.extend(self.split.with_base_tests(|file| self.is_needed(file)));
        }
        let variant = self.split.variant(edits)?;
        if variant == self.proof.commit {
            return Ok(None);
        }
        (self.prover.say)(&tr!(
            "checking the commit with the base's tests",
            "ベースのテストでコミットをチェックします"
        ));
        self.runs.on("the commit, with the base's tests and scripts", &variant, &[]).map(Some)
    }

    /// `None` if nothing could fail there that passes on the commit.
    fn without_code(&mut self, edits: &Edits) -> Result<Option<CheckResult>> {
        let variant = self.split.variant(edits.clone())?;
        let has_new_checks =
            self.split.files.iter().any(|file| file.changes_tests || file.edits_a_script());
        if variant == self.proof.commit || self.both.base.passed() && !has_new_checks {
            return Ok(None);
        }
        (self.prover.say)(&tr!(
            "checking the commit without its code",
            "コミットからコードを除いてチェックします"
        ));
        let result = self.runs.on("the commit without its code", &variant, &[])?;
        self.proof.on_base_with_tests = has_new_checks.then(|| result.run.clone());
        Ok(Some(result))
    }

    /// Those of `flipped` that fail and pass a second time. With them comes the selection of tests
    /// that runs them, which is empty if they need the others beside them.
    fn confirm(
        &mut self,
        flipped: &[String],
        without: &CheckResult,
        without_code: &Edits,
    ) -> Result<(Vec<String>, Vec<String>)> {
        (self.prover.say)(&tr!(
            "running the proving tests again",
            "証拠となるテストを再実行します"
        ));
        let variant = self.split.variant(without_code.clone())?;
        let mut again = |only: &[String]| -> Result<Vec<String>> {
            // A build error is no matter of chance.
            let failed = match flipped.iter().all(|test| without.did_not_load(test)) {
                true => without.clone(),
                false => self.runs.on("again without the code", &variant, only)?,
            };
            let passed = self.runs.on("again on the commit", &self.proof.commit, only)?;
            let holds = |test: &&String| {
                compare::fails(&failed, test)
                    && passed.status(test) == self.both.commit.status(test)
            };
            let was_left_out = |test: &String| !passed.tests.contains_key(test);
            let was_narrowed = passed.tests.len() < self.both.commit.tests.len();
            let held: Vec<String> = flipped.iter().filter(holds).cloned().collect();
            let needs_the_rest =
                !only.is_empty() && was_narrowed && flipped.iter().any(was_left_out);
            Ok(if needs_the_rest { vec![] } else { held })
        };
        match again(flipped)? {
            held if held.is_empty() => Ok((again(&[])?, vec![])),
            held => Ok((held, flipped.to_vec())),
        }
    }

    /// Whether the base's scripts fail without the code, outside any named test, and pass with it.
    fn proves_by_exit_code(
        &mut self,
        without: &CheckResult,
        old: Option<&CheckResult>,
    ) -> Result<bool> {
        let Comparison { base, commit, .. } = *self.both;
        let fails = |result: &CheckResult| {
            let is_explained =
                !base.passed() || commit.tests.is_empty() || result.clues.has_build_error();
            let has_red_test = result.tests.values().any(|status| status.is_red());
            !result.run.passed() && !result.was_cut() && !has_red_test && is_explained
        };
        let scripts = self.split.with_base_scripts(|file| self.is_needed(file));
        let must_hold = !base.passed() || !scripts.is_empty();
        if !commit.passed() || !fails(without) || must_hold && old.is_some_and(|old| !old.passed())
        {
            return Ok(false);
        }
        (self.prover.say)(&tr!("running the check again", "チェックを再実行します"));
        let variant =
            self.split.variant(scripts.into_iter().chain(self.split.without_code()).collect())?;
        Ok(fails(&self.runs.on(
            "again without the code, with the base's scripts",
            &variant,
            &[],
        )?) && self.runs.on("again on the commit", &self.proof.commit, &[])?.passed())
    }

    /// If the base's tests and scripts fail with no test to name, the files that stand in for them.
    fn files_that_hide_a_failure(&self, old: &CheckResult, kind: Option<Kind>) -> Vec<String> {
        let Comparison { base, commit, .. } = *self.both;
        let edited = self.split.files.iter().filter(|file| !file.is_added());
        let edited: Vec<&File> =
            edited.filter(|file| file.changes_tests || file.edits_a_script()).collect();
        let is_hidden = match base.passed() {
            _ if old.run.passed() || !old.red().is_empty() && !commit.tests.is_empty() => false,
            // The change may have brought the very target or file that the check asks for.
            false => kind.is_none() || !base.clues.lacks_a_file() || !old.clues.lacks_a_file(),
            true => {
                kind.is_none()
                    || commit.tests.is_empty() && edited.iter().any(|file| file.is_deleted())
            }
        };
        edited.iter().filter(|_| is_hidden).map(|file| file.path.clone()).collect()
    }
}
