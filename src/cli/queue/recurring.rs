//! `queue recurring`.

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Ui, task_text, ui};
use crate::ops::{App, Writer, recurring};
use crate::system::clock;
use crate::task::recurring::Recurring;
use crate::text::{plain, tr, when};

/// List or end the tasks that `queue add --every` has made recurring
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List them, with their next times; this is the default
    List,
    /// End one; a task that it has queued already stays
    End { id: String },
}

impl Args {
    pub fn only_reads(&self) -> bool {
        !matches!(self.command, Some(Command::End { .. }))
    }
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let Some(Command::End { id }) = &args.command else { return list(&App::open(ui)?, ui) };
    let ended = recurring::end(&Writer::open(ui)?, id)?;
    ui.data(|| Ok(json(&ended)), || Ok(tr!("{id}: recurs no more", "{id}: 定期登録を終了しました")))
}

pub fn print_receipt(recurring: &Recurring, ui: &Ui) -> Result<()> {
    let Recurring { id, every, repo, spec, .. } = recurring;
    let next = next_time(recurring);
    let heading = tr!("{id}: every {every}, first at {next}", "{id}: {every} ごと。初回は {next}");
    ui.data(
        || Ok(json(recurring)),
        || Ok(format!("{heading}\n{}", task_text::frozen_terms(repo, spec))),
    )
}

fn list(app: &App, ui: &Ui) -> Result<()> {
    let all = recurring::list(app)?;
    let row = |it: &Recurring| {
        let last = it.last_task.as_ref().and_then(|id| app.task(id).ok());
        let last = last.map(|task| format!("{} ({})", task.id, task.status())).unwrap_or_default();
        vec![
            it.id.clone(),
            it.every.to_string(),
            next_time(it),
            plain::headline(&it.spec.goal, 40),
            last,
        ]
    };
    let header = [
        "ID".into(),
        tr!("EVERY", "周期"),
        tr!("NEXT", "次回"),
        tr!("GOAL", "ゴール"),
        tr!("LAST", "前回"),
    ];
    let text = || match all.is_empty() {
        true => tr!(
            "No task recurs. Add one with `yonabe queue add --every`.",
            "定期タスクはありません。`yonabe queue add --every` で追加できます。"
        ),
        false => ui::table(&header, all.iter().map(row)),
    };
    ui.data(|| Ok(json!({"recurring": all.iter().map(json).collect::<Value>()})), || Ok(text()))
}

fn next_time(recurring: &Recurring) -> String {
    when::show(recurring.due_from(clock::now()), &recurring.spec.schedule.zone())
}

fn json(recurring: &Recurring) -> Value {
    let spec = &recurring.spec;
    json!({
        "id": recurring.id,
        "every": recurring.every.to_string(),
        "timezone": spec.schedule.timezone,
        "next_at": recurring.due_from(clock::now()),
        "repo": recurring.repo,
        "next_step": spec.goal,
        "check": spec.check,
        "setup": spec.setup,
        "if_failing": spec.if_failing,
        "last_task": recurring.last_task,
    })
}
