//! Comparing the selectors at equal dollars, on models that none of them has seen.

use std::collections::BTreeMap;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::choose_tasks::Basket;
use super::joint;
use super::rank::{self, Ranked};
use super::selection::Term;
use super::terms::{calibrated_terms, joint_terms};
use crate::stats::{mean, quantiles};
use crate::study::snapshot::{Snapshot, mean_cost};
use crate::text::{ProblemKind, tr};

const SELECTORS: [&str; 5] = ["random", "cheapest", "median", "deltaselect", "joint"];
const PAPERS: usize = 3;
const REPLAYS: usize = 400;
const RANDOM_ORDERS: usize = 200;
const BOOTSTRAPS: usize = 2000;
/// Different models are held out a sixth at a time, in this many different divisions.
const DIVISIONS: usize = 5;
const FOLDS: usize = 6;
const LEAST_TO_FIT: usize = 3;
/// If every configuration ran this share of the tasks, the few others are left out.
const NEARLY_ALL: f64 = 0.9;
const SEED: u64 = 1;

#[derive(Clone, Copy, PartialEq, Serialize, strum::EnumString, strum::VariantNames)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Design {
    /// The effort levels of one held-out model are compared.
    Efforts,
    Models,
}

#[derive(Serialize)]
pub struct Ablation {
    pub design: Design,
    pub budget_share: f64,
    pub pairs: usize,
    pub held_out_models: usize,
    /// Those that could be chosen. A pair is compared on the chosen ones that both ran.
    pub tasks: usize,
    /// Those with under half of the tasks, which are fitted on and never held out.
    pub sparse_configurations: usize,
    pub replays: usize,
    /// What always answering "no difference" gives.
    pub zero_rmse_pp: f64,
    pub selectors: Vec<Selector>,
    pub recommended: &'static str,
}

/// Intervals are 95%, from resampling the held-out models. With only one there are none.
#[derive(Serialize)]
pub struct Selector {
    pub name: &'static str,
    pub rmse_pp: f64,
    pub rmse_interval_pp: Option<[f64; 2]>,
    pub rmse_less_deltaselect_interval_pp: Option<[f64; 2]>,
    pub sign_agreement: f64,
    pub sign_agreement_interval: Option<[f64; 2]>,
    pub spend_share: f64,
    pub tasks: f64,
}

/// One pair of held-out configurations, with how each selector did on it.
struct Trial {
    models: [usize; 2],
    truth: f64,
    scores: [Score; SELECTORS.len()],
}

#[derive(Clone, Copy, Default)]
struct Score {
    squared_error: f64,
    right_sign: f64,
    spend: f64,
    tasks: f64,
}

struct Bench<'a> {
    snapshot: &'a Snapshot,
    /// Each configuration's model, as a number.
    models: Vec<usize>,
    /// For each task and configuration, its share of a full run. `None` if it takes no part.
    shares: Vec<Vec<Option<f64>>>,
    replays: usize,
    design: Design,
    budget_share: f64,
}

pub fn run(snapshot: &Snapshot, budget_share: f64, design: Option<Design>) -> Result<Ablation> {
    let mut by_model = BTreeMap::<&str, Vec<usize>>::new();
    for (place, config) in snapshot.configs.iter().enumerate() {
        by_model.entry(&config.model).or_default().push(place);
    }
    let groups: Vec<Vec<usize>> = by_model.into_values().collect();
    let with_efforts: Vec<Vec<usize>> =
        groups.iter().filter(|group| group.len() > 1).cloned().collect();
    // One or two such models among many others would make a comparison of next to nothing.
    let has_efforts =
        with_efforts.len() >= 3 || 2 * with_efforts.concat().len() >= snapshot.configs.len();
    let design = design.unwrap_or(if has_efforts { Design::Efforts } else { Design::Models });
    let model_of =
        |config| groups.iter().position(|group| group.contains(&config)).unwrap_or_default();
    let bench = Bench {
        snapshot,
        models: (0..snapshot.configs.len()).map(model_of).collect(),
        shares: shares(snapshot),
        replays: if snapshot.runs == 1 { 1 } else { REPLAYS },
        design,
        budget_share,
    };
    let folds = if design == Design::Efforts { with_efforts } else { mixed_folds(groups.clone()) };
    let trials: Vec<Trial> = folds
        .par_iter()
        .enumerate()
        .flat_map_iter(|(number, held)| bench.hold_out(held, number as u64))
        .collect();
    let tasks = bench.shares.iter().filter(|shares| shares.iter().any(Option::is_some)).count();
    if trials.iter().all(|trial| trial.scores[PAPERS].tasks == 0.0) {
        return Err(ProblemKind::Input.error(
            tr!(
                "there is nothing to compare, since the budget buys no task (models: {}, \
                 held-out pairs: {}, tasks: {tasks})",
                "比較できません: モデル {} 個、比較する組 {} 組、タスク {tasks} 件で、\
                 予算内のタスクがありません",
                groups.len(),
                trials.len()
            ),
            tr!(
                "it needs two configurations to hold out, {LEAST_TO_FIT} of other models to fit \
                 on, and a --budget-share that covers a task",
                "ホールドアウトする構成 2 つ、当てはめに使う他モデルの構成 {LEAST_TO_FIT} つ、\
                 タスクを選べる --budget-share が必要です"
            ),
        ));
    }
    let mut held: Vec<usize> = trials.iter().flat_map(|trial| trial.models).collect();
    held.sort_unstable();
    held.dedup();
    let selectors = summarise(&trials, &held);
    let is_joint_better =
        selectors[PAPERS + 1].rmse_less_deltaselect_interval_pp.is_some_and(|[_, high]| high < 0.0);
    Ok(Ablation {
        design,
        budget_share,
        pairs: trials.len(),
        held_out_models: held.len(),
        tasks,
        sparse_configurations: (0..snapshot.configs.len())
            .filter(|config| bench.is_sparse(*config))
            .count(),
        replays: bench.replays,
        zero_rmse_pp: 100.0 * mean(trials.iter().map(|trial| trial.truth.powi(2))).sqrt(),
        selectors,
        recommended: SELECTORS[PAPERS + usize::from(is_joint_better)],
    })
}

fn shares(snapshot: &Snapshot) -> Vec<Vec<Option<f64>>> {
    let configs = 0..snapshot.configs.len();
    let price = |task, config| {
        Some(snapshot.recorded(task, config)).filter(|runs| !runs.is_empty()).map(mean_cost)
    };
    let mut prices: Vec<Vec<Option<f64>>> = (0..snapshot.tasks.len())
        .map(|task| configs.clone().map(|config| price(task, config)).collect())
        .collect();
    let has_gap = |prices: &Vec<Option<f64>>| prices.contains(&None);
    let mut count = prices.iter().filter(|prices| !has_gap(prices)).count() as f64;
    if count >= NEARLY_ALL * prices.len() as f64 {
        prices.iter_mut().filter(|prices| has_gap(prices)).for_each(|prices| prices.fill(None));
    } else {
        count = prices.len() as f64;
    }
    for config in configs {
        let usual = mean(prices.iter().filter_map(|prices| prices[config]));
        for price in prices.iter_mut().filter_map(|prices| prices[config].as_mut()) {
            // A configuration that cost nothing spends its share evenly.
            *price = if usual > 0.0 { *price / usual } else { 1.0 } / count;
        }
    }
    prices
}

fn mixed_folds(mut groups: Vec<Vec<usize>>) -> Vec<Vec<usize>> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let count = (groups.len() / 2).clamp(1, FOLDS);
    let divide = |_| {
        random.shuffle(&mut groups);
        (0..count)
            .map(|fold| groups.iter().skip(fold).step_by(count).flatten().copied().collect())
            .collect::<Vec<_>>()
    };
    (0..DIVISIONS).flat_map(divide).collect()
}

impl Bench<'_> {
    fn is_sparse(&self, config: usize) -> bool {
        2 * self.shares.iter().filter(|shares| shares[config].is_some()).count() < self.shares.len()
    }

    fn hold_out(&self, held: &[usize], fold: u64) -> Vec<Trial> {
        let snapshot = self.snapshot;
        let known: Vec<usize> =
            (0..snapshot.configs.len()).filter(|config| !held.contains(config)).collect();
        if known.len() < LEAST_TO_FIT {
            return vec![];
        }
        let held: Vec<usize> =
            held.iter().copied().filter(|config| !self.is_sparse(*config)).collect();
        let mut random = fastrand::Rng::with_seed(SEED + fold);
        let plans = self.plans(&known, &mut random);
        // Every selector sees the same runs: for each task and held-out configuration, a recorded
        // one in each replay.
        let mut replays = |task, config| {
            let runs = snapshot.recorded(task, config);
            (0..self.replays).filter_map(|_| Some(random.choice(runs)?.value)).collect::<Vec<f64>>()
        };
        let draws: Vec<Vec<Vec<f64>>> = (0..snapshot.tasks.len())
            .map(|task| held.iter().map(|config| replays(task, *config)).collect())
            .collect();
        let mut pairs: Vec<[usize; 2]> =
            (0..held.len()).flat_map(|a| (0..a).map(move |b| [a, b])).collect();
        pairs.retain(|[a, b]| {
            self.design == Design::Efforts || self.models[held[*a]] != self.models[held[*b]]
        });
        let trial = |pair: &[usize; 2]| {
            let [a, b] = pair.map(|place| snapshot.configs[held[place]].full_score);
            Trial {
                models: pair.map(|place| self.models[held[place]]),
                truth: a - b,
                scores: Default::default(),
            }
        };
        let mut trials: Vec<Trial> = pairs.iter().map(trial).collect();
        for (selector, variants) in plans.iter().enumerate() {
            for terms in variants {
                let replay = self.replay(terms, &held, &draws);
                for (trial, pair) in trials.iter_mut().zip(&pairs) {
                    let truth = trial.truth;
                    let share = 1.0 / variants.len() as f64;
                    let estimates = replay.differences(*pair);
                    let differences = || estimates.iter().copied();
                    let score = &mut trial.scores[selector];
                    score.squared_error +=
                        share * mean(differences().map(|difference| (difference - truth).powi(2)));
                    score.right_sign += share
                        * mean(
                            differences()
                                .map(|difference| (sign(difference) * sign(truth) + 1.0) / 2.0),
                        );
                    score.spend += share * replay.spend;
                    score.tasks += share * terms.len() as f64;
                }
            }
        }
        trials
    }

    /// Each selector's choice, from only the `known` configurations: their prices too.
    fn plans(
        &self,
        known: &[usize],
        random: &mut fastrand::Rng,
    ) -> [Vec<Vec<Term>>; SELECTORS.len()] {
        let snapshot = self.snapshot;
        let ranking = rank::among(self.snapshot, known);
        let mut prices = vec![None; snapshot.tasks.len()];
        for ranked in ranking.iter().filter(|ranked| ranked.calibration.is_some()) {
            let shares = known.iter().filter_map(|config| self.shares[ranked.task][*config]);
            prices[ranked.task] = Some(mean(shares)).filter(|price| price.is_finite());
        }
        let basket = Basket {
            snapshot,
            prices,
            left: self.budget_share,
            max_per_repo: None,
            bought: vec![],
        };
        let scan = |order: &[Ranked]| calibrated_terms(snapshot, &basket.clone().scan(order));
        let rising = |key: &dyn Fn(&Ranked) -> Option<f64>| {
            let mut order = ranking.clone();
            order.sort_by(|a, b| key(a).unwrap_or_default().total_cmp(&key(b).unwrap_or_default()));
            vec![scan(&order)]
        };
        let mut shuffled = ranking.clone();
        let at_random = |_| {
            random.shuffle(&mut shuffled);
            scan(&shuffled)
        };
        [
            (0..RANDOM_ORDERS).map(at_random).collect(),
            rising(&|ranked| basket.prices[ranked.task]),
            rising(&|ranked| Some(-ranked.correlation?[1])),
            vec![scan(&ranking)],
            vec![joint_terms(
                snapshot,
                &basket.clone().greedily(&joint::Model::fit(snapshot, known)),
            )],
        ]
    }

    fn replay<'t>(
        &self,
        terms: &'t [Term],
        held: &[usize],
        draws: &'t [Vec<Vec<f64>>],
    ) -> Replay<'t> {
        let mut scores = vec![vec![0.0; self.replays]; held.len()];
        let mut spend = 0.0;
        let mut with_gaps = vec![];
        for term in terms {
            let task = self.snapshot.find_task(&term.id).expect("a task of this snapshot");
            for (scores, values) in scores.iter_mut().zip(&draws[task]) {
                scores
                    .iter_mut()
                    .zip(values)
                    .for_each(|(score, value)| *score += term.part(*value));
            }
            spend += held.iter().filter_map(|config| self.shares[task][*config]).sum::<f64>();
            if draws[task].iter().any(Vec::is_empty) {
                with_gaps.push((term, &draws[task][..]));
            }
        }
        Replay { scores, spend: spend / held.len() as f64, with_gaps }
    }
}

/// One choice of tasks, run by each held-out configuration.
struct Replay<'a> {
    /// For each configuration, in each replay.
    scores: Vec<Vec<f64>>,
    /// The mean share of a full run.
    spend: f64,
    /// The tasks that some configuration did not run, with each one's draws.
    with_gaps: Vec<(&'a Term, &'a [Vec<f64>])>,
}

impl Replay<'_> {
    /// As in a report, a task that one of the two lacks is left out, and the others take its
    /// weight.
    fn differences(&self, [a, b]: [usize; 2]) -> Vec<f64> {
        let mut differences: Vec<f64> =
            self.scores[a].iter().zip(&self.scores[b]).map(|(a, b)| a - b).collect();
        let mut weight = 1.0;
        for (term, draws) in
            self.with_gaps.iter().filter(|(_, draws)| draws[a].is_empty() || draws[b].is_empty())
        {
            weight -= term.weight;
            for (side, sign) in [(a, 1.0), (b, -1.0)] {
                differences
                    .iter_mut()
                    .zip(&draws[side])
                    .for_each(|(sum, value)| *sum -= sign * term.part(*value));
            }
        }
        differences
            .iter_mut()
            .for_each(|sum| *sum = if weight > 1e-9 { *sum / weight } else { 0.0 });
        differences
    }
}

fn summarise(trials: &[Trial], held: &[usize]) -> Vec<Selector> {
    let mut random = fastrand::Rng::with_seed(SEED);
    // A pair counts as often as its models were drawn.
    let resample = |_| {
        let drawn: Vec<usize> = held.iter().filter_map(|_| random.choice(held).copied()).collect();
        let times = |model: usize| drawn.iter().filter(|other| **other == model).count() as f64;
        let weight = |Trial { models: [a, b], .. }: &Trial| {
            if a == b { times(*a) } else { times(*a) * times(*b) }
        };
        Some(trials.iter().map(weight).collect::<Vec<f64>>())
            .filter(|weights| weights.iter().any(|weight| *weight > 0.0))
    };
    let resamples: Vec<Vec<f64>> =
        (0..if held.len() > 1 { BOOTSTRAPS } else { 0 }).filter_map(resample).collect();
    let interval = |statistic: &dyn Fn(&[f64]) -> f64| {
        let mut values: Vec<f64> = resamples.iter().map(|weights| statistic(weights)).collect();
        (!values.is_empty()).then(|| quantiles(&mut values, [0.025, 0.975]))
    };
    let average = |weights: &[f64], selector: usize, figure: fn(&Score) -> f64| {
        trials
            .iter()
            .zip(weights)
            .map(|(trial, weight)| weight * figure(&trial.scores[selector]))
            .sum::<f64>()
            / weights.iter().sum::<f64>()
    };
    let rmse = |weights: &[f64], selector| {
        100.0 * average(weights, selector, |score| score.squared_error).sqrt()
    };
    let even = vec![1.0; trials.len()];
    let selector = |(place, name)| Selector {
        name,
        rmse_pp: rmse(&even, place),
        rmse_interval_pp: interval(&|weights| rmse(weights, place)),
        rmse_less_deltaselect_interval_pp: interval(&|weights| {
            rmse(weights, place) - rmse(weights, PAPERS)
        }),
        sign_agreement: average(&even, place, |score| score.right_sign),
        sign_agreement_interval: interval(&|weights| {
            average(weights, place, |score| score.right_sign)
        }),
        spend_share: average(&even, place, |score| score.spend),
        tasks: average(&even, place, |score| score.tasks),
    };
    SELECTORS.into_iter().enumerate().map(selector).collect()
}

fn sign(value: f64) -> f64 {
    f64::from(value > 1e-12) - f64::from(value < -1e-12)
}
