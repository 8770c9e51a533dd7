//! `yonabe queue`.

mod add;
mod change;
mod list;
mod log;
mod preflight;
mod resume;
mod transfer;

use std::process::ExitCode;

use anyhow::Result;

use super::app::App;
use super::{Ui, task_text};
use crate::task::Status;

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
    /// Answer a waiting task, which then goes on
    Answer {
        id: String,
        #[arg(allow_hyphen_values = true, value_parser = clap::builder::NonEmptyStringValueParser::new())]
        text: String,
    },
    Resume(resume::Args),
    Preflight(preflight::Args),
}

impl Command {
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Export(_) | Self::List(_) | Self::Show { .. } | Self::Log(_))
    }
}

pub fn run(command: Command, ui: &Ui) -> Result<ExitCode> {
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
        Command::Answer { id, text } => change::answer(&id, &text, &app, ui),
        Command::Resume(args) => resume::run(&args, &app, ui),
        Command::Preflight(args) => return preflight::run(&args, &app, ui),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Prints a task that was just queued or changed.
fn print_receipt(id: &str, app: &App, ui: &Ui) -> Result<()> {
    let task = app.task(id)?;
    if task.status == Status::Pending {
        app.see_to_the_night(ui);
    }
    ui.data(|| app.task_json(&task), || task_text::receipt(app, &task))
}
