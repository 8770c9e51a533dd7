use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::cli::Ui;
use crate::ops::study::run::{self, Estimate, Mode, Outcome, Request};
use crate::ops::{App, Permit};
use crate::report::Block;
use crate::study::design::plan::Size;
use crate::study::judge::Report;
use crate::study::run::forecast::{ArmForecast, Basis};
use crate::study::run::progress::{Halt, Progress};
use crate::study::run::reach::{Price, Reach};
use crate::study::wording::{usd, usd_or_unknown};
use crate::text::{tr, when};

/// Run the cells that a study is missing, inside a budget
///
/// It exits 1 after a fault or an interruption, or if the budget covers no cell.
#[derive(clap::Args)]
pub struct Args {
    dir: PathBuf,
    /// The most that this command may spend
    #[arg(
        long,
        value_name = "USD",
        required_unless_present = "dry_run",
        value_parser = super::positive,
        allow_negative_numbers = true
    )]
    budget: Option<f64>,
    /// Check everything and show the price, with no model call
    #[arg(long)]
    dry_run: bool,
    /// Leave it to the timer, in the night's window and allowance
    #[arg(long, conflicts_with = "dry_run")]
    tonight: bool,
    /// Run the control too, and not only before a candidate is adopted
    #[arg(long)]
    control: bool,
    /// The most runs of each task in each arm [default: the study's, or what the budget buys]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: Option<u32>,
}

pub fn run(args: &Args, ui: &Ui) -> Result<ExitCode> {
    let app = App::open(ui)?;
    let mode = match args.budget.filter(|_| !args.dry_run) {
        None => Mode::DryRun { budget_usd: args.budget },
        Some(budget_usd) if args.tonight => Mode::Tonight { budget_usd },
        Some(budget_usd) => Mode::Now { budget_usd },
    };
    let size = Size { repeats: args.repeats, control: args.control };
    let request = Request { dir: args.dir.clone(), size, mode };
    match run::run(Permit::get()?, &app, &request, ui)? {
        Outcome::Tried { estimate, faults } => {
            let mut json = json!(estimate);
            json["faults"] = json!(faults);
            let mut blocks = describe(&estimate);
            let lines = faults.iter().map(|fault| tr!("fault: {fault}", "障害: {fault}"));
            blocks.extend(lines.map(Block::Text));
            ui.data(|| Ok(json), || Ok(super::text(blocks)))?;
            Ok(exit_code(faults.is_empty()))
        }
        Outcome::Queued { estimate, starts_at, budget_usd } => {
            let mut json = json!(estimate);
            json["starts_at"] = json!(starts_at);
            let start = tr!(
                "It starts from {}, after the queued tasks, with a budget of {}.",
                "{} 以降、キューのタスクの後に、予算 {} で実行します。",
                when::show(starts_at, &app.config.zone()),
                usd(budget_usd)
            );
            let mut blocks = describe(&estimate);
            blocks.push(Block::Text(start));
            ui.data(|| Ok(json), || Ok(super::text(blocks)))?;
            Ok(ExitCode::SUCCESS)
        }
        Outcome::Ran { progress, report } => {
            print_run(&progress, report.as_deref(), args, &app, ui)
        }
    }
}

fn print_run(
    progress: &Progress,
    report: Option<&Report>,
    args: &Args,
    app: &App,
    ui: &Ui,
) -> Result<ExitCode> {
    let dir = super::quoted(&args.dir);
    let mut lines = vec![progress.to_string()];
    if let Some(Halt::UsageLimit { until }) = progress.halt {
        let until = when::show(until, &app.config.zone());
        lines.push(tr!(
            "Run it again after {until}, or add --tonight.",
            "{until} 以降にもう一度実行するか、--tonight を付けてください。"
        ));
    }
    lines.extend(report.into_iter().flat_map(Report::findings));
    lines.extend(
        report.into_iter().flat_map(Report::warnings).map(|warning| format!("! {warning}")),
    );
    if progress.ran > 0 || progress.missing == 0 {
        lines.push(tr!(
            "See all with: yonabe study report {dir}",
            "詳細: yonabe study report {dir}"
        ));
    }
    let mut json = json!(progress);
    json["complete"] = json!(progress.missing == 0);
    ui.data(|| Ok(json), || Ok(lines.join("\n")))?;
    Ok(exit_code(match progress.halt {
        Some(Halt::Interrupted) => false,
        Some(Halt::Budget { .. }) if progress.ran == 0 => false,
        _ => progress.faults.is_empty(),
    }))
}

fn exit_code(went_well: bool) -> ExitCode {
    if went_well { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn describe(estimate: &Estimate) -> Vec<Block> {
    let Estimate { arms, cost_usd, hours, .. } = estimate;
    let row = |arm: &ArmForecast| {
        let basis = arm.basis.map(|basis| match basis {
            Basis::Recorded => tr!("recorded costs", "実績"),
            Basis::Published => tr!("published prices", "公開された価格"),
            Basis::Unknown => tr!("the agent reports no cost", "費用を報告しないエージェント"),
            Basis::Assumed => {
                tr!("a guess, until the baseline has run", "ベースライン実行前の仮定")
            }
        });
        vec![
            arm.name.clone(),
            format!("{}/{}", arm.missing, arm.cells),
            usd_or_unknown(arm.cost_usd),
            format!("{:.1}", arm.hours),
            basis.unwrap_or("-".into()),
        ]
    };
    let header = tr!("arm,cells to run,cost,hours,from", "アーム,未実行のセル,費用,時間,根拠");
    let dollars = usd(estimate.budget_usd);
    let total = match cost_usd {
        Some(_) => tr!(
            "In all about {dollars} and {hours:.1} hours.",
            "合計 約 {dollars}、約 {hours:.1} 時間です。"
        ),
        None => tr!(
            "In all about {hours:.1} hours, at an unknown cost that takes {dollars} of the budget.",
            "合計 約 {hours:.1} 時間です。費用は不明で、予算から {dollars} を計上します。"
        ),
    };
    let mut blocks = describe_reach(&estimate.reach);
    let rows = arms.iter().filter(|arm| arm.cells > 0).map(row);
    blocks.extend([Block::table(&header, rows), Block::Text(total)]);
    blocks
}

fn describe_reach(reach: &Reach) -> Vec<Block> {
    let Reach { passes, reruns, .. } = reach;
    let measure = match reach.is_on_tests {
        true => tr!("the tests passed", "テストの通過率"),
        false => tr!("the expectations met", "期待の達成率"),
    };
    let finding = match reach.smallest_effect_pp {
        Some(points) => tr!(
            "This can find a gain of {points:.0} points or more in {measure}, four times in \
             five. Runs of each task in each arm: {passes}.",
            "この規模では、{measure}で {points:.0} ポイント以上の向上を 5 回に 4 \
             回見つけられます（各タスク・各アーム {passes} 回）。"
        ),
        None => tr!(
            "This is too little to find any gain in {measure}.",
            "この規模では、{measure}の向上を見つけられません。"
        ),
    };
    let header = tr!("to find,runs of each task,budget", "見つける向上,各タスクの実行数,予算");
    let row = |price: &Price| {
        let gain = tr!("{} points", "{} ポイント", price.effect_pp);
        vec![gain, price.passes.to_string(), usd(price.usd)]
    };
    let basis = match reruns {
        0 => tr!(
            "Until tasks have been rerun, the noise is taken to be that of a public benchmark.",
            "再実行があるまでは、公開ベンチマークのばらつきを仮定しています。"
        ),
        _ => tr!(
            "The noise is from this study's reruns ({reruns}).",
            "ばらつきは、このスタディの再実行（{reruns} 回）からの推定です。"
        ),
    };
    let early = tr!(" A clear result stops it sooner.", "結果が明らかなら、より早く終了します。");
    let prices = Block::table(&header, reach.prices.iter().map(row));
    vec![Block::Finding(finding), prices, Block::Text(basis + &early)]
}
