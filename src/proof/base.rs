//! The check on the base. It runs before the first agent is paid, and later slices reuse it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::compare::is_listed;
use super::runs::{Prover, Runs};
use super::{foreign, scripts};
use crate::agent::{Detail, Fault, Obstacle};
use crate::check::confinement::{Comparison, Decision};
use crate::check::{Attempt, CheckResult};
use crate::exec::Policy;
use crate::system::{digest, files};
use crate::text::tr;

/// No change to the repository would make the check pass.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unrunnable(pub Fault);

#[derive(Serialize, Deserialize)]
struct Kept {
    /// The commit, the check, its setup, and the globs for what it leaves.
    terms: Vec<Option<String>>,
    #[serde(default)]
    is_confined: bool,
    result: CheckResult,
}

impl Prover<'_> {
    /// Fails with [`Unrunnable`] or [`crate::check::SetupFailed`].
    pub fn on_base(&self, base: &str) -> Result<CheckResult> {
        if let Some(result) = self.kept_for(base) {
            return Ok(result);
        }
        let result = self.on_base_afresh(base)?;
        self.keep(base, &result)?;
        Ok(result)
    }

    /// Whether the check can be held to `policy`, judged on `commit`, which must be the person's.
    pub fn try_confining(&self, policy: &Policy, commit: &str) -> Result<Decision> {
        let run = |policy: Option<Policy>| {
            let side = if policy.is_some() { "" } else { ", outside the sandbox" };
            Runs::under(self, policy)?.try_on_base(&format!("the base, {commit:.10}{side}"), commit)
        };
        let commands = digest::of(&self.terms(""));
        let Self { log, say, scope, .. } = self;
        Comparison { policy, run: &run, log, commands, commit, scratch: scope.scratch(), say }
            .decide()
    }

    /// Takes `result` as the base's. It fails like [`Self::on_base`].
    pub fn accept_as_base(&self, base: &str, result: &CheckResult) -> Result<()> {
        self.fault(base, result)?
            .map_or_else(|| self.keep(base, result), |it| Err(Unrunnable(it).into()))
    }

    pub fn on_base_afresh(&self, base: &str) -> Result<CheckResult> {
        (self.say)(&tr!("checking the base", "ベースをチェックします"));
        let result = self.try_base(base)?;
        self.fault(base, &result)?.map_or(Ok(result), |fault| Err(Unrunnable(fault).into()))
    }

    /// Whatever comes of it.
    pub fn try_base(&self, base: &str) -> Result<CheckResult> {
        Runs::new(self)?.try_on_base(&format!("the base, {base:.10}"), base)
    }

    /// Why the check could not run on `commit`, if it could not.
    pub fn fault(&self, commit: &str, result: &CheckResult) -> Result<Option<Fault>> {
        let spec = self.spec;
        let criteria = spec.criteria.iter().map(|criterion| &criterion.text);
        let issue = spec.issue.as_ref().map(|issue| &issue.body);
        let words = [&spec.goal]
            .into_iter()
            .chain(issue)
            .chain(&spec.dod)
            .chain(&spec.plan)
            .chain(criteria);
        let task = words.map(String::as_str).collect::<Vec<_>>().join("\n");
        let Self { check: command, repo, .. } = self;
        let is_its_script = &|path: &str| {
            let is_script =
                scripts::is_script(path.trim_start_matches("./"), &[command], repo, commit);
            is_script.unwrap_or(false)
        };
        let must_load = result.load_errors.iter().any(|unit| !is_listed(unit, &spec.known_failing));
        Attempt { command, result, repo, commit, task: &task, must_load, is_its_script }.fault()
    }

    /// Whether `fault`, on a later commit, is for want of a program that `base`'s check runs too.
    pub(super) fn is_the_machines(&self, fault: &Fault, base: &str) -> Result<bool> {
        let Detail::CannotRun { obstacle: Obstacle::NotInstalled(program), run } = &fault.detail
        else {
            return Ok(false);
        };
        let scripts = ["*Makefile", "*.sh", "*package.json"];
        let search = [&["grep", "-qwF", "-e", program, base, "--"], &scripts[..]].concat();
        let is_in_the_check = self.check.split_whitespace().any(|word| word == program)
            || self.repo.ask(&search)?.is_some();
        // Where it ran on the base, the change has removed it.
        let has_run = self.kept_for(base).is_some_and(|result| result.run.passed());
        Ok(is_in_the_check && !has_run && run.output.contains(&format!("{program}: ")))
    }

    /// A file of the person's checkout that `result` took in place of the commit's.
    pub fn foreign_import(&self, result: &CheckResult) -> Result<Option<String>> {
        foreign::first_tracked(&self.repo, &result.imports)
    }

    pub(super) fn keep(&self, base: &str, result: &CheckResult) -> Result<()> {
        let is_confined = self.scope.check_policy.is_some();
        let kept = Kept { terms: self.terms(base), is_confined, result: result.clone() };
        files::write_atomically(&self.base_file, serde_json::to_vec(&kept)?)
    }

    pub fn kept_for(&self, base: &str) -> Option<CheckResult> {
        let kept: Kept = serde_json::from_slice(&std::fs::read(&self.base_file).ok()?).ok()?;
        (kept.terms == self.terms(base) && kept.is_confined == self.scope.check_policy.is_some())
            .then_some(kept.result)
    }

    fn terms(&self, base: &str) -> Vec<Option<String>> {
        let spec = self.spec;
        let usual =
            [Some(base.into()), Some(self.check.into()), spec.setup.clone(), spec.junit.clone()];
        usual.into_iter().chain(spec.artifacts.clone().map(Some)).collect()
    }
}
