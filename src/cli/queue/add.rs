use anyhow::Result;

use crate::cli::Ui;
use crate::cli::task_args::{NewArgs, TimeArgs};
use crate::ops::Writer;
use crate::ops::queue::{self, Add};

/// Queue a task, and print when it will start
///
/// With no start time, it is due as soon as night.window is open.
#[derive(clap::Args)]
pub struct Args {
    /// What to do [default: the item's words]
    #[arg(required_unless_present = "item")]
    goal: Option<String>,
    /// Take the goal, project and approved plan from this item of plan.md
    #[arg(long)]
    item: Option<String>,
    #[command(flatten)]
    task: NewArgs,
    #[command(flatten)]
    time: TimeArgs,
}

pub fn run(args: Args, app: &Writer, ui: &Ui) -> Result<()> {
    let request = Add {
        item: args.item,
        snapshot: args.task.snapshot,
        draft: args.time.onto(args.task.draft(args.goal)),
    };
    super::print_receipt(&queue::add(app, request, ui)?, app, ui)
}
