use std::io::{self, IsTerminal};

use anyhow::Result;
use clap::builder::styling::{AnsiColor, Style};
use serde_json::json;

use crate::cli::Ui;
use crate::night::report::diff::TaskDiff;
use crate::ops::App;
use crate::task::proof::Hold;
use crate::text::{names, plain, tr};
use crate::workspace::patch::Kind;

/// Print a task's diff, with the hunks that no test notices marked
///
/// In a pipe it is the exact patch, for a pager such as delta or for `git apply`.
#[derive(clap::Args)]
pub struct Args {
    id: String,
}

pub fn run(args: &Args, app: &App, ui: &Ui) -> Result<()> {
    let task = app.task(&args.id)?;
    let is_piped = !ui.json && !io::stdout().is_terminal();
    let lines = if is_piped { TaskDiff::to_apply(&task) } else { TaskDiff::of(&task) }?.text();
    let patch = || lines.iter().map(|(_, line)| format!("{line}\n")).collect::<String>();
    if ui.json {
        let json = json!({
            "task_id": task.id,
            "base": task.branch().map(|branch| &branch.base),
            "commit": task.branch().map(|branch| &branch.head),
            "unnoticed": task.current_proof().map(|proof| proof.hunks_that_are(Hold::Unnoticed)),
            "patch": names::escaped(&patch()),
        });
        return ui.data(|| Ok(json), || Ok(String::new()));
    }
    if lines.is_empty() {
        ui.note(&tr!("{} has changed nothing.", "{} に変更はありません。", task.id));
    }
    if is_piped {
        return ui.bytes(&names::bytes(&patch()));
    }
    let has_colour = anstream::AutoStream::choice(&io::stdout()) != anstream::ColorChoice::Never;
    for (kind, line) in &lines {
        let style = match kind {
            _ if !has_colour => Style::new(),
            None => Style::new().bold(),
            Some(Kind::Hunk) => AnsiColor::Cyan.on_default(),
            Some(Kind::Added) => AnsiColor::Green.on_default(),
            Some(Kind::Removed) => AnsiColor::Red.on_default(),
            Some(_) => Style::new(),
        };
        ui.line_raw(&format!("{style}{}{style:#}", plain::visible(&names::escaped(line))))?;
    }
    Ok(())
}
