//! `yonabe queue`.

mod add;
mod change;
mod list;
mod log;
mod transfer;

use anyhow::Result;

use super::app::App;
use super::{Ui, task_text};

#[derive(clap::Subcommand)]
pub enum Command {
    Add(add::Args),
    Import(transfer::ImportArgs),
    Export(transfer::ExportArgs),
    List(list::Args),
    /// Show one task with its proof, hand-off and slices
    Show {
        id: String,
    },
    Log(log::Args),
    Edit(change::EditArgs),
    /// Cancel a task; a running slice is ended and its work kept on the branch
    Cancel {
        id: String,
    },
    Retry(change::RetryArgs),
}

impl Command {
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Export(_) | Self::List(_) | Self::Show { .. } | Self::Log(_))
    }
}

pub fn run(command: Command, ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    match command {
        Command::Add(args) => add::run(args, &app, ui),
        Command::Import(args) => transfer::import(&args, &app, ui),
        Command::Export(args) => transfer::export(&args, &app, ui),
        Command::List(args) => list::run(&args, &app, ui),
        Command::Show { id } => {
            let task = app.task(&id)?;
            ui.data(|| app.task_json(&task), || task_text::details(&app, &task))
        }
        Command::Log(args) => log::run(&args, &app, ui),
        Command::Edit(args) => change::edit(args, &app, ui),
        Command::Cancel { id } => change::cancel(&id, &app, ui),
        Command::Retry(args) => change::retry(args, &app, ui),
    }
}

/// Prints a task that was just queued or changed.
fn print_receipt(id: &str, app: &App, ui: &Ui) -> Result<()> {
    let task = app.task(id)?;
    ui.data(|| app.task_json(&task), || task_text::receipt(app, &task))
}
