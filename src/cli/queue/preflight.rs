use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Ui, schedule, ui};
use crate::night::scheduler::forecast::{Fit, Typical};
use crate::ops::preflight::{self, Preflight, Tried};
use crate::ops::{App, Writer};
use crate::task::Task;
use crate::text::{plain, tr, trn, when};

const MAX_OFFERS: usize = 20;

/// Try tonight's tasks without the agent, and forecast which fit
///
/// It runs setup and the check on each task's base, and tries the login, the remote and the forge,
/// all in the timer's environment. It exits 1 if any of that fails; warnings alone do not fail it.
#[derive(clap::Args)]
pub struct Args {
    /// The tasks [default: all pending ones]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub fn run(args: &Args, app: &Writer, ui: &Ui) -> Result<ExitCode> {
    let found = preflight::run(app, &args.ids, ui)?;
    let json = || {
        Ok(json!({
            "ok": found.passes(),
            "warnings": found.warnings,
            "probes": found.probes,
            "max_parallel": app.config.night.max_parallel,
            "allowance": found.allowance,
            "typical_task": found.typical,
            "tasks": found.tasks.iter().map(task_json).collect::<Value>(),
        }))
    };
    ui.data(json, || Ok(describe(&found, app)))?;
    Ok(if found.passes() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn describe(found: &Preflight, app: &App) -> String {
    let Preflight { tasks, probes, allowance, typical, warnings } = found;
    let mut lines: Vec<String> = tasks.iter().map(|tried| task_text(tried, app) + "\n").collect();
    let probes = if tasks.is_empty() {
        tr!("No task is pending.", "実行待ちのタスクはありません。")
    } else {
        schedule::probe_table(probes)
    };
    lines.push(probes + "\n");
    lines.push(tr!("Tonight's allowance: {allowance}.", "今夜の枠: {allowance}。"));
    lines.push(history(*typical));
    lines.extend(warnings.iter().map(|warning| tr!("warning: {warning}", "警告: {warning}")));
    lines.join("\n")
}

fn task_json(Tried { task, rehearsal, fit }: &Tried) -> Value {
    let mut data = json!(rehearsal);
    data["task_id"] = json!(task.id);
    data["forecast"] = match fit {
        Fit::Unknown => json!({"fits": null}),
        Fit::Fits(end, slot) => json!({"fits": true, "ends_at": end, "slot": slot}),
        Fit::DoesNot(reason) => json!({"fits": false, "reason": reason}),
    };
    data
}

fn task_text(Tried { task, rehearsal, fit }: &Tried, app: &App) -> String {
    let forecast = match fit {
        Fit::Unknown => tr!("unknown", "不明"),
        Fit::Fits(end, slot) if app.config.night.max_parallel > 1 => tr!(
            "fits in slot {slot}, ending about {}",
            "スロット {slot} に収まります（{} ごろ終了）",
            when::show(*end, &app.config.zone())
        ),
        Fit::Fits(end, _) => tr!(
            "fits, ending about {}",
            "収まります（{} ごろ終了）",
            when::show(*end, &app.config.zone())
        ),
        Fit::DoesNot(reason) => tr!("does not fit: {reason}", "収まりません: {reason}"),
    };
    let rows =
        rehearsal.check_on_base.iter().map(|run| vec![tr!("on the base", "ベース"), run.result()]);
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
            rows.chain(problems)
                .chain(warnings)
                .chain(offers(task, &rehearsal.failing_tests))
                .chain([vec![tr!("forecast", "予測"), forecast]])
        )
    )
}

/// For each test that fails on the base, the command that excuses it.
fn offers(task: &Task, tests: &[String]) -> Vec<Vec<String>> {
    let caution = tr!(
        "These tests fail on the base. While one still fails, the work is not verified. Excuse \
         only those that have nothing to do with the task: one of them may be its target.",
        "次のテストはベースで失敗します。失敗したままでは検証済みになりません。\
         タスクの対象そのものかもしれないため、無関係なものだけを除外してください。"
    );
    let command = |test: &String| {
        let words = ["yonabe", "queue", "edit", &task.id, "--known-failing", test];
        vec![String::new(), shell_words::join(words)]
    };
    let more = tests.len().saturating_sub(MAX_OFFERS);
    let more = (more > 0).then(|| {
        vec![String::new(), tr!("and {more} more; see --json", "ほか {more} 件（--json を参照）")]
    });
    let heading = (!tests.is_empty()).then(|| vec![tr!("failing", "失敗"), caution]);
    heading.into_iter().chain(tests.iter().take(MAX_OFFERS).map(command)).chain(more).collect()
}

fn history(typical: Typical) -> String {
    let Some(minutes) = typical.minutes else {
        return tr!(
            "No task has finished yet, so there is nothing to forecast from.",
            "終了したタスクがまだないため、予測できません。"
        );
    };
    let length = |minutes: f64| when::length(minutes * 60.0);
    let median = length(minutes.median);
    let low = length(minutes.low);
    let high = length(minutes.high);
    let cost = typical.usd.map(|usd| {
        format!(
            ", {} ({} - {})",
            plain::dollars(usd.median),
            plain::dollars(usd.low),
            plain::dollars(usd.high)
        )
    });
    trn!(
        minutes.n,
        "The forecast takes each task as the {} earlier one: {median} ({low} - {high}){}.",
        "The forecast takes each task as the median of {} earlier ones: {median} ({low} - \
         {high}){}.",
        "予測は過去 {} 件の中央値によります: {median}（{low} - {high}）{}。",
        minutes.n,
        cost.unwrap_or_default()
    )
}
