//! Each arm's own figures.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Arm, Evidence, Outcome, Role};
use crate::agent::{CostBasis, Tokens};
use crate::stats::inference::Z_90;
use crate::stats::{mean, variance};
use crate::study::deltaselect::selection::Term;
use crate::study::snapshot::{Metric, Tests};

#[derive(Serialize)]
pub struct Summary {
    pub name: String,
    pub role: Role,
    pub tasks: usize,
    pub runs: usize,
    pub score: Option<f64>,
    /// For one run of each task, so that arms with more runs do not look dearer.
    pub cost_usd: Option<f64>,
    /// For all its runs, those too that are in no pair.
    pub spent_usd: Option<f64>,
    pub cost_is_estimated: bool,
    pub cost_is_billed: bool,
    /// Each run is known to have been on a subscription.
    #[serde(skip)]
    pub cost_is_unbilled: bool,
    pub f2p_passed: u32,
    pub f2p_total: u32,
    /// The mean over tasks, as are the next two.
    pub f2p: Option<f64>,
    pub headroom: Option<f64>,
    pub solved: Option<f64>,
    pub p2p_passed: Option<u32>,
    pub p2p_total: Option<u32>,
    pub build_failures: Option<usize>,
    pub failure_reasons: BTreeMap<String, usize>,
    pub tokens: Option<Tokens>,
    pub model_calls: Option<u32>,
    pub skill_invoked_runs: Option<usize>,
    /// How far two passes of this arm differ, nine times in ten. `None` with no reruns.
    pub rerun_noise: Option<f64>,
    pub models: Vec<String>,
}

/// Each arm on the tasks that it shares with the baseline, and the baseline on those of its first
/// pair.
pub fn summaries(evidence: &Evidence) -> Vec<Summary> {
    let baseline = &evidence.arms[0];
    let summary = |arm: &Arm| {
        let partners: Vec<&Arm> = match arm.role {
            Role::Baseline => evidence.arms[1..].iter().collect(),
            _ => vec![baseline],
        };
        let mut shared = partners.into_iter().map(|other| evidence.shared(&[arm, other]));
        let terms = shared.find(|terms| !terms.is_empty());
        Summary::of(evidence, arm, &terms.unwrap_or_else(|| evidence.shared(&[arm])))
    };
    evidence.arms.iter().map(summary).collect()
}

pub fn score(evidence: &Evidence, arm: &Arm, terms: &[Term]) -> Option<f64> {
    terms.first()?;
    terms.iter().map(|term| mean_if_any(evidence.scores(arm, term))).sum()
}

/// Of one run of each task.
pub fn cost(arm: &Arm, terms: &[Term]) -> Option<f64> {
    terms.first()?;
    terms.iter().map(|term| mean_if_any(arm.values(&term.id, Outcome::usd))).sum()
}

/// `None` if it solved nothing.
pub fn cost_per_solved(arm: &Arm, terms: &[Term]) -> Option<f64> {
    let share = |term: &Term| arm.values(&term.id, |run| run.results.value(Metric::Binary));
    let solved: f64 = terms.iter().filter_map(|term| mean_if_any(share(term))).sum();
    Some(cost(arm, terms)? / solved).filter(|_| solved > 0.0)
}

impl Summary {
    fn of(evidence: &Evidence, arm: &Arm, terms: &[Term]) -> Self {
        let runs: Vec<&Outcome> = terms.iter().flat_map(|term| arm.runs_of(&term.id)).collect();
        let over_tasks = |metric: Metric| {
            let of_task =
                |term: &Term| mean_if_any(arm.values(&term.id, |run| run.results.value(metric)));
            mean_if_any(terms.iter().filter_map(of_task).collect())
        };
        let count = |flag: fn(&Outcome) -> Option<bool>| {
            total(runs.iter().filter_map(|run| flag(run).map(usize::from)))
        };
        let mut failure_reasons = BTreeMap::new();
        for reason in runs.iter().filter_map(|run| run.failure.clone()) {
            *failure_reasons.entry(reason).or_default() += 1;
        }
        let mut models: Vec<String> = runs.iter().filter_map(|run| run.model.clone()).collect();
        models.sort();
        models.dedup();
        let f2p: Tests = total(runs.iter().filter_map(|run| run.results.f2p)).unwrap_or_default();
        let p2p = total(runs.iter().filter_map(|run| run.results.p2p));
        let costs = || arm.outcomes().filter_map(|run| run.cost);
        let variances: Vec<f64> =
            terms.iter().filter_map(|term| variance(&evidence.scores(arm, term))).collect();

        Self {
            name: arm.name.clone(),
            role: arm.role,
            tasks: terms.len(),
            runs: runs.iter().filter(|run| evidence.value(run).is_some()).count(),
            score: score(evidence, arm, terms),
            cost_usd: cost(arm, terms),
            spent_usd: total(costs().map(|cost| cost.usd)),
            cost_is_estimated: costs().any(|cost| cost.basis == CostBasis::Estimated),
            cost_is_billed: costs().all(|cost| cost.billed == Some(true)),
            cost_is_unbilled: costs().next().is_some()
                && costs().all(|cost| cost.billed == Some(false)),
            f2p_passed: f2p.passed,
            f2p_total: f2p.total,
            f2p: over_tasks(Metric::F2p),
            headroom: over_tasks(Metric::F2p).map(|f2p| 1.0 - f2p),
            solved: over_tasks(Metric::Binary),
            p2p_passed: p2p.map(|tests| tests.passed),
            p2p_total: p2p.map(|tests| tests.total),
            build_failures: count(|run| run.build_failed),
            failure_reasons,
            tokens: total(runs.iter().filter_map(|run| run.tokens)),
            model_calls: total(runs.iter().filter_map(|run| run.model_calls)),
            skill_invoked_runs: count(|run| run.used_skill),
            rerun_noise: mean_if_any(variances)
                .map(|variance| Z_90 * (2.0 * variance * terms.len() as f64).sqrt()),
            models,
        }
    }
}

fn mean_if_any(values: Vec<f64>) -> Option<f64> {
    (!values.is_empty()).then(|| mean(values))
}

/// Of nothing it is unknown, and not 0.
fn total<T: std::ops::Add<Output = T>>(values: impl Iterator<Item = T>) -> Option<T> {
    values.reduce(|sum, value| sum + value)
}
