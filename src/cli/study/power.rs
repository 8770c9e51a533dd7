use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Source;
use crate::cli::Ui;
use crate::cli::document::Forms;
use crate::config::Config;
use crate::report::{Block, Document};
use crate::stats::inference::ALPHA;
use crate::study::deltaselect::power::{self, Projection};
use crate::study::deltaselect::rank;
use crate::study::deltaselect::selection::Selection;
use crate::study::wording::{p_value, percent, points};
use crate::text::plain::dollars;
use crate::text::{tr, trn};

/// Project how many of the ranked tasks, and dollars, tell two published configurations apart
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    #[arg(value_name = "MODEL::EFFORT")]
    first: String,
    #[arg(value_name = "OTHER")]
    second: String,
    /// Project only this selection, yonabe's or Agent Layer's
    #[arg(long, value_name = "FILE")]
    selection: Option<PathBuf>,
    /// Runs of each task in each arm [default: 1, or the selection's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    repetitions: Option<u32>,
    #[command(flatten)]
    forms: Forms,
}

pub fn run(args: &Args, config: &Config, ui: &Ui) -> Result<()> {
    let snapshot = args.source.read()?;
    let pair = [snapshot.find_config(&args.first)?, snapshot.find_config(&args.second)?];
    let selection = args.selection.as_deref().map(Selection::read).transpose()?;
    if selection.as_ref().is_some_and(|selection| selection.snapshot.sha256 != snapshot.sha256()) {
        ui.note(&tr!(
            "warning: the selection was made from another snapshot",
            "警告: この選択は別のスナップショットから作られています"
        ));
    }
    let projections = match selection {
        Some(selection) => vec![power::project(
            &snapshot,
            &selection.tasks,
            pair,
            args.repetitions.unwrap_or(selection.repetitions.max(1)),
        )?],
        None => power::by_size(
            &snapshot,
            &power::shared(&snapshot, &rank::of(&snapshot), pair),
            pair,
            args.repetitions.unwrap_or(1),
        )?,
    };
    let [first, second] = pair.map(|config| &snapshot.configs[config]);
    let runs = || {
        pair.iter().flat_map(|config| {
            (0..snapshot.tasks.len()).flat_map(|task| snapshot.recorded(task, *config))
        })
    };
    let trials = runs().count();
    let cost = runs().map(|run| run.cost).sum::<f64>();
    let gap = second.full_score - first.full_score;
    let enough = projections.iter().find(|projection| projection.p.is_some_and(|p| p < ALPHA));
    let json = || {
        json!({
            "first": first.id,
            "second": second.id,
            "full_score_diff": gap,
            "published_trials": trials,
            "published_cost_usd": cost,
            "first_significant": enough,
            "projections": projections,
        })
    };
    let row = |projection: &Projection| {
        let tested = projection.welch.zip(projection.p).zip(projection.power);
        let tested = tested.map(|((welch, p), power)| {
            [
                format!("{:.1} pp", welch.se * 100.0),
                format!("{:.1}", welch.df),
                p_value(p),
                percent(power),
            ]
        });
        let plain = [
            projection.tasks.to_string(),
            dollars(projection.cost_usd),
            points(projection.score_diff),
        ];
        plain.into_iter().chain(tested.unwrap_or(["-"; 4].map(String::from))).collect()
    };
    let document = |_| {
        let finding = match enough {
            Some(enough) => trn!(
                enough.tasks,
                "{} task reaches p < 0.05, for {} in both arms.",
                "{} tasks reach p < 0.05, for {} in both arms.",
                "{} タスク（両アームで {}）で p < 0.05 に届きます。",
                enough.tasks,
                dollars(enough.cost_usd)
            ),
            None if snapshot.runs == 1 => tr!(
                "With one run a cell, the snapshot has no variance to project from.",
                "セルあたり 1 回の実行では、見積もりに使う分散がありません。"
            ),
            None => tr!(
                "These tasks do not reach p < 0.05.",
                "これらのタスクでは p < 0.05 に届きません。"
            ),
        };
        let mut blocks = vec![
            Block::Finding(finding),
            Block::Text(tr!(
                "Their full scores differ by {}, from {trials} trials that cost {}. Each row is \
                 Welch's test on the published means and variances. The tasks were ranked on data \
                 that includes both, which flatters the projection.",
                "総合スコアの差は {}（試行 {trials} 件、{}）です。\
                 各行は公開された平均と分散による Welch 検定です。順位はこの 2 \
                 構成を含むデータで付けたため、見積もりは楽観的です。",
                points(gap),
                dollars(cost)
            )),
            Block::table(
                &tr!("tasks,cost,difference,SE,df,p,power", "タスク数,費用,差,SE,自由度,p,検出力"),
                projections.iter().map(row),
            ),
        ];
        blocks.retain(|block| snapshot.runs > 1 || !matches!(block, Block::Table(_)));
        blocks.extend(snapshot.blocks());
        Document { title: tr!("{} against {}", "{} と {} の比較", second.id, first.id), blocks }
    };
    args.forms.show(json, document, config, ui)
}
