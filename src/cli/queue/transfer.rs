//! `queue import` and `export`.

use std::path::PathBuf;

use anyhow::Result;

use crate::cli::ui::JsonArray;
use crate::cli::{Ui, input, task_text};
use crate::ops::queue::{self, Imported};
use crate::ops::{Writer, tasks};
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
    let Imported { ids, skipped } = queue::import(app, name, input::open(&args.file)?, ui)?;
    let mut tasks = ids.iter().map(|id| app.task(id));
    if ui.json {
        let mut array = JsonArray::new("{\n  \"tasks\": ", 2);
        tasks.try_for_each(|task| array.push(&task_text::json(app, &task?)?))?;
        return array.end(&format!(",\n  \"skipped\": {skipped}\n}}"));
    }
    tasks.try_for_each(|task| ui.line(&task_text::receipt(app, &task?)?))?;
    let count = ids.len();
    ui.line(&tr!(
        "Imported {count}; skipped {skipped} finished.",
        "{count} 件を取り込み、終了済みの {skipped} 件を飛ばしました。"
    ))
}

pub fn export(args: &ExportArgs, ui: &Ui) -> Result<()> {
    let mut array = JsonArray::new("", 1);
    tasks::export(&args.ids, ui, |task| array.push(&view::portable(task)))?;
    array.end("")
}
