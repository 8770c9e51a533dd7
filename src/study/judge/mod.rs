//! From runs to a verdict. All of it is pure but for reading a CSV, and it is the same for runs
//! made here and elsewhere.

mod arms;
mod charts;
mod compare;
mod comparison;
mod document;
mod effects;
mod glossary;
pub mod looks;
mod reasons;
mod refreeze;
pub mod sheet;
#[cfg(test)]
mod tests;
mod verdict;
mod warnings;

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use compare::{Donor, Test};
pub use comparison::Comparison;
pub use refreeze::Refreeze;
pub use verdict::{Rules, Stop, Verdict};

use super::deltaselect::selection::Term;
use super::snapshot::{Metric, Results};
use crate::agent::{Cost, Tokens};
use arms::Summary;
use effects::Effects;
use verdict::Decision;

/// What one run of one task gave.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub results: Results,
    pub cost: Option<Cost>,
    pub tokens: Option<Tokens>,
    pub model_calls: Option<u32>,
    /// The model that the agent said it used.
    pub model: Option<String>,
    /// `None` for an arm with no skill, or where it is not known.
    pub used_skill: Option<bool>,
    pub build_failed: Option<bool>,
    /// Why the task was not solved.
    pub failure: Option<String>,
    pub seconds: Option<f64>,
    /// By the name of each expectation that has been graded. Those are stored apart.
    #[serde(skip)]
    pub met: BTreeMap<String, bool>,
    /// Read from its diff, if that is kept.
    #[serde(skip)]
    pub changed_files: Option<bool>,
}

#[derive(Clone, Serialize)]
pub struct Expected {
    pub name: String,
    pub meaning: String,
    /// It is a part of the score, which the tests then only guard.
    pub is_gain: bool,
    /// It asks that files be left alone.
    #[serde(skip)]
    pub forbids_files: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Baseline,
    Candidate,
    Control,
}

pub struct Run {
    pub task: String,
    pub outcome: Outcome,
}

pub struct Arm {
    pub name: String,
    pub role: Role,
    /// By task.
    runs: BTreeMap<String, Vec<Outcome>>,
}

/// A run that is in no figure.
#[derive(Serialize)]
pub struct Gap {
    pub task: String,
    pub arm: String,
    pub cause: String,
}

/// Where a run of a study has left its files.
#[derive(Serialize)]
pub struct Trace {
    pub task: String,
    pub arm: String,
    pub repeat: u32,
    pub f2p: Option<f64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub met: BTreeMap<String, bool>,
    pub diff: Option<PathBuf>,
    pub log: Option<PathBuf>,
}

/// How a candidate stands at a look.
pub struct Look {
    pub verdict: Verdict,
    pub stop: Option<Stop>,
    pub passes: f64,
}

#[derive(Default)]
pub struct Evidence {
    pub title: String,
    /// The baseline is first.
    pub arms: Vec<Arm>,
    pub terms: Vec<Term>,
    pub metric: Metric,
    pub is_calibrated: bool,
    pub expectations: Vec<Expected>,
    pub rules: Rules,
    /// Whether it is a study of ours, which can be frozen anew.
    pub is_frozen: bool,
    /// The tasks that were held out when the study was frozen.
    pub swapped_in: Vec<String>,
    pub gaps: Vec<Gap>,
    pub traces: Vec<Trace>,
    pub warnings: Vec<String>,
    pub refreeze: Vec<Refreeze>,
}

pub struct Report {
    evidence: Evidence,
    arms: Vec<Summary>,
    pub comparisons: Vec<Comparison>,
}

impl Role {
    /// Of an arm that is not the baseline.
    pub fn of(name: &str) -> Self {
        if name.eq_ignore_ascii_case("control") { Self::Control } else { Self::Candidate }
    }
}

impl Outcome {
    pub fn f2p(&self) -> Option<f64> {
        self.results.value(Metric::F2p)
    }

    pub fn meets(&self, expectation: &str) -> Option<f64> {
        self.met.get(expectation).copied().map(f64::from)
    }

    /// The share of `expectations` that it meets or, if there are none, of the tests.
    pub fn gain<'a>(
        &self,
        expectations: impl Iterator<Item = &'a str>,
        metric: Metric,
    ) -> Option<f64> {
        let met: Vec<f64> = expectations.map(|name| self.meets(name)).collect::<Option<_>>()?;
        if met.is_empty() { self.results.value(metric) } else { Some(crate::stats::mean(met)) }
    }

    pub fn usd(&self) -> Option<f64> {
        self.cost.map(|cost| cost.usd)
    }
}

impl Arm {
    pub fn new(name: String, role: Role) -> Self {
        Self { name, role, runs: BTreeMap::new() }
    }

    pub fn add(&mut self, runs: impl IntoIterator<Item = Run>) {
        runs.into_iter().for_each(|run| self.runs.entry(run.task).or_default().push(run.outcome));
    }

    pub fn outcomes(&self) -> impl Iterator<Item = &Outcome> {
        self.runs.values().flatten()
    }

    fn runs_of(&self, task: &str) -> impl Iterator<Item = &Outcome> {
        self.runs.get(task).into_iter().flatten()
    }

    fn values(&self, task: &str, of: impl Fn(&Outcome) -> Option<f64>) -> Vec<f64> {
        self.runs_of(task).filter_map(of).collect()
    }
}

impl Evidence {
    /// `horizon` is the number of passes that the money buys. With none, no study is futile.
    pub fn look(&self, arm: &Arm, horizon: Option<u32>) -> Look {
        let effects = Effects::of(self, arm);
        let decision = Decision::of(&effects, &self.rules, arm.role);
        let share = horizon.map(|horizon| effects.passes / f64::from(horizon));
        Look {
            verdict: decision.ground.verdict(),
            stop: decision.stop(&effects, &self.rules, share),
            passes: effects.passes,
        }
    }

    /// The tasks on which all of `arms` have a result, with weights that add up to 1 again.
    fn shared(&self, arms: &[&Arm]) -> Vec<Term> {
        let has = |arm: &Arm, term: &Term| !self.scores(arm, term).is_empty();
        let mut terms = self.terms.clone();
        terms.retain(|term| arms.iter().all(|arm| has(arm, term)));
        let total: f64 = terms.iter().map(|term| term.weight).sum();
        terms.iter_mut().for_each(|term| term.weight /= total);
        terms
    }

    /// What each of the arm's runs of this task adds to the score.
    fn scores(&self, arm: &Arm, term: &Term) -> Vec<f64> {
        arm.values(&term.id, |run| Some(term.part(self.value(run)?)))
    }

    fn gains(&self) -> impl Iterator<Item = &str> {
        self.expectations.iter().filter(|it| it.is_gain).map(|it| it.name.as_str())
    }

    fn is_on_tests(&self) -> bool {
        self.gains().next().is_none()
    }

    fn value(&self, run: &Outcome) -> Option<f64> {
        run.gain(self.gains(), self.metric)
    }
}

impl Report {
    pub fn of(mut evidence: Evidence, test: &Test) -> anyhow::Result<Self> {
        evidence.arms.sort_by_key(|arm| arm.role);
        let comparisons = compare::all(&evidence, test)?;
        let candidates = comparisons.iter().filter(|pair| pair.role == Role::Candidate);
        let demands: Vec<Refreeze> = candidates.flat_map(Refreeze::of).collect();
        evidence.refreeze.extend(demands.into_iter().filter(|_| evidence.is_frozen));
        Ok(Self { arms: arms::summaries(&evidence), comparisons, evidence })
    }

    /// Why no further candidate may be tried on this freeze.
    pub fn refreeze(&self) -> &[Refreeze] {
        &self.evidence.refreeze
    }

    pub fn json(&self) -> Value {
        let Evidence { metric, is_calibrated, rules, gaps, refreeze, .. } = &self.evidence;
        json!({
            "metric": metric,
            "calibrated": is_calibrated,
            "rules": rules,
            "expectations": self.evidence.expectations,
            "arms": self.arms,
            "comparisons": self.comparisons,
            "left_out": gaps,
            "cells": self.evidence.traces,
            "needs_new_freeze": refreeze,
            "warnings": self.warnings(),
        })
    }
}
