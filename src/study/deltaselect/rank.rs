//! How well one run of each task tracks the full score, and the line that turns one into the other.

use rayon::prelude::*;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::resample;
use crate::report::chart::{Axis, Plot, Rows};
use crate::report::{Block, Document};
use crate::stats::{self, Spread, mean};
use crate::study::snapshot::{Snapshot, mean_value};
use crate::text::{tr, trn};

pub const RESAMPLES: usize = 10_000;

#[derive(Clone, Copy)]
pub struct Ranked {
    pub task: usize,
    pub complete_cells: usize,
    /// The 5th, 50th and 95th percentile. `None` with under two complete cells.
    pub correlation: Option<[f64; 3]>,
    /// `None` if the task cannot be chosen.
    pub calibration: Option<Calibration>,
}

#[derive(Clone, Copy)]
pub struct Calibration {
    pub intercept: f64,
    pub slope: f64,
    pub residual_variance: f64,
}

/// All tasks, best first.
pub fn of(snapshot: &Snapshot) -> Vec<Ranked> {
    among(snapshot, &(0..snapshot.configs.len()).collect::<Vec<_>>())
}

/// The same from only these configurations.
pub fn among(snapshot: &Snapshot, configs: &[usize]) -> Vec<Ranked> {
    let sha256 = snapshot.sha256();
    let rank = |correlations: &mut Vec<f64>, task: usize| {
        let cell = |config: &usize| {
            let values = snapshot.cell(task, *config)?.iter().map(|run| run.value);
            Some((values.collect::<Vec<_>>(), snapshot.configs[*config].full_score))
        };
        let cells: Vec<(Vec<f64>, f64)> = configs.iter().filter_map(cell).collect();
        let correlation = (cells.len() >= 2).then(|| {
            resample::fill(&cells, seed(&sha256, &snapshot.tasks[task].id), correlations);
            stats::quantiles(correlations, [0.05, 0.5, 0.95])
        });
        let means: Vec<[f64; 2]> =
            cells.iter().map(|(values, y)| [mean(values.iter().copied()), *y]).collect();
        Ranked {
            task,
            complete_cells: cells.len(),
            correlation,
            calibration: Calibration::fit(&means),
        }
    };
    // With one run a cell, every resample is the same.
    let buffer = || vec![0.0; if snapshot.runs == 1 { 1 } else { RESAMPLES }];
    let mut ranking: Vec<Ranked> =
        (0..snapshot.tasks.len()).into_par_iter().map_init(buffer, rank).collect();
    // Rounded, so that equal tasks fall back on their ids and not on the last bit of a sum.
    let key = |ranked: &Ranked| {
        ranked.correlation.map(|[p05, median, _]| [p05, median].map(|r| (r * 1e12).round() as i64))
    };
    ranking.sort_by_key(|ranked| std::cmp::Reverse(key(ranked)));
    ranking
}

pub fn seed(sha256: &str, task: &str) -> u32 {
    let digest = Sha256::digest(format!("{sha256}\0{task}"));
    u32::from_le_bytes([digest[0], digest[1], digest[2], digest[3]])
}

impl Calibration {
    /// The least-squares line through `[x, y]`. `None` unless x varies and the line misses a point.
    pub fn fit(points: &[[f64; 2]]) -> Option<Self> {
        let [x_mean, y_mean] = [0, 1].map(|side| mean(points.iter().map(|point| point[side])));
        let sum = |term: &dyn Fn(f64, f64) -> f64| {
            points.iter().map(|[x, y]| term(x - x_mean, y - y_mean)).sum::<f64>()
        };
        let x_squares = sum(&|x, _| x * x);
        let slope = sum(&|x, y| x * y) / x_squares;
        let missed = sum(&|x, y| (y - slope * x).powi(2));
        (points.len() >= 3 && x_squares > 1e-24 && missed > 1e-24).then(|| Self {
            intercept: y_mean - slope * x_mean,
            slope,
            residual_variance: missed / (points.len() - 2) as f64,
        })
    }
}

pub fn json(snapshot: &Snapshot, ranking: &[Ranked]) -> Value {
    let task = |(rank, ranked): (usize, &Ranked)| {
        let quantile = |place: usize| ranked.correlation.map(|all| all[place]);
        let line = ranked.calibration;
        json!({
            "id": snapshot.tasks[ranked.task].id,
            "rank": rank,
            "p05": quantile(0),
            "median": quantile(1),
            "p95": quantile(2),
            "intercept": line.map(|line| line.intercept),
            "slope": line.map(|line| line.slope),
            "residual_variance": line.map(|line| line.residual_variance),
            "complete_configs": ranked.complete_cells,
        })
    };
    let tasks: Value = (1..).zip(ranking).map(task).collect();
    json!({"snapshot": snapshot.json(), "resamples": RESAMPLES, "tasks": tasks})
}

pub fn document(snapshot: &Snapshot, ranking: &[Ranked], with_charts: bool) -> Document {
    let lows = || ranking.iter().filter_map(|ranked| Some(ranked.correlation?[0]));
    let strong = lows().filter(|p05| *p05 >= 0.5).count();
    let all = ranking.len();
    let mut blocks = vec![match Spread::of(lows()) {
        Some(Spread { median, .. }) => Block::Finding(trn!(
            all,
            "The one task has a p05 of {median:.3}.",
            "{strong} of {all} tasks have p05 of 0.5 or more. The median p05 is {median:.3}.",
            "{all} タスクのうち {strong} 件が p05 0.5 以上です。p05 の中央値は {median:.3}。"
        )),
        None => Block::Warning(tr!(
            "No task can be ranked: that takes complete cells of two configurations.",
            "順位を付けるには、2 つ以上の構成の完全なセルが必要です。"
        )),
    }];
    blocks.extend(snapshot.blocks());
    blocks.push(Block::Text(tr!(
        "p05, median and p95 are percentiles of the correlation between one run ({}) and the \
         full score, over {RESAMPLES} resamples. A task with no calibration cannot be chosen.",
        "p05・中央値・p95 は、1 回の実行（{}）と総合スコアの相関の分位点です（再標本 {RESAMPLES} \
         回）。較正のないタスクは選べません。",
        snapshot.metric
    )));
    if snapshot.runs == 1 {
        blocks.push(Block::Warning(tr!(
            "With one run a cell there is nothing to resample, so all three are the plain \
             correlation.",
            "セルあたり 1 回の実行では再標本化できないため、3 つとも単純な相関です。"
        )));
    }
    if with_charts {
        blocks.extend(charts(snapshot, ranking));
        blocks.push(Block::Heading(tr!("All figures", "すべての数値")));
    }
    let header = tr!(
        "rank,task,p05,median,p95,intercept,slope,residual variance,cells",
        "順位,タスク,p05,中央値,p95,切片,傾き,残差分散,セル"
    );
    let row = |(rank, ranked): (usize, &Ranked)| {
        let line =
            ranked.calibration.map(|line| [line.intercept, line.slope, line.residual_variance]);
        let figures = [ranked.correlation, line].map(|three| {
            three.map_or(["-"; 3].map(String::from), |three| {
                three.map(|figure| format!("{figure:.4}"))
            })
        });
        [
            &[rank.to_string(), snapshot.tasks[ranked.task].id.clone()],
            figures.as_flattened(),
            &[ranked.complete_cells.to_string()],
        ]
        .concat()
    };
    blocks.push(Block::table(&header, (1..).zip(ranking).map(row)));
    Document {
        title: tr!(
            "Tasks by how well one run tracks the whole",
            "1 回の実行が全体をよく表すタスクの順位"
        ),
        blocks,
    }
}

fn charts(snapshot: &Snapshot, ranking: &[Ranked]) -> [Block; 2] {
    let ends = ranking.iter().filter_map(|ranked| ranked.correlation).flatten().chain([0.0, 1.0]);
    let mut intervals = Rows::new(
        Axis::around("r".into(), ends, |r| format!("{r}")),
        vec![tr!("median, with p05 to p95", "中央値と p05〜p95")],
    );
    let mut plots = vec![];
    for (rank, ranked) in (1..).zip(ranking) {
        let title = format!("{rank}. {}", snapshot.tasks[ranked.task].id);
        intervals.add(
            &title,
            ranked.correlation.map(|[low, _, high]| [low, high]),
            [ranked.correlation.map(|all| all[1])],
        );
        let Some(line) = ranked.calibration else { continue };
        let mut plot = Plot::new(
            title,
            Axis::of_shares(snapshot.metric.to_string()),
            Axis::of_shares(tr!("full score", "総合スコア")),
        );
        plot.line([0.0, line.intercept], [1.0, line.intercept + line.slope]);
        for (place, config) in snapshot.configs.iter().enumerate() {
            if let Some(runs) = snapshot.cell(ranked.task, place) {
                plot.point([mean_value(runs), config.full_score], 0, config.id.clone(), false);
            }
        }
        plots.push(plot);
    }
    [
        Block::Rows(tr!("Correlation of one run", "1 回の実行の相関"), intervals),
        Block::Plots(tr!("Calibration", "較正"), plots),
    ]
}
