use anyhow::Result;

use crate::cli::Ui;
use crate::cli::app::App;
use crate::cli::task_args::{self, NewArgs, TimeArgs};

/// Queue a task, and print when it will start
///
/// With no start time, it is due as soon as night.window is open.
#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    task: NewArgs,
    #[command(flatten)]
    time: TimeArgs,
}

pub fn run(args: Args, app: &App, ui: &Ui) -> Result<()> {
    let task = task_args::admit(app, args.time.onto(args.task.draft()))?;
    super::print_receipt(&task.id, app, ui)
}
