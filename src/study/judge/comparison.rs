//! All that is found about one arm against the baseline.

use serde::Serialize;

use super::Role;
use super::effects::{Behaviour, Effects, Intervals};
use super::verdict::{Ground, Verdict};
use crate::stats::inference::Welch;

#[derive(Serialize)]
pub struct Comparison {
    pub candidate: String,
    pub baseline: String,
    pub role: Role,
    pub tasks: usize,
    pub score_diff: Option<f64>,
    pub score_test: &'static str,
    pub score_p: Option<f64>,
    /// Corrected for the number of candidates.
    pub score_p_holm: Option<f64>,
    pub cost_p_holm: Option<f64>,
    pub welch: Option<Welch>,
    pub cost_p: Option<f64>,
    /// False where the relabellings were too many to count, and were sampled.
    pub p_is_exact: bool,
    pub cost_diff_usd: Option<f64>,
    /// As a share of the baseline's cost.
    pub cost_change: Option<f64>,
    pub f2p_diff: Option<f64>,
    pub noise: Noise,
    /// Whether any results at all could show a gain with this many runs.
    pub claim_possible: bool,
    /// For one more run of each task in both arms.
    pub another_run_usd: Option<f64>,
    /// On the tasks that were swapped in, and on the others.
    pub holdout_f2p_diff: Option<f64>,
    pub tuned_f2p_diff: Option<f64>,
    pub beaten_by_control: bool,
    pub intervals: Intervals,
    pub expectations: Vec<Behaviour>,
    pub gain_rests_on: Option<String>,
    /// The baseline's, and this arm's.
    pub cost_per_solved_usd: [Option<f64>; 2],
    /// Only for an inconclusive candidate.
    pub conclusion: Option<Conclusion>,
    pub verdict: Verdict,
    pub ground: Ground,
    pub reasons: Vec<String>,
    pub per_task: Vec<TaskPair>,
    #[serde(skip)]
    pub(super) effects: Effects,
}

/// What each difference would stay within, nine times in ten, if nothing had changed.
#[derive(Serialize)]
pub struct Noise {
    pub score: Option<f64>,
    pub f2p: Option<f64>,
    pub cost_change: Option<f64>,
    /// Otherwise it is from the spread between tasks, which also holds real differences.
    pub from_reruns: bool,
}

/// The baseline's mean, and the other arm's.
#[derive(Serialize)]
pub struct TaskPair {
    pub task: String,
    pub f2p: Option<[f64; 2]>,
    /// Of the expectations that are the gain.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub met: Option<[f64; 2]>,
    pub cost_usd: Option<[f64; 2]>,
}

/// What it would take to find `effect` four times in five.
#[derive(Clone, Copy, Serialize)]
pub struct Conclusion {
    pub effect: f64,
    pub more_passes: u32,
    pub usd: Option<f64>,
}

impl Comparison {
    /// Its reasons but for the last, which is the decision.
    pub fn limits(&self) -> &[String] {
        self.reasons.split_last().map_or(&[], |(_, limits)| limits)
    }
}
