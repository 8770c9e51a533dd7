use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::app::App;
use crate::cli::run::wait_for_runner;
use crate::cli::{Ui, schedule, ui};
use crate::night::preflight::Rehearsal;
use crate::night::report::status_text;
use crate::night::scheduler::allowance::Allowance;
use crate::night::scheduler::forecast::{self, Fit, Typical};
use crate::night::scheduler::readiness::Situation;
use crate::night::scheduler::timer_status::Ticker;
use crate::night::{Runner, probe};
use crate::system::{clock, desktop};
use crate::task::{Status, Task, queue};
use crate::text::{plain, tr, when};

/// Try tonight's tasks without the agent, and forecast which fit
///
/// It runs setup and the check on each task's base, and tries the login, the remote and gh. It exits 1 if
/// any of that fails; warnings alone do not fail it.
#[derive(clap::Args)]
pub struct Args {
    /// The tasks [default: all pending ones]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub fn run(args: &Args, app: &App, ui: &Ui) -> Result<ExitCode> {
    let config = &app.config;
    let now = clock::now();
    let wanted = args.ids.iter().map(|id| Ok(app.task(id)?.id)).collect::<Result<Vec<_>>>()?;
    let mut pending = queue::active(&app.db)?;
    pending.retain(|task| task.status == Status::Pending && !task.spec.schedule.is_over(now));
    pending.sort_by_key(crate::task::schedule::urgency);

    let allowance = Allowance::read(&app.db, config, &config.night.agent, now)?;
    let typical = Typical::read(&app.db, now)?;
    let situation = Situation::read(&app.db, config, &app.paths, now)?;
    let parked_until = |task: &Task| situation.hold_over(task).map(|hold| hold.until);
    let fits = forecast::fits(
        &pending,
        parked_until,
        typical,
        &allowance,
        queue::count_open_prs(&app.db)?,
        config,
        now,
    );
    let tell = |line: &str| ui.note(line);
    let runner = wait_for_runner(app, &tell)?;
    let chosen =
        pending.iter().zip(fits).filter(|(task, _)| wanted.is_empty() || wanted.contains(&task.id));
    let results =
        chosen.map(|(task, fit)| rehearse(&runner, task, fit)).collect::<Result<Vec<_>>>()?;
    let tasks = || results.iter().map(|(task, ..)| *task);
    let probes = probe::all(
        config,
        tasks().map(|task| task.agent(config)).collect(),
        tasks().map(|task| task.repo.clone()).collect(),
    );
    let battery = desktop::is_on_battery().then(|| {
        tr!(
            "the machine is on battery; plug it in, and leave the lid open",
            "バッテリー駆動中です。電源につなぎ、ふたは開けておいてください"
        )
    });
    let warnings: Vec<String> =
        battery.into_iter().chain(Ticker::read(&app.paths).warning()).collect();
    let ok = probes.iter().all(|probe| probe.ok)
        && results.iter().all(|(_, rehearsal, _)| rehearsal.problems.is_empty());

    ui.data(
        || Ok(json!({"ok": ok, "warnings": warnings, "probes": probes, "allowance": allowance, "typical_task": typical, "tasks": results.iter().map(task_json).collect::<Value>()})),
        || {
            let mut lines: Vec<String> = results.iter().map(|(task, rehearsal, fit)| task_text(task, rehearsal, fit, app) + "\n").collect();
            lines.push(if results.is_empty() { tr!("No task is pending.", "実行待ちのタスクはありません。") } else { schedule::probe_table(&probes) } + "\n");
            lines.extend([tr!("Tonight's allowance: {allowance}.", "今夜の枠: {allowance}。"), history(typical)]);
            lines.extend(warnings.iter().map(|warning| tr!("warning: {warning}", "警告: {warning}")));
            Ok(lines.join("\n"))
        },
    )?;
    Ok(if ok { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn rehearse<'a>(runner: &Runner, task: &'a Task, fit: Fit) -> Result<(&'a Task, Rehearsal, Fit)> {
    let rehearsal = runner.rehearse(task)?;
    let fit = if rehearsal.problems.is_empty() {
        fit
    } else {
        Fit::DoesNot(tr!("it cannot run", "実行できません"))
    };
    Ok((task, rehearsal, fit))
}

fn task_json((task, rehearsal, fit): &(&Task, Rehearsal, Fit)) -> Value {
    let mut data = json!(rehearsal);
    data["task_id"] = json!(task.id);
    data["forecast"] = match fit {
        Fit::Unknown => json!({"fits": null}),
        Fit::Fits(end) => json!({"fits": true, "ends_at": end}),
        Fit::DoesNot(reason) => json!({"fits": false, "reason": reason}),
    };
    data
}

fn task_text(task: &Task, rehearsal: &Rehearsal, fit: &Fit, app: &App) -> String {
    let forecast = match fit {
        Fit::Unknown => tr!("unknown", "不明"),
        Fit::Fits(end) => tr!(
            "fits, ending about {}",
            "収まります（{} ごろ終了）",
            when::show(*end, &app.config.zone())
        ),
        Fit::DoesNot(reason) => tr!("does not fit: {reason}", "収まりません: {reason}"),
    };
    let rows = rehearsal
        .check_on_base
        .iter()
        .map(|run| vec![tr!("on the base", "ベース"), status_text::result_of(run)]);
    let problems =
        rehearsal.problems.iter().map(|problem| vec![tr!("PROBLEM", "問題"), problem.clone()]);
    let warnings =
        rehearsal.warnings.iter().map(|warning| vec![tr!("warning", "警告"), warning.clone()]);
    format!(
        "{}: {}\n{}",
        task.id,
        task.title(),
        ui::indented(
            2,
            rows.chain(problems).chain(warnings).chain([vec![tr!("forecast", "予測"), forecast]])
        )
    )
}

fn history(typical: Typical) -> String {
    let Some(minutes) = typical.minutes else {
        return tr!(
            "No task has finished yet, so there is nothing to forecast from.",
            "終了したタスクがまだないため、予測できません。"
        );
    };
    let [median, low, high] =
        [minutes.median, minutes.low, minutes.high].map(|minutes| when::length(minutes * 60.0));
    let cost = typical.usd.map(|usd| {
        format!(
            ", {} ({} - {})",
            plain::dollars(usd.median),
            plain::dollars(usd.low),
            plain::dollars(usd.high)
        )
    });
    tr!(
        "The forecast takes each task as the median of {} earlier ones: {median} ({low} - \
         {high}){}.",
        "予測は過去 {} 件の中央値によります: {median}（{low} - {high}）{}。",
        minutes.n,
        cost.unwrap_or_default()
    )
}
