//! A report's charts: score against cost, and each task's paired result.

use super::{Comparison, Report};
use crate::report::Block;
use crate::report::chart::{Axis, Plot, Rows};
use crate::study::wording::{percent, usd};
use crate::text::tr;

impl Report {
    pub(super) fn charts(&self) -> Vec<Block> {
        let pairs = self.comparisons.iter().filter(|pair| pair.tasks > 0);
        self.score_against_cost().into_iter().chain(pairs.map(paired)).collect()
    }

    fn score_against_cost(&self) -> Option<Block> {
        let arms = self.arms.iter().enumerate();
        let points: Vec<_> = arms
            .filter_map(|(series, arm)| Some((series, arm, [arm.cost_usd?, arm.score?])))
            .collect();
        points.first()?;
        let reach = |(_, arm, [_, score]): &(usize, &super::Summary, [f64; 2])| {
            [-1.0, 1.0].map(|sign| score + sign * arm.rerun_noise.unwrap_or_default())
        };
        let costs = points.iter().map(|(.., [cost, _])| *cost).chain([0.0]);
        let mut plot = Plot::new(
            tr!(
                "Up and left is better. A line is the noise between reruns.",
                "左上ほど良い結果です。線は再実行のばらつきです。"
            ),
            Axis::around(tr!("cost of one pass", "1 巡の費用"), costs, |cost| {
                format!("${}", cost as f32)
            }),
            Axis::around(
                tr!("score", "スコア"),
                points.iter().flat_map(reach).chain([0.0]),
                |score| format!("{}%", (score * 100.0) as f32),
            ),
        );
        for point @ (series, arm, place) in &points {
            let [low, high] = reach(point);
            plot.line([place[0], low], [place[0], high]);
            let label = tr!(
                "{}: {}, {}, tasks: {}",
                "{}: {}、{}、{} タスク",
                arm.name,
                percent(place[1]),
                usd(place[0]),
                arm.tasks
            );
            plot.point(*place, *series, label, true);
        }
        Some(Block::Plots(tr!("Score against cost", "スコアと費用"), vec![plot]))
    }
}

fn paired(pair: &Comparison) -> Block {
    let legend = vec![pair.baseline.clone(), pair.candidate.clone()];
    let measure = match pair.effects.is_on_tests {
        true => tr!("raw F2P", "素の F2P"),
        false => tr!("score", "スコア"),
    };
    let mut chart = Rows::new(Axis::of_shares(measure), legend);
    for task in &pair.per_task {
        let shares = task.met.or(task.f2p);
        chart.add(&task.task, shares, shares.into_iter().flatten().map(Some));
    }
    Block::Rows(tr!("Each task: {}", "タスクごとの結果: {}", pair.candidate), chart)
}
