//! `queue import` and `export`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::app::App;
use crate::cli::{Ui, task_text};
use crate::system::clock;
use crate::task::{import, view};
use crate::text::tr;

/// Queue the tasks in a file, all or none, and print the commands that they will run
///
/// The file holds one JSON object, an array or JSON Lines. Finished tasks are skipped.
#[derive(clap::Args)]
pub struct ImportArgs {
    /// The file, or - for standard input
    file: PathBuf,
}

/// Print tasks as a JSON array that `queue import` reads
#[derive(clap::Args)]
pub struct ExportArgs {
    /// The tasks [default: all]
    #[arg(value_name = "ID")]
    ids: Vec<String>,
}

pub fn import(args: &ImportArgs, app: &App, ui: &Ui) -> Result<()> {
    let name = args.file.display().to_string();
    let text = crate::cli::input::read(&args.file)?;

    let imported = import::import(
        &app.db,
        &app.config,
        if name == "-" { "stdin" } else { &name },
        &text,
        clock::now(),
    )?;
    let tasks = imported.tasks.iter().map(|task| app.task(&task.id)).collect::<Result<Vec<_>>>()?;
    if !tasks.is_empty() {
        app.see_to_the_night(ui);
    }
    let count = tasks.len();
    let skipped = imported.skipped_lines.len();
    ui.data(
        || Ok(json!({"tasks": app.tasks_json(&tasks)?, "skipped": skipped})),
        || {
            let receipts = tasks
                .iter()
                .map(|task| Ok(task_text::receipt(app, task)? + "\n"))
                .collect::<Result<String>>()?;
            Ok(tr!(
                "{receipts}Imported {count}; skipped {skipped} finished.",
                "{receipts}{count} 件を取り込み、終了済みの {skipped} 件を飛ばしました。"
            ))
        },
    )
}

pub fn export(args: &ExportArgs, app: &App, ui: &Ui) -> Result<()> {
    let mut tasks = if args.ids.is_empty() {
        app.tasks()?
    } else {
        args.ids.iter().map(|id| app.task(id)).collect::<Result<_>>()?
    };
    // An import skips a finished task, so the one after it names the branch to start from instead.
    for task in tasks.iter_mut().filter(|task| !task.status.is_finished()) {
        let earlier = task.spec.after.as_ref().map(|id| app.task(id)).transpose()?;
        if let Some(earlier) =
            earlier.filter(|earlier| earlier.status.is_finished() && !earlier.has_failed())
        {
            let branch = earlier
                .progress
                .work
                .as_ref()
                .filter(|_| !earlier.is_merged())
                .map(|work| work.branch.clone());
            task.spec.after = None;
            task.spec.base = branch.or(task.spec.base.take());
        }
    }
    ui.line_raw(&serde_json::to_string_pretty(
        &tasks.iter().map(view::portable).collect::<Value>(),
    )?)
}
