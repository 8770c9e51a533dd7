//! Choosing tasks as a set, by what each adds to the others' information about the full score.
//!
//! A task has two features: its value, and whether that is a full pass. Each is regressed on the
//! full score, which gives the loadings L and the covariance R of one run's residuals. A set's
//! information is L'R⁻¹L. It grows a feature at a time, as a Cholesky factor does, so no matrix is
//! ever inverted.

use crate::stats::mean;
use crate::study::snapshot::Snapshot;

/// What different tasks seem to share is half taken for noise.
const SHRINKAGE: f64 = 0.5;
const RIDGE: f64 = 0.001;

pub struct Model {
    tasks: Vec<Option<[Feature; 2]>>,
    score_mean: f64,
    score_variance: f64,
}

struct Feature {
    loading: f64,
    /// Its value at the mean full score.
    level: f64,
    /// Each configuration's mean residual, scaled so that a dot product is a shrunk covariance.
    residuals: Vec<f64>,
    /// Its covariance with each feature of its own task.
    within: [f64; 2],
}

/// The tasks chosen so far, and what is left of every task once they are known.
pub struct Chosen<'a> {
    model: &'a Model,
    pub tasks: Vec<usize>,
    rests: Vec<Rest>,
    /// For each chosen feature: its column of the Cholesky factor over all features, and its
    /// loading.
    columns: Vec<(Vec<[f64; 2]>, f64)>,
}

/// A task's loadings and covariance, given the chosen features.
#[derive(Clone, Copy, Default)]
struct Rest {
    loadings: [f64; 2],
    covariance: [[f64; 2]; 2],
}

pub fn features(value: f64) -> [f64; 2] {
    [value, f64::from(value >= 1.0)]
}

impl Model {
    pub fn fit(snapshot: &Snapshot, configs: &[usize]) -> Self {
        let scores = || configs.iter().map(|config| snapshot.configs[*config].full_score);
        let score_mean = mean(scores());
        Self {
            tasks: (0..snapshot.tasks.len())
                .map(|task| fit_task(snapshot, task, configs, score_mean))
                .collect(),
            score_mean,
            score_variance: mean(scores().map(|score| (score - score_mean).powi(2))),
        }
    }

    pub fn nothing_chosen(&self) -> Chosen<'_> {
        let rest = |[a, b]: &[Feature; 2]| Rest {
            loadings: [a.loading, b.loading],
            covariance: [a.within, b.within],
        };
        let rests = self.tasks.iter().map(|task| task.as_ref().map(rest).unwrap_or_default());
        Chosen { model: self, tasks: vec![], rests: rests.collect(), columns: vec![] }
    }
}

impl Chosen<'_> {
    /// The information that `task` would add. `None` if it adds none.
    pub fn gain(&self, task: usize) -> Option<f64> {
        let Rest { loadings: [a, b], covariance: [[aa, ab], [_, bb]] } = self.rests[task];
        let determinant = aa * bb - ab * ab;
        let gain = (a * a * bb - 2.0 * a * b * ab + b * b * aa) / determinant;
        (aa > 1e-9 && determinant > 1e-12 && gain > 0.0 && !self.tasks.contains(&task))
            .then_some(gain)
    }

    /// Adds a task that has a [`gain`](Self::gain).
    pub fn add(&mut self, task: usize) {
        for (side, ours) in self.model.tasks[task].iter().flatten().enumerate() {
            let pivot = self.rests[task].covariance[side][side].sqrt();
            let entry = |(other, theirs): (usize, &Option<[Feature; 2]>)| {
                let Some(theirs) = theirs else { return [0.0; 2] };
                [0, 1].map(|their_side| {
                    let shared = || {
                        ours.residuals
                            .iter()
                            .zip(&theirs[their_side].residuals)
                            .map(|(a, b)| a * b)
                            .sum()
                    };
                    let known: f64 = self
                        .columns
                        .iter()
                        .map(|(column, _)| column[task][side] * column[other][their_side])
                        .sum();
                    (if other == task { ours.within[their_side] } else { shared() } - known) / pivot
                })
            };
            let column: Vec<[f64; 2]> = self.model.tasks.iter().enumerate().map(entry).collect();
            let loading = self.rests[task].loadings[side] / pivot;
            for (rest, entries) in self.rests.iter_mut().zip(&column) {
                for (place, entry) in entries.iter().enumerate() {
                    rest.loadings[place] -= entry * loading;
                    rest.covariance[place] =
                        [0, 1].map(|other| rest.covariance[place][other] - entry * entries[other]);
                }
            }
            self.columns.push((column, loading));
        }
        self.tasks.push(task);
    }

    /// For each chosen task, what a rise of 1 in each of its features adds to the score.
    pub fn coefficients(&self) -> Vec<[f64; 2]> {
        let information: f64 = self.columns.iter().map(|(_, loading)| loading * loading).sum();
        let mut solved = vec![0.0; self.columns.len()];
        for (place, (column, loading)) in self.columns.iter().enumerate().rev() {
            let entry = |place: usize| column[self.tasks[place / 2]][place % 2];
            let later: f64 =
                (place + 1..solved.len()).map(|later| entry(later) * solved[later]).sum();
            solved[place] = (loading - later) / entry(place);
        }
        let precision = information + 1.0 / self.model.score_variance;
        solved.as_chunks::<2>().0.iter().map(|pair| pair.map(|weight| weight / precision)).collect()
    }

    /// The mean full score, and a task's features at that score.
    pub fn centre(&self, task: usize) -> (f64, [f64; 2]) {
        let levels = self.model.tasks[task].as_ref().map_or([0.0; 2], |[a, b]| [a.level, b.level]);
        (self.model.score_mean, levels)
    }
}

fn fit_task(
    snapshot: &Snapshot,
    task: usize,
    configs: &[usize],
    score_mean: f64,
) -> Option<[Feature; 2]> {
    // Each run as its configuration's place, its full score and its features.
    let mut runs: Vec<(usize, f64, [f64; 2])> = vec![];
    for (place, config) in configs.iter().enumerate() {
        let cell = snapshot.cell(task, *config).unwrap_or_default();
        runs.extend(
            cell.iter()
                .map(|run| (place, snapshot.configs[*config].full_score, features(run.value))),
        );
    }
    let y_mean = mean(runs.iter().map(|(_, y, _)| *y));
    let y_squares: f64 = runs.iter().map(|(_, y, _)| (y - y_mean).powi(2)).sum();
    if runs.len() < 3 * snapshot.runs || y_squares < 1e-24 {
        return None;
    }
    let fits = [0, 1].map(|side| {
        let x_mean = mean(runs.iter().map(|(.., x)| x[side]));
        let loading =
            runs.iter().map(|(_, y, x)| (x[side] - x_mean) * (y - y_mean)).sum::<f64>() / y_squares;
        let residuals: Vec<f64> =
            runs.iter().map(|(_, y, x)| x[side] - x_mean - loading * (y - y_mean)).collect();
        (loading, x_mean + loading * (score_mean - y_mean), residuals)
    });
    let scale = ((1.0 - SHRINKAGE) / (configs.len() - 2) as f64).sqrt() / snapshot.runs as f64;
    Some([0, 1].map(|side| {
        let (loading, level, ours) = &fits[side];
        let mut residuals = vec![0.0; configs.len()];
        runs.iter()
            .zip(ours)
            .for_each(|((place, ..), residual)| residuals[*place] += residual * scale);
        let covariance = |other: usize| {
            ours.iter().zip(&fits[other].2).map(|(a, b)| a * b).sum::<f64>()
                / (runs.len() - 2) as f64
        };
        let within =
            [0, 1].map(|other| covariance(other) + if other == side { RIDGE } else { 0.0 });
        Feature { loading: *loading, level: *level, residuals, within }
    }))
}
