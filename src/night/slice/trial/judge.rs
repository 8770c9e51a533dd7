//! What the runner would say of the present work, in words for the agent.

use std::cell::Cell;

use anyhow::{Context, Result};

use super::{Answer, Reply, Trials};
use crate::agent::Ending;
use crate::check::SetupFailed;
use crate::exec::{Policy, Scope};
use crate::night::report::proof_text;
use crate::night::slice::prove;
use crate::night::slice::verdict::{self, Evidence};
use crate::proof::{Depth, Prover, Role, Split, frozen};
use crate::task::handoff::NextStep;
use crate::task::slices::{AgentRun, Report};
use crate::task::{Branch, Claim, Handoff, Outcome, Proof, Strength};
use crate::text::plain;
use crate::workspace::{Worktree, changes};

const CLOSED: &str = "This run had only its own loopback and the project's domains. The run after \
    the slice has the usual network.";

pub struct Judge<'a> {
    trials: &'a Trials<'a>,
    prover: Prover<'a>,
    /// The tests that pass on the base in the runner's own run.
    green_on_base: Vec<String>,
    /// It has less of the network than that run.
    is_narrowed: bool,
    has_changed_manifests: Cell<bool>,
}

impl<'a> Judge<'a> {
    pub fn new(trials: &'a Trials, is_over: &'a dyn Fn() -> bool) -> Self {
        let Trials { config, paths, task, dir, includes, branch, .. } = *trials;
        let agent = config.agent(task.agent(config));
        let mut scope = Scope::new(config, agent.as_ref(), dir.path())
            .hiding(includes.secrets())
            .cancelled_when(is_over);
        dir.announce(&task.id, &mut scope);
        scope.check_policy = trials.policy.clone();
        let mut prover = prove::silent(config, paths, task, dir, includes, scope);
        let on_base = prover.kept_for(&branch.base);
        // What it learns of the base must not reach the verdict.
        let own_base = dir.path().join("trial-base.json");
        let _ = std::fs::copy(&prover.base_file, &own_base);
        prover.base_file = own_base;
        prover.log = dir.trial_log();
        prover.limits = &trials.limits;
        let is_narrowed =
            trials.is_agent_confined && trials.policy.as_ref().is_some_and(|it| !it.is_closed());
        if is_narrowed {
            // Then each trial runs setup itself, and tells of its failure.
            let _ = prover.install_ahead(&branch.head);
        }
        if trials.is_agent_confined {
            prover.scope.check_policy = prover.scope.check_policy.take().map(Policy::closed);
        }
        let tests = on_base.into_iter().flat_map(|result| result.tests);
        let green_on_base = tests.filter(|(_, it)| it.is_green()).map(|(name, _)| name).collect();
        Self { trials, prover, green_on_base, is_narrowed, has_changed_manifests: Cell::new(false) }
    }

    /// A commit of the worktree's files, as the runner would save them.
    pub fn snapshot(&self) -> Result<String> {
        let Trials { config, paths, task, branch, .. } = *self.trials;
        let worktree = Worktree::open(&self.prover.repo, &paths.worktree(&task.id));
        let rules = task.commit_rules(config);
        let commit =
            worktree.context("the worktree is gone")?.under(rules).snapshot(&branch.head)?;
        let Some(tests) = task.frozen_tests() else { return Ok(commit) };
        let split = self.split(&branch.head, &commit)?;
        let mut edits = frozen::restoring(&split, &tests.paths);
        edits.retain(|path, _| !tests.may_amend.contains(path));
        split.variant(edits)
    }

    pub fn reply_to(&self, commit: &str) -> Reply {
        let mut answer = self.judge(commit).unwrap_or_else(|error| Answer {
            would_be_verified: false,
            failing_tests: vec![],
            text: format!("The check could not be run: {}", self.explain(&error)),
        });
        let setup = self.prover.ahead.as_ref().and_then(|it| it.borrow_mut().failed_setup.take());
        if let Some(run) = setup {
            answer.text += &format!(
                "\n\nSetup failed, perhaps for want of the network, so the check ran on what had \
                 been installed before. It ended with:\n{}",
                plain::tail(&run.output, 600)
            );
        }
        if self.is_narrowed && !answer.would_be_verified {
            answer.text += &format!("\n\n{CLOSED}");
        }
        Reply::Answer(answer)
    }

    fn explain(&self, error: &anyhow::Error) -> String {
        self.prover.scope.redactor.redact(&SetupFailed::explain(error)).into_owned()
    }

    fn judge(&self, commit: &str) -> Result<Answer> {
        let Trials { task, branch, .. } = *self.trials;
        let split = self.split(&branch.base, commit)?;
        if let Some(ahead) = &self.prover.ahead {
            let own = self.split(&branch.head, commit)?;
            if own.files.iter().any(|file| file.role == Role::Manifest) {
                self.has_changed_manifests.set(true);
            }
            ahead.borrow_mut().is_stale = self.has_changed_manifests.get();
        }
        if task.awaits_tests() {
            let (proof, tests) = self.prover.examine_new_tests(&split)?;
            let verdict = match tests.clone() {
                Ok(_) => "These tests would be frozen: they fail for want of the feature.".into(),
                Err(flaw) => {
                    let reason = Handoff::by_runner(flaw, NextStep::LeaveOnlyTests).words().reason;
                    format!("These tests would not be frozen. {reason}")
                }
            };
            return Ok(self.answer(tests.is_ok(), vec![verdict], &proof));
        }
        let proof = self.prover.examine(&split, Depth::Whole)?;
        let repo = &self.prover.repo;
        let changes = changes::between(repo, &branch.base, commit)?;
        let conflicts = changes::with_conflict_markers(repo, &branch.base, commit, &changes)?;
        let run = AgentRun {
            report: Some(Report::Done(Claim::default())),
            ..AgentRun::bare(Ending::Finished)
        };
        let is_refactor =
            task.spec.is_refactor() && changes::differ_in_substance(repo, &branch.base, commit)?;
        let outcome = verdict::outcome(&Evidence {
            run: &run,
            changes: &changes,
            conflicts: &conflicts,
            check: Some(proof.strength()),
            unexplained: &proof.broken,
            is_refactor,
        });
        let grounds = match &conflicts[..] {
            [] if changes.is_empty() && proof.on_commit.passed() => "nothing has changed.".into(),
            [] => proof_text::grounds(&proof, is_refactor, str::to_owned),
            paths => {
                format!("conflict markers are left in {}.", plain::listing(paths, str::to_owned))
            }
        };
        let is_verified = outcome == Outcome::Verified;
        let not = if is_verified { "" } else { "not " };
        let mut lines = vec![format!("This would {not}be verified: {grounds}")];
        lines.extend(prove::warnings(task, &split, Some(&proof)).iter().map(|it| it.plain()));
        Ok(self.answer(is_verified, lines, &proof))
    }

    fn answer(&self, would_be_verified: bool, mut lines: Vec<String>, proof: &Proof) -> Answer {
        lines.extend(proof_text::facts(proof, str::to_owned));
        let tests = proof.tests.clone().unwrap_or_default();
        let mut not_theirs = tests.still_failing.clone();
        not_theirs.retain(|test| self.is_narrowed && self.green_on_base.contains(test));
        if !not_theirs.is_empty() {
            lines.push(format!(
                "These pass on the base when it has the network, so leave them as they are: {}",
                plain::listing(&not_theirs, str::to_owned)
            ));
        }
        if matches!(proof.strength(), Strength::Fails | Strength::StillFailing) {
            lines.push(format!("\nThe check {}. Its output ended with:", proof.on_commit.result()));
            lines.push(proof.on_commit.output.clone());
        } else if let Some(run) =
            proof.on_commit_with_base_tests.as_ref().filter(|_| !proof.broken.is_empty())
        {
            lines.push(format!("\nWith the base's tests, its output ended with:\n{}", run.output));
        }
        if !would_be_verified {
            lines.push(format!("\nThe whole output is in {}", self.prover.log.display()));
        }
        let failing_tests = [tests.failing, tests.still_failing, proof.broken.clone()].concat();
        Answer { would_be_verified, failing_tests, text: lines.join("\n") }
    }

    fn split(&self, from: &str, commit: &str) -> Result<Split> {
        let Trials { task, branch, .. } = *self.trials;
        prove::split(task, from, &Branch { head: commit.into(), ..branch.clone() })
    }
}
