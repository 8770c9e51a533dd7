//! `queue import` and `export`.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};

use crate::cli::{Ui, input, task_text};
use crate::ops::queue::{self, Imported};
use crate::ops::{App, Writer, tasks};
use crate::task::view;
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

pub fn import(args: &ImportArgs, app: &Writer, ui: &Ui) -> Result<()> {
    let name = args.file.display().to_string();
    let name = if name == "-" { "stdin" } else { &name };
    let Imported { tasks, skipped } = queue::import(app, name, &input::read(&args.file)?, ui)?;
    let count = tasks.len();
    ui.data(
        || Ok(json!({"tasks": task_text::json_array(app, &tasks)?, "skipped": skipped})),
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
    let tasks = tasks::export(app, &args.ids)?;
    ui.line_raw(&serde_json::to_string_pretty(
        &tasks.iter().map(view::portable).collect::<Value>(),
    )?)
}
