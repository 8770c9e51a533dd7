//! A frozen selection: the tasks, and how their results add up to a score.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::joint;
use crate::study::snapshot::Metric;
use crate::text::tr;

pub const SCHEMA: &str = "yonabe-selection";
pub const VERSION: u32 = 1;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Method {
    #[default]
    Deltaselect,
    Joint,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Selection {
    pub schema: String,
    pub version: u32,
    pub method: Method,
    pub metric: Metric,
    pub snapshot: Source,
    pub target: String,
    pub budget_usd: f64,
    pub repetitions: u32,
    /// For one arm, with all its repetitions.
    pub spend_usd: f64,
    pub prices: Prices,
    pub constraints: Constraints,
    pub tasks: Vec<Term>,
    /// Kept out of the score, to be swapped in now and then.
    pub holdout: Vec<Term>,
    pub score_range: [f64; 2],
    /// The target's score on these tasks in the snapshot.
    pub target_score: Option<f64>,
    pub detectable_difference: Option<f64>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Source {
    pub url: Option<String>,
    pub sha256: String,
    pub content_sha256: Option<String>,
    pub runs_per_cell: Option<usize>,
    pub resamples: Option<usize>,
    /// How each task's `seed` is made and used.
    pub seed: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Prices {
    pub basis: String,
    pub as_of: Option<String>,
    pub factor: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Constraints {
    pub exclusions: Vec<String>,
    pub min_headroom: f64,
    pub max_per_repo: Option<usize>,
}

/// A task's part in the score: `weight × (intercept + slope × value + full_pass_slope × [value =
/// 1])`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Term {
    pub id: String,
    pub weight: f64,
    pub intercept: f64,
    pub slope: f64,
    #[serde(default)]
    pub full_pass_slope: f64,
    /// The mean cost of one run of the target.
    pub price_usd: Option<f64>,
    pub target_mean: Option<f64>,
    pub rank: Option<usize>,
    pub p05: Option<f64>,
    pub seed: Option<u32>,
    pub repository: Option<String>,
}

impl Term {
    /// With no earlier trials, every task counts the same and as it is.
    pub fn uncalibrated(id: &str, tasks: usize) -> Self {
        Self { id: id.into(), weight: 1.0 / tasks as f64, slope: 1.0, ..Self::default() }
    }

    /// What a run with this value adds to the score. It is never clipped.
    pub fn part(&self, value: f64) -> f64 {
        let [value, full_pass] = joint::features(value);
        self.weight * (self.intercept + self.slope * value + self.full_pass_slope * full_pass)
    }
}

/// The lowest and the highest score that these tasks can give.
pub fn score_range(terms: &[Term]) -> [f64; 2] {
    let ends = |term: &Term| [0.0, 1.0 - f64::EPSILON, 1.0].map(|value| term.part(value));
    [f64::min, f64::max]
        .map(|extreme| terms.iter().filter_map(|term| ends(term).into_iter().reduce(extreme)).sum())
}

impl Selection {
    pub(super) fn flaw(&self) -> Option<String> {
        let mut seen = BTreeSet::new();
        let weights: f64 = self.tasks.iter().map(|term| term.weight).sum();
        if self.version > VERSION {
            Some(tr!("a newer yonabe wrote it", "新しい yonabe が書いたファイルです"))
        } else if let Some(twice) =
            self.tasks.iter().chain(&self.holdout).find(|term| !seen.insert(&term.id))
        {
            Some(tr!("the task `{}` is there twice", "タスク `{}` が重複しています", twice.id))
        } else if (weights - 1.0).abs() > 1e-9 || self.tasks.iter().any(|term| term.weight <= 0.0) {
            Some(tr!(
                "its weights must be positive and add up to 1, and add up to {weights}",
                "重みは正で合計 1 のはずですが、合計が {weights} です"
            ))
        } else {
            None
        }
    }
}
