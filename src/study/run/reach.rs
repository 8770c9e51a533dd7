//! What a budget can find, and the price of finding more.

use serde::Serialize;

use super::forecast::Forecast;
use crate::stats::{mean, variance};
use crate::study::design::plan::Plan;
use crate::study::judge::{Role, looks};
use crate::study::tasks::verify::Lists;

const PRICED_POINTS: [f64; 3] = [20.0, 10.0, 5.0];
/// The variance of raw F2P between runs of one task, as on DeepSWE: with many tests, and with one.
const GRADED: f64 = 0.05;
const ALL_OR_NOTHING: f64 = 0.15;
/// That assumption counts as so many reruns, since a few can agree by chance.
const ASSUMED_RERUNS: f64 = 5.0;
/// With fewer pairs of runs, not even a gain in each of them is shown.
const LEAST_PAIRS: u32 = 7;

/// Gains are in points of raw F2P or of the expectations, and are found four times in five.
#[derive(Serialize)]
pub struct Reach {
    pub is_on_tests: bool,
    pub passes: u32,
    /// `None` if these passes can find no gain.
    pub smallest_effect_pp: Option<f64>,
    pub prices: Vec<Price>,
    /// The study's own reruns, from which the noise is known.
    pub reruns: usize,
}

#[derive(Serialize)]
pub struct Price {
    pub effect_pp: f64,
    pub passes: u32,
    /// Of the runs that are missing, without the control.
    pub usd: f64,
}

impl Reach {
    pub fn of(plan: &Plan, forecast: &Forecast, passes: u32) -> Self {
        let tasks = plan.terms.len() as u32;
        let family = plan.study.arms.iter().filter(|arm| arm.role == Role::Candidate).count();
        let (variance, reruns) = noise(plan, forecast);
        let in_one_pass =
            looks::detectable((2.0 * variance / f64::from(tasks)).sqrt(), family) * 100.0;
        let price = |effect_pp: f64| {
            let least = f64::from(LEAST_PAIRS) / f64::from(tasks);
            let passes = looks::at_or_after((in_one_pass / effect_pp).powi(2).max(least));
            Price { effect_pp, passes, usd: forecast.usd_up_to(passes) }
        };
        let smallest = in_one_pass / f64::from(passes).sqrt();
        Self {
            is_on_tests: plan.evaluation.is_on_tests(),
            passes,
            smallest_effect_pp: (passes * tasks >= LEAST_PAIRS && smallest <= 100.0)
                .then_some(smallest),
            prices: PRICED_POINTS.map(price).into(),
            reruns,
        }
    }
}

fn noise(plan: &Plan, forecast: &Forecast) -> (f64, usize) {
    let is_on_tests = plan.evaluation.is_on_tests();
    let assumed = mean(plan.terms.iter().map(|term| {
        let lists = Lists::of(&plan.study.tasks[&term.id].folder);
        if is_on_tests && lists.is_ok_and(|it| it.f2p_node_ids.len() > 1) {
            GRADED
        } else {
            ALL_OR_NOTHING
        }
    }));
    let mut squares = assumed * ASSUMED_RERUNS;
    let mut reruns = 0;
    for runs in forecast.reruns() {
        let more = runs.len().saturating_sub(1);
        squares += variance(&runs).unwrap_or(0.0) * more as f64;
        reruns += more;
    }
    (squares / (ASSUMED_RERUNS + reruns as f64), reruns)
}
