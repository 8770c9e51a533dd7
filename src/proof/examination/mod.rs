//! The order of the runs, and the verdict that they add up to.

mod base_tests;
mod without_code;

use std::collections::BTreeMap;

use anyhow::Result;

use super::base::Unrunnable;
use super::compare::{self, BaseTests, Comparison};
use super::probe::Probe;
use super::runs::{Prover, Runs};
use super::split::{File, Role, Split};
use crate::agent::{Detail, Fault, FaultKind, Obstacle};
use crate::check::{CheckResult, SetupFailed, is_within, screenshots};
use crate::task::proof::{Kind, Picture, Proof, Screenshot, Strength};
use crate::text::tr;
use crate::workspace::changes;
use crate::workspace::tree::Edits;

/// How far to go once the check has run on the commit.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Nobody says that the work is done, so no further.
    Glance,
    Whole,
}

struct Examination<'a, 'p> {
    prover: &'a Prover<'p>,
    runs: Runs<'a, 'p>,
    split: &'a Split,
    both: &'a Comparison<'a>,
    proof: Proof,
    /// The screenshots without the change.
    before: BTreeMap<String, String>,
}

impl<'p> Prover<'p> {
    /// Fails with [`Unrunnable`] or [`SetupFailed`] if the machine is at fault.
    pub fn examine(&self, split: &Split, depth: Depth) -> Result<Proof> {
        let (on_base, on_commit, runs) = self.on_both(split, depth)?;
        self.conclude(
            split,
            &Comparison::of(&on_base, &on_commit, split, &self.spec.known_failing),
            runs,
            depth,
        )
    }

    /// The check on the base and on the commit, and the checkout that the latter has left.
    pub(super) fn on_both(
        &self,
        split: &Split,
        depth: Depth,
    ) -> Result<(CheckResult, CheckResult, Runs<'_, 'p>)> {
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
        let fault = self.fault(head, &on_commit)?;
        // A step that the base never came to may lack its program.
        if let Some(fault) = &fault
            && self.is_the_machines(fault, base)?
        {
            return Err(Unrunnable(fault.clone()).into());
        }
        let is_in_doubt = setup_failed || depth == Depth::Whole && is_regression || fault.is_some();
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
        runs: Runs<'_, 'p>,
        depth: Depth,
    ) -> Result<Proof> {
        let Comparison { base, commit, .. } = *both;
        let mut proof = Proof::new(self.check, &split.head, &split.base, &commit.run, &base.run);
        proof.tests = both.report();
        proof.imports_checkout = self.foreign_import(commit)?;
        let changes = changes::between(&self.repo, &split.base, &split.head)?;
        let lines = changes.iter().filter_map(|change| change.lines);
        proof.changed_lines = Some(lines.map(|(added, removed)| added + removed).sum());
        let before = base.screenshots.clone();
        let mut examination = Examination { prover: self, runs, split, both, proof, before };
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
        examination.proof.screenshots = examination.screenshots();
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

impl Examination<'_, '_> {
    fn go_deeper(&mut self) -> Result<Strength> {
        let old = self.with_base_tests()?;
        let without = self.without_code()?;
        self.runs.keeps_screenshots = false;
        // The base has no screenshot from a test that the change adds.
        for (name, file) in without.iter().flat_map(|without| &without.result.screenshots) {
            self.before.entry(name.clone()).or_insert(file.clone());
        }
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
        let is_unfinished = is_red && kind.is_none() && !self.prover.spec.is_refactor();
        broken.retain(|_| !is_unfinished);
        let strength = match kind {
            _ if is_unfinished => Strength::Fails,
            _ if !broken.is_empty() => Strength::BreaksBaseTests,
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
            tests.red_to_green_count = proving.len();
            tests.red_to_green = proving;
            tests.rewritten = rewritten;
        }
        self.proof.kind = kind;
        self.proof.broken = broken;
        self.proof.on_commit_with_base_tests = old_run;
        Ok(strength)
    }

    fn screenshots(&self) -> Vec<Screenshot> {
        let after = &self.both.commit.screenshots;
        let picture = |file: &String| Picture {
            is_blank: screenshots::is_blank(&self.prover.screenshots.join(file)),
            file: file.clone(),
        };
        let pair = |name: &String| Screenshot {
            name: name.clone(),
            before: self.before.get(name).map(picture),
            after: after.get(name).map(picture),
        };
        let gone = self.before.keys().filter(|name| !after.contains_key(*name));
        after.keys().chain(gone).map(pair).collect()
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
        let base = self.both.base;
        let name = added.path.rsplit('/').next().unwrap_or(&added.path);
        // A module or a target goes by its name without the ending.
        let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
        let names_it = |text: &str| {
            text.contains(name) || text.split([' ', '.', '\'', '`', '\n']).any(|word| word == stem)
        };
        let has_missed_something = base.tests.is_empty() || !base.load_errors.is_empty();
        names_it(self.prover.check)
            || self.prover.spec.setup.as_deref().is_some_and(names_it)
            || has_missed_something && name != "conftest.py" && names_it(&base.run.output)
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
}
