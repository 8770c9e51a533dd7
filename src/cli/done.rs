//! `done` and `defer`: the two ways to end a slice.

use anyhow::Result;
use clap::builder::NonEmptyStringValueParser as NotEmpty;
use serde_json::json;

use super::app::App;
use super::{Ui, task_text};
use crate::agent;
use crate::night::{self, SliceDir};
use crate::system::clock;
use crate::task::slices::Report;
use crate::task::{Claim, Handoff, Outcome, queue, slices};
use crate::text::redact::Redactor;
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
    /// The task, when a person runs this outside a slice
    #[arg(long, value_name = "ID")]
    task: Option<String>,
}

pub fn done(args: DoneArgs, ui: &Ui) -> Result<()> {
    deliver(
        Report::Done(Claim { summary: args.summary, evidence: args.evidence }),
        args.task.as_deref(),
        ui,
    )
}

pub fn defer(
    DeferArgs { reason, next_step, model, question, task }: DeferArgs,
    ui: &Ui,
) -> Result<()> {
    deliver(Report::Defer(Handoff { reason, next_step, model, question }), task.as_deref(), ui)
}

fn deliver(report: Report, task: Option<&str>, ui: &Ui) -> Result<()> {
    match (SliceDir::around_us(), task) {
        (Some(slice), Some(id)) if !slice.belongs_to(id) => Err(ProblemKind::Refused.error(
            tr!(
                "a slice can report only on its own task",
                "スライスが報告できるのは自分のタスクだけです"
            ),
            tr!("leave out --task", "--task を外してください"),
        )),
        (Some(slice), _) => {
            slice.write_report(&report)?;
            ui.data(
                || Ok(json!({"recorded": true})),
                || Ok("Recorded. Stop now: the runner takes it from here.".into()),
            )
        }
        (None, Some(id)) => by_hand(night::tidy(report, &Redactor::default()), id, ui),
        (None, None) => Err(ProblemKind::Usage.error(
            tr!(
                "this is not inside a slice, so there is no task to report on",
                "スライスの外なので、対象のタスクがわかりません"
            ),
            tr!("name one with --task ID", "--task ID で指定してください"),
        )),
    }
}

fn by_hand(report: Report, id: &str, ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    let claimed = matches!(report, Report::Done(_));
    let task = match report {
        Report::Done(claim) => night::claim_by_hand(&app.db, id, claim)?,
        Report::Defer(handoff) => {
            queue::try_update(&app.db, id, |task| task.hand_off(handoff, clock::now()))?
        }
    };
    let tell = |line: &str| ui.note(line);
    if claimed
        && task.progress.slice_open
        && let Some(runner) = app.runner(&tell)?
    {
        runner.finish_leftovers()?;
    }
    let task = app.task(id)?;
    let last = slices::of(&app.db, id)?.pop().and_then(|slice| slice.outcome);
    if claimed && last == Some(Outcome::FalseClaim) && task.progress.work.is_some() {
        return Err(ProblemKind::State.error(
            tr!(
                "the check fails on the branch of {id}, so it is not done",
                "{id} のブランチでチェックが失敗したため、完了にはなりません"
            ),
            tr!(
                "`yonabe queue show {id}` has its output",
                "出力は `yonabe queue show {id}` で見られます"
            ),
        ));
    }
    ui.data(|| app.task_json(&task), || task_text::details(&app, &task))
}

fn model_name(name: &str) -> Result<String, &'static str> {
    agent::is_model_name(name).then(|| name.into()).ok_or("not a model's name")
}
