//! `queue edit`, and the other commands that change one task.

use anyhow::Result;

use crate::cli::task_args::{FieldArgs, TimeArgs};
use crate::cli::{Ui, task_text};
use crate::night::report::status_text;
use crate::ops::queue::{self, Retry};
use crate::ops::{Writer, tasks};
use crate::task::Status;
use crate::task::draft::Draft;
use crate::task::order::Move;
use crate::text::tr;

/// Change a task that is not running; an empty value clears a field
///
/// The goal never changes. To add to it, use `queue retry --note`.
#[derive(clap::Args)]
pub struct EditArgs {
    id: String,
    #[command(flatten)]
    fields: FieldArgs,
    #[command(flatten)]
    time: TimeArgs,
}

/// Reopen a task on the same branch and PR, with fresh caps
#[derive(clap::Args)]
pub struct RetryArgs {
    id: String,
    /// What to tell the next slice
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    note: Option<String>,
    #[command(flatten)]
    time: TimeArgs,
}

/// Approve a pending task's plan, which night.require_plan waits for
///
/// The approval ends if its plan, criteria, check or setup is changed.
#[derive(clap::Args)]
pub struct ApproveArgs {
    id: String,
    /// Approve this plan in place of the one that it has
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    plan: Option<String>,
}

pub fn edit(args: EditArgs, app: &Writer, ui: &Ui) -> Result<()> {
    let draft = args.time.onto(args.fields.draft());
    super::print_receipt(&queue::edit(app, &args.id, &draft, ui)?, app, ui)
}

pub fn cancel(id: &str, app: &Writer, ui: &Ui) -> Result<()> {
    let task = queue::cancel(app, id, ui)?;
    let id = &task.id;
    ui.data(|| task_text::json(app, &task), || Ok(tr!("{id}: cancelled", "{id}: 取り消しました")))
}

pub fn retry(args: RetryArgs, app: &Writer, ui: &Ui) -> Result<()> {
    let request = Retry { note: args.note, changes: args.time.onto(Draft::default()) };
    super::print_receipt(&queue::retry(app, &args.id, request, ui)?, app, ui)
}

pub fn answer(id: &str, text: &str, app: &Writer, ui: &Ui) -> Result<()> {
    super::print_receipt(&queue::answer(app, id, text, ui)?, app, ui)
}

pub fn approve(args: ApproveArgs, app: &Writer, ui: &Ui) -> Result<()> {
    super::print_receipt(&queue::approve(app, &args.id, None, args.plan, ui)?, app, ui)
}

pub fn reorder(id: &str, to: Move, app: &Writer, ui: &Ui) -> Result<()> {
    let task = queue::reorder(app, id, to, false)?;
    let order = tasks::list(app, &[Status::Pending])?.into_iter().map(|task| task.id);
    ui.data(|| task_text::json(app, &task), || Ok(order.collect::<Vec<_>>().join("\n")))
}

pub fn mark_ready(id: &str, app: &Writer, ui: &Ui) -> Result<()> {
    let task = queue::mark_ready(app, id)?;
    let place = status_text::whereabouts(&task).unwrap_or_default();
    ui.data(|| task_text::json(app, &task), || Ok(format!("{}: {place}", task.id)))
}
