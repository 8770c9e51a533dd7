use std::process::ExitCode;

use anyhow::Result;

use super::task_args::NewArgs;
use super::{Ui, task_text};
use crate::ops::run::{self, Request};
use crate::ops::{Writer, project};
use crate::task::Status;
use crate::task::draft::Draft;

pub const NOT_VERIFIED: u8 = 3;

/// Do one task now, slice after slice, whatever the window
///
/// Exits 0 if the work is verified, and 3 if it ended in order without being verified.
#[derive(clap::Args)]
pub struct Args {
    /// What to do, or an issue's URL
    #[arg(required_unless_present = "issue")]
    goal: Option<String>,
    #[command(flatten)]
    task: NewArgs,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode> {
    let mut app = Writer::open(ui)?;
    let request = Request { snapshot: args.task.snapshot, draft: args.task.draft(args.goal) };
    let Draft { check, setup, repo, .. } = &request.draft;
    let wanted = project::Request { repo: repo.clone(), setup: setup.clone(), check: None };
    if check.is_none()
        && ui.can_ask()
        && project::is_worth_adding(&app, repo.as_deref())
        // The task may have another base, and says itself what is wrong with its own.
        && let Ok(found) = project::find(&app, &wanted)
    {
        super::project::add(&app, &found, false, ui)?;
        app = Writer::open(ui)?;
    }
    let task = run::now(&app, request, ui, |task| {
        ui.note(&task_text::frozen_terms(&task.repo, &task.spec))
    })?;
    task_text::print_details(&app, &task, ui)?;
    Ok(if task.status() == Status::Verified { ExitCode::SUCCESS } else { NOT_VERIFIED.into() })
}
