//! The parts that chosen tasks get in the score.

use super::joint::Chosen;
use super::rank::{Calibration, Ranked};
use super::selection::Term;
use crate::study::snapshot::Snapshot;

/// The paper's score: each task's calibration, weighted by the inverse of its residual variance.
pub fn calibrated_terms(snapshot: &Snapshot, chosen: &[&Ranked]) -> Vec<Term> {
    let lines = || chosen.iter().filter_map(|ranked| Some((ranked.task, ranked.calibration?)));
    let total: f64 = lines().map(|(_, line)| 1.0 / line.residual_variance).sum();
    let term =
        |(task, Calibration { intercept, slope, residual_variance }): (usize, Calibration)| Term {
            id: snapshot.tasks[task].id.clone(),
            weight: 1.0 / residual_variance / total,
            intercept,
            slope,
            ..Term::default()
        };
    lines().map(term).collect()
}

/// The joint score in the same form. A weight is then a task's share of all coefficients' size.
pub fn joint_terms(snapshot: &Snapshot, chosen: &Chosen) -> Vec<Term> {
    let coefficients = chosen.coefficients();
    let size = |[a, b]: &[f64; 2]| a.abs() + b.abs() + f64::EPSILON;
    let total: f64 = coefficients.iter().map(size).sum();
    let term = |(task, pair): (&usize, &[f64; 2])| {
        let weight = size(pair) / total;
        let (score, levels) = chosen.centre(*task);
        let [slope, full_pass_slope] = pair.map(|coefficient| coefficient / weight);
        let intercept = score - slope * levels[0] - full_pass_slope * levels[1];
        Term {
            id: snapshot.tasks[*task].id.clone(),
            weight,
            intercept,
            slope,
            full_pass_slope,
            ..Term::default()
        }
    };
    chosen.tasks.iter().zip(&coefficients).map(term).collect()
}
