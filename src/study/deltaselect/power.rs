//! What a set of tasks could detect, judged from the variance in earlier trials.

use anyhow::Result;
use serde::Serialize;

use super::rank::{Calibration, Ranked};
use super::selection::Term;
use super::terms::calibrated_terms;
use crate::stats::inference::{self, ALPHA, Part, Welch};
use crate::stats::{mean, variance};
use crate::study::snapshot::{Snapshot, mean_cost};
use crate::text::{ProblemKind, tr};

/// How a comparison of two published configurations would come out.
#[derive(Serialize)]
pub struct Projection {
    pub tasks: usize,
    /// For both arms.
    pub cost_usd: f64,
    /// The second less the first.
    pub score_diff: f64,
    #[serde(flatten)]
    pub welch: Option<Welch>,
    pub p: Option<f64>,
    pub power: Option<f64>,
}

/// The ranked tasks that both configurations have complete.
pub fn shared<'r>(snapshot: &Snapshot, ranking: &'r [Ranked], pair: [usize; 2]) -> Vec<&'r Ranked> {
    let is_shared = |ranked: &&Ranked| {
        ranked.calibration.is_some()
            && pair.iter().all(|config| snapshot.cell(ranked.task, *config).is_some())
    };
    ranking.iter().filter(is_shared).collect()
}

/// One projection for each number of the first tasks.
pub fn by_size(
    snapshot: &Snapshot,
    tasks: &[&Ranked],
    pair: [usize; 2],
    repetitions: u32,
) -> Result<Vec<Projection>> {
    (1..=tasks.len())
        .map(|count| {
            project(snapshot, &calibrated_terms(snapshot, &tasks[..count]), pair, repetitions)
        })
        .collect()
}

pub fn project(
    snapshot: &Snapshot,
    terms: &[Term],
    pair: [usize; 2],
    repetitions: u32,
) -> Result<Projection> {
    let mut cost_usd = 0.0;
    let mut score_diff = 0.0;
    let mut parts = vec![];
    for term in terms {
        for (config, sign) in pair.into_iter().zip([-1.0, 1.0]) {
            let values = published(snapshot, term, config)?;
            cost_usd += mean_cost(snapshot.recorded(snapshot.find_task(&term.id)?, config))
                * f64::from(repetitions);
            score_diff += sign * mean(values.iter().copied());
            parts.extend(part(&values, 1.0 / f64::from(repetitions)));
        }
    }
    let welch = Welch::of(parts);
    let (p, power) = welch.map(|welch| (welch.p(score_diff), welch.power(score_diff))).unzip();
    Ok(Projection { tasks: terms.len(), cost_usd, score_diff, welch, p, power })
}

/// Whether the permutation test can never reach significance.
pub fn has_too_few_runs(tasks: usize, repetitions: u32) -> bool {
    let runs = vec![0.0; repetitions as usize];
    inference::least_p(&vec![[runs.clone(), runs]; tasks]) >= ALPHA
}

/// The smallest difference in full score that is found four times in five. It goes by how runs
/// scatter over all configurations: the target's own few runs are often all alike, which promises
/// too much.
pub fn detectable(snapshot: &Snapshot, terms: &[Term], repetitions: u32) -> Option<f64> {
    if has_too_few_runs(terms.len(), repetitions) {
        return None;
    }
    let fit = |term: &Term| {
        let task = snapshot.find_task(&term.id).ok()?;
        let runs = snapshot.configs.iter().enumerate().flat_map(|(place, config)| {
            let runs = snapshot.cell(task, place).unwrap_or_default();
            runs.iter().map(|run| [config.full_score, term.part(run.value)])
        });
        let points: Vec<[f64; 2]> = runs.collect();
        let line = Calibration::fit(&points)?;
        let variance = line.residual_variance * 2.0 / f64::from(repetitions);
        Some((line.slope, Part { variance, df: (points.len() - 2) as f64 }))
    };
    let (slopes, parts): (Vec<f64>, Vec<Part>) = terms.iter().filter_map(fit).unzip();
    // A score moves by only this share of what the full score does.
    let response = Some(slopes.iter().sum::<f64>()).filter(|response| *response > 0.0)?;
    Some(Welch::of(parts)?.detectable() / response)
}

/// What each published run of `config` adds to the score for this task.
pub fn published(snapshot: &Snapshot, term: &Term, config: usize) -> Result<Vec<f64>> {
    let runs = snapshot.cell(snapshot.find_task(&term.id)?, config).ok_or_else(|| {
        ProblemKind::Input.error(
            tr!(
                "{} has no complete cell for the task {}",
                "{} にはタスク {} の完全なセルがありません",
                snapshot.configs[config].id,
                term.id
            ),
            tr!(
                "name another configuration, or select again with --exclude for that task",
                "別の構成を指定するか、そのタスクを --exclude して選び直してください"
            ),
        )
    })?;
    Ok(runs.iter().map(|run| term.part(run.value)).collect())
}

/// `share` of the variance of `values`. `None` for a single one.
pub fn part(values: &[f64], share: f64) -> Option<Part> {
    Some(Part { variance: variance(values)? * share, df: (values.len() - 1) as f64 })
}
