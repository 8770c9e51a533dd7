//! `done` and `defer`: the two ways to end a slice.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NotEmpty;
use serde_json::json;

use super::{Ui, task_text};
use crate::agent;
use crate::night::SliceDir;
use crate::night::slice::replies;
use crate::ops::{Permit, Writer, done};
use crate::task::slices::Report;
use crate::task::{Claim, Deferral};
use crate::text::{ProblemKind, tr};

/// Say that a task is done; the runner then checks that claim
#[derive(clap::Args)]
pub struct DoneArgs {
    /// What changed
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NotEmpty::new())]
    summary: String,
    /// What was run and what it showed; can be repeated
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    evidence: Vec<String>,
    /// Why it is right that tests of the base no longer hold; the work then lands as unverified
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    reason: Option<String>,
    /// What was done about a reviewer's numbered remark, for the PR; can be repeated
    #[arg(long, value_name = "NUMBER: TEXT", value_parser = reply)]
    reply: Vec<String>,
    /// The task, when a person runs this outside a slice
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

/// Leave the rest of a task to its next slice
#[derive(clap::Args)]
pub struct DeferArgs {
    /// Why the work stops here
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NotEmpty::new())]
    reason: String,
    /// What the next slice should do
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, value_parser = NotEmpty::new())]
    next_step: String,
    /// The model to recommend for it
    #[arg(long, value_parser = model_name)]
    model: Option<String>,
    /// A question that the person must answer first
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
    question: Option<String>,
    /// Ask the person for leave to change the frozen tests in this file; can be repeated
    #[arg(long, value_name = "PATH", value_parser = NotEmpty::new())]
    amend: Vec<String>,
    /// The task, when a person runs this outside a slice
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

pub fn done(args: DoneArgs, ui: &Ui) -> Result<()> {
    deliver(
        Report::Done(Claim {
            summary: args.summary,
            evidence: args.evidence,
            reason: args.reason,
            replies: args.reply,
        }),
        args.task.as_deref(),
        ui,
    )
}

pub fn defer(
    DeferArgs { reason, next_step, model, question, amend, task }: DeferArgs,
    ui: &Ui,
) -> Result<()> {
    deliver(
        Report::Defer(Deferral { reason, next_step, model, question, amend }),
        task.as_deref(),
        ui,
    )
}

fn deliver(report: Report, task: Option<&str>, ui: &Ui) -> Result<()> {
    if let Some(slice) = SliceDir::around_us() {
        done::from_slice(&slice, &report, task)?;
        return ui.data(
            || Ok(json!({"recorded": true})),
            || Ok("Recorded. Stop now: the runner takes it from here.".into()),
        );
    }
    let Some(id) = task else {
        // An unattended run must not be told to name a task.
        Permit::get()?;
        return Err(ProblemKind::Usage.error(
            tr!(
                "this is not inside a slice, so there is no task to report on",
                "スライスの外なので、対象のタスクがわかりません"
            ),
            tr!("name one with --task ID", "--task ID で指定してください"),
        ));
    };
    let app = Writer::open(ui)?;
    task_text::print_details(&app, &done::by_hand(&app, id, report, ui)?, ui)
}

fn reply(text: &str) -> Result<String, &'static str> {
    replies::split(text)
        .map(|_| text.into())
        .ok_or("begin with the remark's number, as in '2: Renamed it'")
}

fn model_name(name: &str) -> Result<String, &'static str> {
    agent::is_model_name(name).then(|| name.into()).ok_or("not a model's name")
}
