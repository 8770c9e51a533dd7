use anyhow::Result;

use crate::cli::Ui;
use crate::cli::task_args::{NewArgs, TimeArgs};
use crate::ops::queue::{self, Add};
use crate::ops::{Writer, recurring};
use crate::task::draft::Draft;

/// Queue a task, and print when it will start
///
/// With no start time, it is due as soon as night.window is open.
#[derive(clap::Args)]
pub struct Args {
    /// What to do, or an issue's URL [default: the item's or the title]
    #[arg(required_unless_present_any = ["item", "issue"])]
    goal: Option<String>,
    /// Take the goal, project and approved plan from this item of plan.md
    #[arg(long)]
    item: Option<String>,
    /// Queue it again and again: "mon 22:00", "weekdays", "3 days" or "2 weeks fri 23:00"
    #[arg(long, value_name = "WHEN")]
    #[arg(conflicts_with_all = ["at", "now", "by", "after", "snapshot", "item", "issue"])]
    every: Option<String>,
    /// Start no agent if the check passes on the base
    #[arg(long)]
    if_failing: bool,
    #[command(flatten)]
    task: NewArgs,
    #[command(flatten)]
    time: TimeArgs,
}

pub fn run(args: Args, app: &Writer, ui: &Ui) -> Result<()> {
    let snapshot = args.task.snapshot;
    let draft = Draft { if_failing: args.if_failing, ..args.time.onto(args.task.draft(args.goal)) };
    if let Some(every) = &args.every {
        return super::recurring::print_receipt(&recurring::add(app, draft, every, ui)?, ui);
    }
    let request = Add { item: args.item, snapshot, draft };
    super::print_receipt(&queue::add(app, request, ui)?, app, ui)
}
