//! How an arm differs from the baseline in each measure: all that a verdict rests on.

use serde::Serialize;

use super::{Arm, Evidence, Outcome, looks};
use crate::stats::contrast::{Contrast, Interval, Stratum};
use crate::stats::mean;
use crate::study::deltaselect::selection::Term;
use crate::study::snapshot::{Metric, Tests};

/// A figure that is exactly at its limit must not pass it through rounding.
pub const SLACK: f64 = 1e-9;
/// A run that cost nothing has no ratio to another.
const LEAST_USD: f64 = 1e-4;
/// A gain rests on a task that has this much of it.
const NEARLY_ALL: f64 = 0.9;

pub struct Effects {
    /// The arm's runs for each task.
    pub passes: f64,
    pub family: usize,
    /// Otherwise the score is of expectations.
    pub is_on_tests: bool,
    pub score: Option<Contrast>,
    pub f2p: Option<Contrast>,
    /// Of the share of runs that break no existing test.
    pub intact: Option<Contrast>,
    /// Of the share of existing tests that pass, which tells one broken test from a hundred.
    pub p2p: Option<Contrast>,
    /// Of the share of runs that change a file, where no test shows that a task was done.
    pub active: Option<Contrast>,
    /// Whether some run passes a task's own test. To do nothing is cheap, and breaks no other.
    pub can_show_worse_work: bool,
    /// Of the logarithm of a run's cost.
    pub cost: Option<Contrast>,
    pub intervals: Intervals,
    /// Of one pass, as a share of the baseline's.
    pub cost_change: Option<f64>,
    /// The task without which the score has hardly risen.
    pub rests_on: Option<String>,
    /// On the tasks that were swapped in, and on the others.
    pub holdout_f2p_diff: Option<f64>,
    pub tuned_f2p_diff: Option<f64>,
    pub vanishes_on_holdout: bool,
    pub expectations: Vec<Behaviour>,
}

#[derive(Clone, Copy, Serialize)]
pub struct Intervals {
    pub score: Option<Interval>,
    pub f2p: Option<Interval>,
    pub intact: Option<Interval>,
    pub p2p: Option<Interval>,
    pub active: Option<Interval>,
    /// A typical run's cost, over the baseline's on the same task.
    pub cost_ratio: Option<Interval>,
}

/// How often an expectation is met.
#[derive(Clone, Serialize)]
pub struct Behaviour {
    pub name: String,
    /// The baseline's share of runs, and the other arm's.
    pub met: [f64; 2],
    pub interval: Interval,
}

impl Effects {
    pub fn of(evidence: &Evidence, arm: &Arm) -> Self {
        let arms = [&evidence.arms[0], arm];
        let terms = evidence.shared(&arms);
        let scores = Vec::from_iter(terms.iter().filter_map(|it| score(arms, it, evidence)));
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
        let f2ps = strata(f2p);
        let all_f2p = Contrast::of(&f2ps);
        let intact = Contrast::of(&strata(intact));
        let p2p = Contrast::of(&strata(p2p));
        let wants_no_change = evidence.expectations.iter().any(|it| it.is_gain && it.forbids_files);
        let active = Contrast::of(&strata(active)).filter(|_| f2ps.is_empty() && !wants_no_change);
        let cost = Contrast::of(&costs);
        let interval = |contrast: Option<Contrast>| contrast.map(|it| it.interval(bound));
        let of_shares = |contrast| interval(contrast).map(as_shares);
        let [holdout_f2p_diff, tuned_f2p_diff] = by_holdout(evidence, &terms, |it| f2p(arms, it));
        let [holdout, tuned] = match evidence.is_on_tests() {
            true => [holdout_f2p_diff, tuned_f2p_diff],
            false => by_holdout(evidence, &terms, |term| self::score(arms, term, evidence)),
        };
        let behaviour = |name: &String| {
            let of = |term| stratum(arms, term, 1.0, |run| run.meets(name));
            let tasks = Vec::from_iter(terms.iter().filter_map(of));
            Some(Behaviour {
                name: name.clone(),
                met: [0, 1].map(|side| mean(tasks.iter().map(|task| task.means()[side]))),
                interval: of_shares(Contrast::of(&tasks))?,
            })
        };
        Self {
            passes,
            family,
            is_on_tests: evidence.is_on_tests(),
            score,
            f2p: all_f2p,
            intact,
            p2p,
            active,
            can_show_worse_work: f2ps.iter().any(|task| task.means() != [0.0; 2]),
            cost,
            intervals: Intervals {
                score: if evidence.is_calibrated { interval(score) } else { of_shares(score) },
                f2p: of_shares(all_f2p),
                intact: of_shares(intact),
                p2p: of_shares(p2p),
                active: of_shares(active),
                cost_ratio: interval(cost).map(|logarithm| logarithm.map(f64::exp)),
            },
            cost_change,
            rests_on: sole_gain(&scores).map(|place| terms[place].id.clone()),
            holdout_f2p_diff,
            tuned_f2p_diff,
            vanishes_on_holdout: tuned > Some(SLACK) && holdout.is_some_and(|it| it <= SLACK),
            expectations: evidence
                .expectations
                .iter()
                .filter_map(|it| behaviour(&it.name))
                .collect(),
        }
    }
}

fn as_shares(interval: Interval) -> Interval {
    interval.map(|difference| difference.clamp(-1.0, 1.0))
}

/// The difference on the tasks that were swapped in, and on the others.
fn by_holdout(
    evidence: &Evidence,
    terms: &[Term],
    of: impl Fn(&Term) -> Option<Stratum>,
) -> [Option<f64>; 2] {
    [true, false].map(|is_held_out| {
        let wanted = terms.iter().filter(|it| evidence.swapped_in.contains(&it.id) == is_held_out);
        let mut tasks = Vec::from_iter(wanted.filter_map(&of));
        // No gain could show on a task that both arms pass in full.
        tasks.retain(|task| !is_held_out || task.means() != [1.0; 2]);
        Contrast::of(&tasks).map(|it| it.value)
    })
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

fn score(arms: [&Arm; 2], term: &Term, evidence: &Evidence) -> Option<Stratum> {
    let whole = Term { weight: 1.0, ..term.clone() };
    let step = match evidence.gains().count() {
        0 => whole.part(1.0) - whole.part(1.0 - step(arms, term, evidence.metric)),
        count => 1.0 / count as f64,
    };
    let task = stratum(arms, term, step, |run| Some(whole.part(evidence.value(run)?)))?;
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

fn p2p(arms: [&Arm; 2], term: &Term) -> Option<Stratum> {
    stratum(arms, term, step(arms, term, Metric::P2p), |run| run.results.p2p?.share())
}

fn active(arms: [&Arm; 2], term: &Term) -> Option<Stratum> {
    stratum(arms, term, 1.0, |run| run.changed_files.map(f64::from))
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

/// The place of the task that has nearly all of a gain, if there are others.
fn sole_gain(scores: &[Stratum]) -> Option<usize> {
    let parts = scores.iter().map(|task| task.weight * task.difference());
    let total: f64 = parts.clone().sum();
    let (place, best) = parts.enumerate().max_by(|a, b| a.1.total_cmp(&b.1))?;
    (scores.len() > 1 && total > SLACK && best >= NEARLY_ALL * total).then_some(place)
}
