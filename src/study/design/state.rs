//! `state.json`: what was frozen, and each evaluation that has been run on it.

use std::collections::{BTreeMap, VecDeque};
use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::expectation::Expectation;
use crate::study::deltaselect::selection::Term;
use crate::study::input::parse_json;
use crate::study::judge::{Refreeze, Role, Rules};
use crate::study::snapshot::Metric;
use crate::system::files;
use crate::text::{ProblemKind, tr};

const FILE: &str = "state.json";
const VERSION: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
pub struct State {
    version: u32,
    pub freezes: Vec<Freeze>,
    /// The one that was run last is last.
    pub evaluations: Vec<Evaluation>,
    /// By the baseline's key under the later version.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub updates: BTreeMap<String, Update>,
}

/// A small update of the baseline's agent.
#[derive(Clone, Serialize, Deserialize)]
pub struct Update {
    pub from: String,
    pub to: String,
    /// Whether the earlier version's cells still count. `None` until fresh runs have shown it.
    pub is_kept: Option<bool>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Freeze {
    pub at: Timestamp,
    pub terms: Vec<Term>,
    pub holdout: Vec<Term>,
    pub metric: Metric,
    pub is_calibrated: bool,
    /// By task.
    pub verifiers: BTreeMap<String, String>,
    /// How many hold-outs had been swapped in before its first evaluation.
    pub swaps: usize,
}

/// One baseline against one set of candidates.
#[derive(Clone, Serialize, Deserialize)]
pub struct Evaluation {
    pub identity: String,
    /// Both count from 1, and `number` within its freeze.
    pub freeze: usize,
    pub number: usize,
    pub swaps: usize,
    pub rules: Rules,
    pub arms: Vec<Entrant>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub expectations: BTreeMap<String, Expectation>,
    /// The tasks that earlier runs have shown to tell nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub dropped: Vec<String>,
    /// Its cells are from both versions of this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub update: Option<Update>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entrant {
    pub name: String,
    pub role: Role,
    pub digest: String,
    pub model: Option<String>,
    pub runs: u32,
    /// The key of each task's cells.
    pub keys: BTreeMap<String, String>,
}

impl State {
    pub fn read(study: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Outline {
            version: u32,
        }
        let path = study.join(FILE);
        let Some(text) = files::read_text(&path)? else { return Ok(Self::default()) };
        let hint = || {
            tr!(
                "restore it, or delete it to freeze anew; finished cells are kept",
                "復元するか、削除して固定し直してください（完了したセルは残ります）"
            )
        };
        if parse_json::<Outline>(&path, &text, hint)?.version > VERSION {
            return Err(ProblemKind::Store.error(
                tr!(
                    "a newer yonabe wrote {}",
                    "{} は新しい yonabe が書いたものです",
                    path.display()
                ),
                tr!("upgrade yonabe", "yonabe を更新してください"),
            ));
        }
        let state: Self = parse_json(&path, &text, hint)?;
        let is_whole = |evaluation: &Evaluation| {
            (1..=state.freezes.len()).contains(&evaluation.freeze) && !evaluation.arms.is_empty()
        };
        if !state.evaluations.iter().all(is_whole) {
            return Err(ProblemKind::Store
                .error(tr!("{} is damaged", "{} が壊れています", path.display()), hint()));
        }
        Ok(state)
    }

    pub fn write(&mut self, study: &Path) -> Result<()> {
        self.version = VERSION;
        files::write_atomically(&study.join(FILE), serde_json::to_string_pretty(self)? + "\n")
    }

    pub fn put_last(&mut self, evaluation: Evaluation) -> &mut Self {
        self.evaluations.retain(|known| {
            (&known.identity, known.freeze) != (&evaluation.identity, evaluation.freeze)
        });
        self.evaluations.push(evaluation);
        self
    }

    pub fn on_this_freeze(&self) -> impl Iterator<Item = &Evaluation> {
        self.evaluations.iter().filter(|evaluation| evaluation.freeze == self.freezes.len())
    }
}

impl Evaluation {
    /// Its tasks among those of `freeze`, and the hold-out that came in last.
    pub fn terms(&self, freeze: &Freeze) -> (Vec<Term>, Option<String>) {
        let (mut terms, swapped_in) = freeze.after(self.swaps);
        terms.retain(|term| !self.dropped.contains(&term.id));
        (terms, swapped_in)
    }

    /// The expectations that make its score. With none, the tests do.
    pub fn gains(&self) -> impl Iterator<Item = (&String, &Expectation)> {
        self.expectations.iter().filter(|(_, expectation)| expectation.gain)
    }

    pub fn is_on_tests(&self) -> bool {
        self.gains().next().is_none()
    }
}

impl Freeze {
    /// The tasks after `swaps` hold-outs have each taken the place and the weight of the task that
    /// has been in use the longest, the lowest in rank first, and the one that came in last.
    pub fn after(&self, swaps: usize) -> (Vec<Term>, Option<String>) {
        let mut terms = VecDeque::from(self.terms.clone());
        let mut held = VecDeque::from(self.holdout.clone());
        let mut newest = None;
        for _ in 0..swaps {
            let Some(fresh) = held.pop_front() else { break };
            let Some(worn) = terms.pop_back() else { break };
            newest = Some(fresh.id.clone());
            terms.push_front(Term { weight: worn.weight, ..fresh });
            held.push_back(worn);
        }
        (terms.into(), newest)
    }

    /// How `now` differs from what was frozen.
    pub fn drift(&self, now: &Self) -> Vec<Refreeze> {
        let scoring = |freeze: &Self| {
            // A number that has been through a file may differ in its last digit.
            let figures = |term: &Term| {
                [term.weight, term.intercept, term.slope, term.full_pass_slope]
                    .map(|figure| figure as f32)
            };
            let list = |terms: &[Term]| {
                terms.iter().map(|term| (term.id.clone(), figures(term))).collect::<Vec<_>>()
            };
            (list(&freeze.terms), list(&freeze.holdout), freeze.metric)
        };
        let changed = self
            .verifiers
            .iter()
            .filter(|(task, digest)| now.verifiers.get(*task).is_some_and(|new| new != *digest));
        let changed = changed.map(|(task, _)| Refreeze::VerifierChanged(task.clone()));
        changed.chain((scoring(self) != scoring(now)).then_some(Refreeze::TasksChanged)).collect()
    }
}
