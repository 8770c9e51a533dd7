//! What a set of tasks could detect, judged from the variance in earlier trials.

use anyhow::Result;
use serde::Serialize;

use super::rank::{Calibration, Ranked};
use super::select::calibrated_terms;
use super::selection::Term;
use super::snapshot::{Snapshot, mean_cost};
use crate::stats::inference::{Part, Welch};
use crate::stats::{mean, variance};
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
    let (mut cost_usd, mut score_diff, mut parts) = (0.0, 0.0, vec![]);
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

/// The smallest difference between two arms like `target` that is found four times in five.
pub fn detectable(
    snapshot: &Snapshot,
    terms: &[Term],
    target: usize,
    repetitions: u32,
) -> Result<Option<f64>> {
    let share = 2.0 / f64::from(repetitions);
    let own = terms
        .iter()
        .map(|term| Ok(part(&published(snapshot, term, target)?, share)))
        .collect::<Result<Vec<_>>>()?;
    // With one run a cell, or none that differ, the scatter over all configurations has to stand in.
    let scatter = |term: &Term| {
        let task = snapshot.find_task(&term.id).ok()?;
        let runs = snapshot.configs.iter().enumerate().flat_map(|(place, config)| {
            snapshot
                .cell(task, place)
                .unwrap_or_default()
                .iter()
                .map(|run| [config.full_score, term.part(run.value)])
        });
        let points: Vec<[f64; 2]> = runs.collect();
        Some(Part {
            variance: Calibration::fit(&points)?.residual_variance * share,
            df: (points.len() - 2) as f64,
        })
    };
    let welch = Welch::of(own.into_iter().flatten())
        .or_else(|| Welch::of(terms.iter().filter_map(scatter)));
    Ok(welch.map(Welch::detectable))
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
