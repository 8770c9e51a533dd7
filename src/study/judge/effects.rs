//! How an arm differs from the baseline in each measure: all that a verdict rests on.

use serde::Serialize;

use super::{Arm, Evidence, Outcome, looks};
use crate::stats::contrast::{Contrast, Interval, Stratum};
use crate::study::deltaselect::selection::Term;
use crate::study::snapshot::{Metric, Tests};

/// A figure that is exactly at its limit must not pass it through rounding.
pub const SLACK: f64 = 1e-9;
/// A run that cost nothing has no ratio to another.
const LEAST_USD: f64 = 1e-4;

pub struct Effects {
    /// The arm's runs for each task.
    pub passes: f64,
    pub family: usize,
    pub score: Option<Contrast>,
    pub f2p: Option<Contrast>,
    /// Of the share of runs that break no existing test.
    pub intact: Option<Contrast>,
    /// Of the logarithm of a run's cost.
    pub cost: Option<Contrast>,
    pub intervals: Intervals,
    /// Of one pass, as a share of the baseline's.
    pub cost_change: Option<f64>,
    /// The task without which the score has not risen.
    pub rests_on: Option<String>,
    /// On the tasks that were swapped in, and on the others.
    pub holdout_f2p_diff: Option<f64>,
    pub tuned_f2p_diff: Option<f64>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Intervals {
    pub score: Option<Interval>,
    pub f2p: Option<Interval>,
    pub intact: Option<Interval>,
    /// A typical run's cost, over the baseline's on the same task.
    pub cost_ratio: Option<Interval>,
}

impl Effects {
    pub fn of(evidence: &Evidence, arm: &Arm) -> Self {
        let arms = [&evidence.arms[0], arm];
        let terms = evidence.shared(&arms);
        let scores = Vec::from_iter(terms.iter().filter_map(|it| score(arms, it, evidence.metric)));
        let f2p_where = |is_wanted: &dyn Fn(&Term, &Stratum) -> bool| {
            let all = terms.iter().filter_map(|term| Some((term, f2p(arms, term)?)));
            let wanted = all.filter(|(term, task)| is_wanted(term, task)).map(|(_, task)| task);
            Contrast::of(&Vec::from_iter(wanted))
        };
        let strata = |of: fn([&Arm; 2], &Term) -> Option<Stratum>| {
            Vec::from_iter(terms.iter().filter_map(|term| of(arms, term)))
        };
        let mut costs = strata(dollars);
        // The cost of a few tasks says little about that of all.
        if costs.len() * 4 < terms.len() * 3 {
            costs.clear();
        }
        let cost_change = change_of_total(&costs);
        let values = costs.iter_mut().flat_map(|task| &mut task.runs).flatten();
        values.for_each(|usd| *usd = usd.max(LEAST_USD).ln());

        let runs: usize = scores.iter().map(|task| task.runs[1].len()).sum();
        let passes = runs as f64 / terms.len().max(1) as f64;
        let family = evidence.arms.iter().filter(|other| other.role == arm.role).count();
        let is_whole = terms.len() * 4 >= evidence.terms.len() * 3;
        let bound = looks::bound(if is_whole { passes } else { 0.0 }, family);
        let score = Contrast::of(&scores);
        let f2p = f2p_where(&|_, _| true);
        let intact = Contrast::of(&strata(intact));
        let cost = Contrast::of(&costs);
        let interval = |contrast: Option<Contrast>| contrast.map(|it| it.interval(bound));
        let is_held_out = |term: &Term| evidence.swapped_in.contains(&term.id);
        Self {
            passes,
            family,
            score,
            f2p,
            intact,
            cost,
            intervals: Intervals {
                score: interval(score),
                f2p: interval(f2p),
                intact: interval(intact),
                cost_ratio: interval(cost).map(|logarithm| logarithm.map(f64::exp)),
            },
            cost_change,
            rests_on: sole_gain(&scores).map(|place| terms[place].id.clone()),
            // No gain could show on a task that both arms pass in full.
            holdout_f2p_diff: f2p_where(&|term, task| {
                is_held_out(term) && task.means() != [1.0; 2]
            })
            .map(|it| it.value),
            tuned_f2p_diff: f2p_where(&|term, _| !is_held_out(term)).map(|it| it.value),
        }
    }

    pub fn vanishes_on_holdout(&self) -> bool {
        self.tuned_f2p_diff > Some(SLACK) && self.holdout_f2p_diff.is_some_and(|it| it <= SLACK)
    }
}

fn stratum(
    arms: [&Arm; 2],
    term: &Term,
    step: f64,
    of: impl Fn(&Outcome) -> Option<f64>,
) -> Option<Stratum> {
    let runs = arms.map(|arm| arm.values(&term.id, &of));
    (!runs.iter().any(Vec::is_empty)).then_some(Stratum { weight: 1.0, runs, step })
}

/// What one test is worth.
fn step(arms: [&Arm; 2], term: &Term, metric: Metric) -> f64 {
    let results = arms[0].runs_of(&term.id).map(|run| run.results);
    let totals = results.filter_map(|results| match metric {
        Metric::F2p => results.f2p,
        Metric::P2p => results.p2p,
        Metric::All => Some(results.f2p? + results.p2p?),
        Metric::Binary => None,
    });
    1.0 / f64::from(totals.map(|tests| tests.total).max().unwrap_or(1).max(1))
}

fn score(arms: [&Arm; 2], term: &Term, metric: Metric) -> Option<Stratum> {
    let whole = Term { weight: 1.0, ..term.clone() };
    let step = whole.part(1.0) - whole.part(1.0 - step(arms, term, metric));
    let task = stratum(arms, term, step, |run| Some(whole.part(run.results.value(metric)?)))?;
    Some(Stratum { weight: term.weight, ..task })
}

fn f2p(arms: [&Arm; 2], term: &Term) -> Option<Stratum> {
    stratum(arms, term, step(arms, term, Metric::F2p), Outcome::f2p)
}

/// A test that fails in every run of both arms was broken before.
fn intact(arms: [&Arm; 2], term: &Term) -> Option<Stratum> {
    let share = |run: &Outcome| run.results.p2p.and_then(Tests::share);
    let best = arms.iter().flat_map(|arm| arm.values(&term.id, share)).reduce(f64::max)?;
    stratum(arms, term, 1.0, |run| Some(f64::from(share(run)? >= best)))
}

fn dollars(arms: [&Arm; 2], term: &Term) -> Option<Stratum> {
    stratum(arms, term, 0.0, Outcome::usd)
}

fn change_of_total(costs: &[Stratum]) -> Option<f64> {
    let [before, after] = [0, 1].map(|side| costs.iter().map(|it| it.means()[side]).sum::<f64>());
    match (before > 0.0, after > 0.0) {
        (true, _) => Some(after / before - 1.0),
        (false, is_dearer) => (!is_dearer && !costs.is_empty()).then_some(0.0),
    }
}

/// The place of the task that has all of a gain, if there are others.
fn sole_gain(scores: &[Stratum]) -> Option<usize> {
    let parts = scores.iter().map(|task| task.weight * task.difference());
    let total: f64 = parts.clone().sum();
    let (place, best) = parts.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (scores.len() > 1 && total > SLACK && total - best <= SLACK).then_some(place)
}
