//! `yonabe queue`.

mod add;
mod change;
mod diff;
mod list;
mod log;
mod preflight;
mod recurring;
mod resume;
mod transfer;

use std::process::ExitCode;

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NotEmpty;

use super::{Ui, task_text};
use crate::ops::{App, Writer};
use crate::task::Task;
use crate::task::order::Move;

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
    Diff(diff::Args),
    Log(log::Args),
    Edit(change::EditArgs),
    /// Cancel a task; a running slice is ended, its work stays on the branch, and its PR says so
    Cancel {
        id: String,
    },
    Retry(change::RetryArgs),
    /// Answer a waiting task, which then goes on
    Answer {
        id: String,
        #[arg(allow_hyphen_values = true, value_parser = NotEmpty::new())]
        text: String,
    },
    Approve(change::ApproveArgs),
    /// Move a pending task within the order in which they will run, by changing priorities
    Move {
        id: String,
        to: Move,
    },
    /// Take a finished task's PR out of draft
    Ready {
        id: String,
    },
    Resume(resume::Args),
    Preflight(preflight::Args),
    Recurring(recurring::Args),
    /// Print the ids, for a shell to complete
    #[command(hide = true)]
    Ids,
}

impl Command {
    pub fn only_reads(&self) -> bool {
        matches!(self, Self::Export(_) | Self::List(_) | Self::Show { .. } | Self::Log(_))
            || matches!(self, Self::Diff(_) | Self::Ids)
            || matches!(self, Self::Recurring(args) if args.only_reads())
    }
}

pub fn run(command: Command, ui: &Ui) -> Result<ExitCode> {
    let app = || App::open(ui);
    let writer = || Writer::open(ui);
    match command {
        Command::Add(args) => add::run(args, &writer()?, ui),
        Command::Import(args) => transfer::import(&args, &writer()?, ui),
        Command::Export(args) => transfer::export(&args, ui),
        Command::List(args) => list::run(&args, &app()?, ui),
        Command::Show { id } => {
            let app = app()?;
            task_text::print_details(&app, &app.task(&id)?, ui)
        }
        Command::Diff(args) => diff::run(&args, &app()?, ui),
        Command::Ids => app()?.task_ids()?.iter().try_for_each(|id| ui.line(id)),
        Command::Log(args) => log::run(&args, &app()?, ui),
        Command::Edit(args) => change::edit(args, &writer()?, ui),
        Command::Cancel { id } => change::cancel(&id, &writer()?, ui),
        Command::Retry(args) => change::retry(args, &writer()?, ui),
        Command::Answer { id, text } => change::answer(&id, &text, &writer()?, ui),
        Command::Approve(args) => change::approve(args, &writer()?, ui),
        Command::Move { id, to } => change::reorder(&id, to, &writer()?, ui),
        Command::Ready { id } => change::mark_ready(&id, &writer()?, ui),
        Command::Resume(args) => resume::run(&args, &writer()?, ui),
        Command::Recurring(args) => recurring::run(&args, ui),
        Command::Preflight(args) => return preflight::run(&args, &writer()?, ui),
    }?;
    Ok(ExitCode::SUCCESS)
}

/// Prints a task that was just queued or changed.
fn print_receipt(task: &Task, app: &App, ui: &Ui) -> Result<()> {
    ui.data(|| task_text::json(app, task), || task_text::receipt(app, task))
}
