use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;

use crate::cli::{Ui, ui};
use crate::ops::App;
use crate::study::design::file;
use crate::study::design::plan::{Plan, Study};
use crate::study::judge::{Report, Test};
use crate::study::results::evidence;
use crate::study::run::forecast::{ArmForecast, Basis, Forecast};
use crate::study::run::night_queue::{self, Queued};
use crate::study::run::{self, Halt, Runner, preflight};
use crate::study::usd;
use crate::system::clock;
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
    /// Runs of each task in each arm [default: the study's]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=100))]
    repeats: Option<u32>,
}

pub fn run(args: &Args, ui: &Ui) -> Result<ExitCode> {
    let app = App::open(ui)?;
    let folder = file::locate(&args.dir)?;
    let _lock = run::lock(&folder)?;
    let plan = Plan::of(Study::read(&folder, &app.config)?, args.repeats, &app.config, &app.paths)?;
    preflight::check(&plan, &app.config)?;
    let forecast = Forecast::read(&plan)?;
    let arms = forecast.arms();
    let mut warnings = preflight::warnings(&plan, &forecast, &app.config);
    let [cost_usd, hours] = [|arm: &ArmForecast| arm.cost_usd, |arm: &ArmForecast| arm.hours]
        .map(|of| arms.iter().map(of).sum::<f64>());
    if let Some(budget) = args.budget.filter(|budget| *budget < cost_usd) {
        warnings.push(tr!(
            "The budget of {} may not cover the forecast of {}.",
            "予算 {} では見込みの {} に足りないおそれがあります。",
            usd(budget),
            usd(cost_usd)
        ));
    }
    warnings.iter().for_each(|warning| ui.note(&tr!("warning: {warning}", "警告: {warning}")));
    let missing: usize = arms.iter().map(|arm| arm.missing).sum();
    let mut outlook = json!({"arms": arms, "missing": missing, "cost_usd": cost_usd, "hours": hours, "warnings": warnings});
    match args.budget.filter(|_| !args.dry_run) {
        None => {
            let faults = preflight::try_tasks(
                &plan,
                &app.config,
                &plan.study.workplace(&app.paths).with_extension("dry"),
                &|line| ui.note(line),
            )?;
            let faults: Vec<String> =
                faults.into_iter().map(|(task, cause)| format!("{task}: {cause}")).collect();
            outlook["faults"] = json!(faults);
            let lines = faults.iter().map(|fault| tr!("\nfault: {fault}", "\n障害: {fault}"));
            ui.data(
                || Ok(outlook),
                || Ok(describe(&arms, cost_usd, hours) + &lines.collect::<String>()),
            )?;
            Ok(exit_code(faults.is_empty()))
        }
        Some(budget_usd) if args.tonight => {
            let queued = Queued {
                folder: folder.clone(),
                budget_usd,
                repeats: args.repeats,
                queued_at: clock::now(),
            };
            night_queue::set(&app.db, &folder, Some(queued))?;
            app.see_to_the_night(ui);
            let starts_at = app.config.night.window.open_from(clock::now(), &app.config.zone());
            outlook["starts_at"] = json!(starts_at);
            let start = tr!(
                "It starts from {}, after the queued tasks, with a budget of {}.",
                "{} 以降、キューのタスクの後に、予算 {} で実行します。",
                when::show(starts_at, &app.config.zone()),
                usd(budget_usd)
            );
            ui.data(
                || Ok(outlook),
                || Ok(format!("{}\n{start}", describe(&arms, cost_usd, hours))),
            )?;
            Ok(ExitCode::SUCCESS)
        }
        Some(budget_usd) => run_now(&plan, budget_usd, args, &app, ui),
    }
}

fn run_now(plan: &Plan, budget_usd: f64, args: &Args, app: &App, ui: &Ui) -> Result<ExitCode> {
    let App { db, config, paths } = app;
    let dir = super::quoted(&args.dir);
    let runner = Runner {
        plan,
        db,
        config,
        paths,
        budget_usd,
        night: None,
        is_cancelled: &|| false,
        tell: &|line| ui.note(line),
    };
    let progress = runner.run()?;
    let mut lines = vec![progress.to_string()];
    if let Some(Halt::UsageLimit { until }) = progress.halt {
        let until = when::show(until, &config.zone());
        lines.push(tr!(
            "Run it again after {until}, or add --tonight.",
            "{until} 以降にもう一度実行するか、--tonight を付けてください。"
        ));
    }
    let report = (progress.missing == 0)
        .then(|| Report::of(evidence::read(&args.dir, db, config)?, &Test::Permutation))
        .transpose()?;
    lines.extend(report.iter().flat_map(Report::findings));
    lines.extend(report.iter().flat_map(Report::warnings).map(|warning| format!("! {warning}")));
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

fn describe(arms: &[ArmForecast], cost_usd: f64, hours: f64) -> String {
    let row = |arm: &ArmForecast| {
        let basis = arm.basis.map(|basis| match basis {
            Basis::Recorded => tr!("recorded costs", "実績"),
            Basis::Published => tr!("published prices", "公開された価格"),
            Basis::Assumed => {
                tr!("a guess, until the baseline has run", "ベースライン実行前の仮定")
            }
        });
        vec![
            arm.name.clone(),
            format!("{}/{}", arm.missing, arm.cells),
            usd(arm.cost_usd),
            format!("{:.1}", arm.hours),
            basis.unwrap_or("-".into()),
        ]
    };
    let header: Vec<String> =
        tr!("arm,cells to run,cost,hours,from", "アーム,未実行のセル,費用,時間,根拠")
            .split(',')
            .map(Into::into)
            .collect();
    let total = tr!(
        "In all about {} and {hours:.1} hours.",
        "合計 約 {}、約 {hours:.1} 時間です。",
        usd(cost_usd)
    );
    format!("{}\n\n{total}", ui::table(&header, arms.iter().map(row)))
}
