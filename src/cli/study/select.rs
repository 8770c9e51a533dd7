use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::Source;
use crate::cli::document::{self, Forms};
use crate::cli::{Ui, choice};
use crate::config::Config;
use crate::report::{Block, Document};
use crate::stats::mean;
use crate::study::deltaselect::choose_tasks::{self, Options};
use crate::study::deltaselect::rank;
use crate::study::deltaselect::selection::{Constraints, Method, Selection, Term};
use crate::study::snapshot::Snapshot;
use crate::study::wording::{NO_HEADROOM, percent};
use crate::text::{tr, trn};

/// Choose and freeze the tasks that one arm's budget buys
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: Source,
    /// The configuration whose costs and results stand in for yours
    #[arg(long, value_name = "MODEL::EFFORT")]
    target: String,
    /// What one arm may cost, with all its repetitions
    #[arg(long, value_name = "USD", value_parser = super::positive, allow_negative_numbers = true)]
    arm_budget: f64,
    /// Take joint where `study ablate` recommends it
    #[arg(
        long,
        default_value = "deltaselect",
        ignore_case = true,
        value_parser = choice::of::<Method>()
    )]
    method: Method,
    /// Runs of each task in each arm
    #[arg(
        long,
        value_name = "N",
        default_value_t = 1,
        value_parser = clap::value_parser!(u32).range(1..=100)
    )]
    repetitions: u32,
    /// Take only tasks on which the target leaves this share unpassed
    #[arg(long, value_name = "SHARE", default_value = "0", value_parser = super::share)]
    headroom: f64,
    /// Never take these tasks
    #[arg(long, value_name = "TASK", value_delimiter = ',')]
    exclude: Vec<String>,
    /// Reserve this many more tasks, outside the budget and the score
    #[arg(long, value_name = "N", default_value_t = 2)]
    holdout: usize,
    /// Take at most this many tasks of one repository
    #[arg(long, value_name = "N")]
    max_per_repo: Option<NonZeroUsize>,
    /// Multiply the snapshot's costs by this, as after a change of prices
    #[arg(long, value_name = "X", default_value = "1", value_parser = super::positive)]
    price_factor: f64,
    /// Write the frozen selection
    #[arg(long, value_name = "FILE")]
    out: Option<PathBuf>,
    /// The format of that file
    #[arg(
        long,
        default_value = "yonabe",
        value_parser = ["yonabe", "agent-layer"],
        requires = "out"
    )]
    format: String,
    #[command(flatten)]
    forms: Forms,
}

pub fn run(args: &Args, config: &Config, ui: &Ui) -> Result<()> {
    let snapshot = args.source.read()?;
    let options = Options {
        target: args.target.clone(),
        budget_usd: args.arm_budget,
        method: args.method,
        repetitions: args.repetitions,
        price_factor: args.price_factor,
        holdout: args.holdout,
        constraints: Constraints {
            exclusions: args.exclude.clone(),
            min_headroom: args.headroom,
            max_per_repo: args.max_per_repo.map(usize::from),
        },
    };
    let selection = choose_tasks::select(&snapshot, &rank::of(&snapshot), &options)?;
    if let Some(file) = &args.out {
        let json = if args.format == "yonabe" {
            json!(selection)
        } else {
            json!(selection.for_agent_layer()?)
        };
        document::write(file, &format!("{json:#}\n"), ui)?;
    }
    let json = || {
        let mut json = json!(selection);
        json["warnings"] = warnings(&selection, &snapshot, args.holdout).into();
        json["data"] = snapshot.json();
        json
    };
    args.forms.show(json, |_| describe(&selection, &snapshot, args.holdout), config, ui)
}

fn describe(selection: &Selection, snapshot: &Snapshot, holdouts: usize) -> Document {
    let Selection {
        tasks,
        spend_usd,
        budget_usd,
        repetitions,
        target,
        method,
        score_range: [low, high],
        ..
    } = selection;
    let tests: u32 = tasks
        .iter()
        .filter_map(|term| Some(snapshot.tasks[snapshot.find_task(&term.id).ok()?].f2p_tests))
        .sum();
    let tests = if tests > 0 {
        trn!(
            tests,
            " with {tests} F2P test",
            " with {tests} F2P tests",
            "（F2P テスト {tests} 件）"
        )
    } else {
        String::new()
    };
    let row = |term: &Term| {
        let figures = [
            term.p05,
            Some(term.intercept),
            Some(term.slope),
            Some(term.full_pass_slope),
            Some(term.weight),
            term.target_mean,
            term.price_usd,
        ];
        let figures =
            figures.map(|figure| figure.map_or("-".into(), |figure| format!("{figure:.4}")));
        [&[term.rank.unwrap_or_default().to_string(), term.id.clone()], &figures[..]].concat()
    };
    let header = tr!(
        "rank,task,p05,intercept,slope,full-pass slope,weight,target's mean,$ a run",
        "順位,タスク,p05,切片,傾き,全通過の係数,重み,対象の平均,$/回"
    );
    let mut blocks = vec![
        Block::Finding(trn!(
            tasks.len(),
            "{} task{tests}, for ${spend_usd:.4} of ${budget_usd} an arm (runs of each: \
             {repetitions}).",
            "{} tasks{tests}, for ${spend_usd:.4} of ${budget_usd} an arm (runs of each: \
             {repetitions}).",
            "{} タスク{tests}、1 アームあたり ${budget_usd} のうち ${spend_usd:.4}（各 \
             {repetitions} 回）。",
            tasks.len()
        )),
        Block::table(&header, tasks.iter().map(row)),
        Block::Text(tr!(
            "The score can range from {:.2}% to {:.2}%, and the target scores {:.2}%.",
            "スコアの範囲は {:.2}%〜{:.2}%、対象のスコアは {:.2}% です。",
            low * 100.0,
            high * 100.0,
            selection.target_score.unwrap_or_default() * 100.0
        )),
    ];
    blocks.extend(selection.detectable_difference.map(|least| {
        Block::Text(tr!(
            "The smallest difference that it could detect is about {:.1} points of the full \
             score (80% power at p < 0.05, from the snapshot's variance).",
            "検出できる最小の差は、総合スコアで約 {:.1} ポイントです（p < 0.05、検出力 80%。\
             スナップショットの分散による）。",
            least * 100.0
        ))
    }));
    if !selection.holdout.is_empty() {
        let ids: Vec<&str> = selection.holdout.iter().map(|term| &*term.id).collect();
        blocks.push(Block::Text(tr!("Held out: {}", "ホールドアウト: {}", ids.join(", "))));
    }
    blocks.extend(
        warnings(selection, snapshot, holdouts)
            .into_iter()
            .map(Block::Warning)
            .chain(snapshot.blocks()),
    );
    Document {
        title: tr!("Tasks for {target}, by {method}", "{target} 向けのタスク（{method}）"),
        blocks,
    }
}

/// A correlation below this explains under a tenth of how configurations differ.
const NEAR_NOISE: f64 = 0.3;

fn warnings(selection: &Selection, snapshot: &Snapshot, holdouts: usize) -> Vec<String> {
    let mut warnings = vec![];
    let mut by_repository = BTreeMap::<&str, Vec<&str>>::new();
    let raw = mean(selection.tasks.iter().filter_map(|term| term.target_mean));
    if raw >= NO_HEADROOM {
        warnings.push(tr!(
            "No headroom: the target already passes {} on these tasks, so a gain could hardly \
             show. Use --headroom 0.2, or tasks of your own.",
            "伸びしろがありません: 対象はこれらのタスクですでに {} 通過しており、\
             改善がほとんど表れません。--headroom 0.2 か、自分のタスクを使ってください。",
            percent(raw)
        ));
    }
    let is_weak = |term: &&Term| term.p05.is_some_and(|p05| p05 < NEAR_NOISE);
    let weak = Vec::from_iter(selection.tasks.iter().filter(is_weak).map(|term| term.id.as_str()));
    if !weak.is_empty() {
        warnings.push(tr!(
            "Near noise: one run of these may say next to nothing of the full score (p05 under \
             {NEAR_NOISE}): {}. Rank on more configurations or runs before you pay for them.",
            "ほぼばらつきだけのタスクがあります（p05 が {NEAR_NOISE} 未満）: {}。\
             費用をかける前に、構成や実行を増やして順位を付け直してください。",
            weak.join(", ")
        ));
    }
    let beyond = snapshot
        .configs
        .iter()
        .filter(|config| config.full_score > selection.score_range[1])
        .count();
    if beyond > 0 {
        warnings.push(trn!(
            beyond,
            "The most that these tasks can give is below the full score of {beyond} configuration: \
             read the score as a comparison, not as a benchmark result.",
            "The most that these tasks can give is below the full score of {beyond} \
             configurations: read the score as a comparison, not as a benchmark result.",
            "{beyond} 構成の総合スコアは、これらのタスクで出せる上限を超えています。\
             スコアは比較にだけ使ってください。"
        ));
    }
    for term in &selection.tasks {
        term.repository
            .iter()
            .for_each(|repository| by_repository.entry(repository).or_default().push(&term.id));
    }
    for (repository, ids) in by_repository.into_iter().filter(|(_, ids)| ids.len() > 1) {
        warnings.push(tr!(
            "{} tasks are of the repository {repository}, and may not be independent: {}. \
             --max-per-repo 1 avoids that.",
            "{} タスクが同じリポジトリ {repository} のもので、独立でないおそれがあります: {}。\
             --max-per-repo 1 で避けられます。",
            ids.len(),
            ids.join(", ")
        ));
    }
    if crate::study::deltaselect::power::has_too_few_runs(
        selection.tasks.len(),
        selection.repetitions,
    ) {
        warnings.push(tr!(
            "With so few runs, the permutation test can never reach p < 0.05. Raise the budget.",
            "実行数が少なく、並べ替え検定は p < 0.05 に届きません。予算を増やしてください。"
        ));
    }
    if selection.holdout.len() < holdouts {
        warnings.push(tr!(
            "Too few tasks were left to hold out: {}.",
            "ホールドアウトにできるタスクは {} 件だけでした。",
            selection.holdout.len()
        ));
    }
    warnings
}
