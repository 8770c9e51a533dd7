//! The sandbox around a task's scripts, and around the agent that works on it.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::copy::{HOOK_REPORTS, HOOKS, RESULTS, START, WorkingCopy};
use crate::agent::{Detail, Fault, FaultKind};
use crate::check::confinement::Comparison;
use crate::config::Sandbox;
use crate::exec::Policy;
use crate::study::fault::CellFault;
use crate::system::sandbox::{self, Denial, Obstacle};
use crate::system::{digest, files};
use crate::text::tr;

impl WorkingCopy<'_> {
    /// Whether the task's scripts can be confined, as judged once on its start. It replaces the
    /// copy. `name` stands for all tasks whose scripts go the same way.
    pub fn can_confine(&self, name: &str, tell: &dyn Fn(&str)) -> Result<bool> {
        let setting = self.config.check_sandbox(self.repository());
        if setting == Sandbox::Off {
            return Ok(false);
        }
        let machine = sandbox::shortfall().map(Obstacle::Machine);
        let obstacle = match machine {
            Some(obstacle) => obstacle,
            None if let Some(denials) = self.denials(name, setting, tell)? => {
                Obstacle::Worse(denials)
            }
            None => return Ok(true),
        };
        if setting == Sandbox::Required {
            let fault = Fault::new(FaultKind::CheckSandbox, Detail::Unconfined(obstacle));
            bail!(CellFault::Environment(fault));
        }
        let cause = obstacle.describe(str::to_owned);
        tell(&tr!(
            "warning: setup and the tests run without a sandbox, because {cause}",
            "警告: セットアップとテストはサンドボックスなしで動きます。{cause}"
        ));
        Ok(false)
    }

    /// For runs with no agent, which may see the solution.
    pub fn confined(mut self, is_confined: bool) -> Self {
        self.scope.check_policy =
            is_confined.then(|| self.policy_for_scripts(self.policy(), &[""]));
        self
    }

    /// For a cell, in which neither the agent nor its code may read the `answers`.
    pub fn confined_for_a_cell(mut self, is_confined: bool, answers: &[PathBuf]) -> Self {
        let mut policy = answers.iter().map(AsRef::as_ref).fold(self.policy(), Policy::hiding);
        // A build's cache would show each cell the work of those before it.
        policy.caches.builds = self.place.join("builds");
        policy.caches.seed();
        let scripts = self.policy_for_scripts(policy.clone(), &["environment", "tests"]);
        self.scope.check_policy = is_confined.then_some(scripts);
        let start = self.place.join(START);
        self.scope.agent_policy = Some(policy.reading(&start).writing(&self.place.join("yonabe")));
        self
    }

    /// The same copy, confined if this is, for a run of the solution.
    pub(super) fn with_solution(&self) -> Self {
        self.twin().confined(self.scope.check_policy.is_some())
    }

    /// What was denied, if they do worse in the sandbox.
    fn denials(
        &self,
        name: &str,
        setting: Sandbox,
        tell: &dyn Fn(&str),
    ) -> Result<Option<Vec<Denial>>> {
        let policy = self.policy();
        let commands = digest::of(&(name, policy.terms()));
        let file = policy.caches.downloads.with_file_name("studies").join(&commands);
        let kept = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
        if let Some(denials) =
            kept.filter(|it: &Option<_>| it.is_none() || setting != Sandbox::Required)
        {
            return Ok(denials);
        }
        let run = |policy: Option<Policy>| {
            let mut copy = self.twin();
            copy.scope.check_policy = policy.map(|policy| self.policy_for_scripts(policy, &[""]));
            copy.create_or_fail(&[])?;
            copy.check_start()
        };
        let scratch = &self.place.with_extension("trial");
        let log = &self.log;
        let commit = &self.task.digest;
        let decision =
            Comparison { policy: &policy, run: &run, log, commands, commit, scratch, say: tell }
                .decide();
        files::remove(scratch)?;
        let decision = decision?;
        let denials = match decision.obstacle {
            Some(Obstacle::Worse(denials)) => Some(denials),
            _ => None,
        };
        // A setup that fails on both sides has shown nothing.
        if decision.result.is_none_or(|result| result.is_ok()) {
            files::write_atomically(&file, serde_json::to_vec(&denials)?)?;
        }
        Ok(denials)
    }

    fn policy(&self) -> Policy {
        Policy::new(self.config, self.paths, self.repository(), &self.place)
    }

    /// `parts` are those of the task's folder that they may read.
    fn policy_for_scripts(&self, policy: Policy, parts: &[&str]) -> Policy {
        let policy =
            parts.iter().fold(policy, |policy, part| policy.reading(&self.task.folder.join(part)));
        let policy = policy.reading(&self.place.join(START)).reading(&self.place.join(HOOKS));
        let policy = policy.writing(&self.place.join(HOOK_REPORTS));
        policy.writing(&self.place.join(RESULTS)).writing(&self.place.join("yonabe"))
    }

    fn repository(&self) -> Option<&Path> {
        self.task.origin.source_repository.as_deref()
    }
}
