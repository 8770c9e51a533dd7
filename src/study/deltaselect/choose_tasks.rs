//! Spending one arm's budget on tasks.

use anyhow::Result;

use super::joint::{self, Chosen};
use super::power;
use super::rank::{self, Ranked};
use super::selection::{self, Constraints, Method, Prices, Selection, Source};
use super::terms::{calibrated_terms, joint_terms};
use crate::stats::mean;
use crate::study::snapshot::{Snapshot, mean_cost, mean_value};
use crate::text::{ProblemKind, tr};

const SLACK: f64 = 1e-9;

pub struct Options {
    pub target: String,
    pub budget_usd: f64,
    pub method: Method,
    pub repetitions: u32,
    pub price_factor: f64,
    pub holdout: usize,
    pub constraints: Constraints,
}

/// What is left to spend, and on what.
#[derive(Clone)]
pub struct Basket<'a> {
    pub snapshot: &'a Snapshot,
    /// For each task. `None` for one that cannot be had, or has been.
    pub prices: Vec<Option<f64>>,
    pub left: f64,
    pub max_per_repo: Option<usize>,
    pub bought: Vec<usize>,
}

impl Basket<'_> {
    fn price_if_it_fits(&self, task: usize) -> Option<f64> {
        let repository = |task: &usize| self.snapshot.tasks[*task].repository.as_ref();
        let siblings = || {
            self.bought
                .iter()
                .filter(|other| {
                    repository(other).is_some() && repository(other) == repository(&task)
                })
                .count()
        };
        self.prices[task].filter(|price| {
            *price <= self.left + SLACK && self.max_per_repo.is_none_or(|most| siblings() < most)
        })
    }

    fn buy(&mut self, task: usize) {
        self.left -= self.prices[task].take().unwrap_or_default();
        self.bought.push(task);
    }

    /// Takes each task that still fits. Price never changes the order.
    pub fn scan<'r>(&mut self, order: impl IntoIterator<Item = &'r Ranked>) -> Vec<&'r Ranked> {
        let take = |ranked: &&Ranked| {
            self.price_if_it_fits(ranked.task).map(|_| self.buy(ranked.task)).is_some()
        };
        order.into_iter().filter(take).collect()
    }

    /// Takes the task that adds the most information for its price, until none fits.
    pub fn greedily<'m>(&mut self, model: &'m joint::Model) -> Chosen<'m> {
        let mut chosen = model.nothing_chosen();
        loop {
            let worth = |task: usize| {
                Some((task, chosen.gain(task)? / self.price_if_it_fits(task)?.max(SLACK)))
            };
            let best =
                (0..self.prices.len()).rev().filter_map(worth).max_by(|a, b| a.1.total_cmp(&b.1));
            let Some((task, _)) = best else { return chosen };
            self.buy(task);
            chosen.add(task);
        }
    }
}

pub fn select(snapshot: &Snapshot, ranking: &[Ranked], options: &Options) -> Result<Selection> {
    let target = snapshot.find_config(&options.target)?;
    let mut constraints = options.constraints.clone();
    constraints.exclusions.sort();
    constraints.exclusions.dedup();
    let mut basket = basket(snapshot, ranking, target, options)?;
    let cheapest = basket.prices.iter().flatten().copied().reduce(f64::min);
    let mut tasks = match options.method {
        Method::Deltaselect => calibrated_terms(snapshot, &basket.scan(ranking)),
        Method::Joint => {
            let model =
                joint::Model::fit(snapshot, &(0..snapshot.configs.len()).collect::<Vec<_>>());
            joint_terms(snapshot, &basket.greedily(&model))
        }
    };
    if tasks.is_empty() {
        return Err(buys_nothing(options, cheapest));
    }
    let bought = basket.bought.clone();
    let spend_usd = options.budget_usd - basket.left;
    // A hold-out takes a chosen task's place, so it costs no more than the dearest of those.
    let price = |task: usize| {
        snapshot.cell(task, target).map(|runs| mean_cost(runs) * options.price_factor)
    };
    let dearest = bought.iter().filter_map(|task| price(*task)).fold(0.0, f64::max);
    basket.left = f64::INFINITY;
    let reserved = basket.scan(ranking.iter().filter(|ranked| price(ranked.task) <= Some(dearest)));
    let mut holdout = calibrated_terms(snapshot, &reserved[..options.holdout.min(reserved.len())]);

    let sha256 = snapshot.sha256();
    for term in tasks.iter_mut().chain(&mut holdout) {
        let task = snapshot.find_task(&term.id)?;
        let place = ranking.iter().position(|ranked| ranked.task == task);
        term.rank = place.map(|place| place + 1);
        term.p05 = place.and_then(|place| Some(ranking[place].correlation?[0]));
        term.price_usd = price(task);
        term.target_mean = snapshot.cell(task, target).map(mean_value);
        term.seed = Some(rank::seed(&sha256, &term.id));
        term.repository = snapshot.tasks[task].repository.clone();
    }
    let parts = tasks.iter().zip(&bought).map(|(term, task)| {
        mean(snapshot.recorded(*task, target).iter().map(|run| term.part(run.value)))
    });
    Ok(Selection {
        schema: selection::SCHEMA.into(),
        version: selection::VERSION,
        method: options.method,
        metric: snapshot.metric,
        snapshot: Source {
            url: snapshot.origin.url.clone(),
            sha256,
            content_sha256: Some(snapshot.content_sha256()),
            runs_per_cell: Some(snapshot.runs),
            resamples: Some(rank::RESAMPLES),
            seed: Some(
                "Mulberry32 from the first 4 bytes, little-endian, of SHA-256(sha256, NUL, \
                     task id)"
                    .into(),
            ),
        },
        target: snapshot.configs[target].id.clone(),
        budget_usd: options.budget_usd,
        repetitions: options.repetitions,
        spend_usd,
        prices: Prices {
            basis: "the target's mean recorded cost in the snapshot, times factor".into(),
            as_of: snapshot.origin.retrieved_at.clone(),
            factor: options.price_factor,
        },
        constraints,
        score_range: selection::score_range(&tasks),
        target_score: Some(parts.sum()),
        detectable_difference: power::detectable(snapshot, &tasks, options.repetitions),
        tasks,
        holdout,
    })
}

fn basket<'a>(
    snapshot: &'a Snapshot,
    ranking: &[Ranked],
    target: usize,
    options: &Options,
) -> Result<Basket<'a>> {
    let Constraints { exclusions, min_headroom, max_per_repo } = &options.constraints;
    if max_per_repo.is_some() && snapshot.tasks.iter().all(|task| task.repository.is_none()) {
        return Err(ProblemKind::Input.error(
            tr!(
                "--max-per-repo needs each task's repository, and the snapshot names none",
                "--max-per-repo には各タスクのリポジトリが必要ですが、スナップショットにありません"
            ),
            tr!(
                "put a tasks.csv with the columns task and repository beside the trials",
                "task と repository の列を持つ tasks.csv を試行の隣に置いてください"
            ),
        ));
    }
    let mut prices = vec![None; snapshot.tasks.len()];
    for ranked in ranking.iter().filter(|ranked| ranked.calibration.is_some()) {
        let runs = snapshot
            .cell(ranked.task, target)
            .filter(|runs| 1.0 - mean_value(runs) + SLACK >= *min_headroom);
        prices[ranked.task] = runs
            .map(|runs| mean_cost(runs) * options.price_factor * f64::from(options.repetitions));
    }
    for id in exclusions {
        prices[snapshot.find_task(id)?] = None;
    }
    Ok(Basket {
        snapshot,
        prices,
        left: options.budget_usd,
        max_per_repo: *max_per_repo,
        bought: vec![],
    })
}

fn buys_nothing(options: &Options, cheapest: Option<f64>) -> anyhow::Error {
    let Options { budget_usd, target, .. } = options;
    let hint = match cheapest.filter(|cheapest| cheapest > budget_usd) {
        Some(cheapest) => {
            let least = (cheapest * 1e4).ceil() / 1e4;
            tr!(
                "the cheapest task costs ${least}: raise --arm-budget to that at least",
                "最も安いタスクでも ${least} です。--arm-budget をそれ以上にしてください"
            )
        }
        None => tr!(
            "no task qualifies: it needs a complete cell for the target, varying results in \
             three configurations, and the headroom that you asked for",
            "条件を満たすタスクがありません。対象の完全なセル、3 構成以上での結果のばらつき、\
             指定した伸びしろが必要です"
        ),
    };
    ProblemKind::Input.error(
        tr!(
            "a budget of ${budget_usd} buys no task for {target}",
            "予算 ${budget_usd} では {target} のタスクを 1 つも選べません"
        ),
        hint,
    )
}
