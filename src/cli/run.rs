use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::app::App;
use super::task_args::{self, NewArgs};
use super::{Ui, task_text};
use crate::night::Runner;
use crate::night::scheduler::keep_awake;
use crate::system::clock;
use crate::task::Status;
use crate::text::{ProblemKind, tr};

const NOT_VERIFIED: u8 = 3;
/// Long enough to outlast a tick that finds nothing to do.
const PATIENCE: Duration = Duration::from_secs(2);

/// Do one task now, slice after slice, whatever the window
///
/// Exits 0 if the work is verified, and 3 if it ended in order without being verified.
#[derive(clap::Args)]
pub struct Args {
    /// What to do
    goal: String,
    #[command(flatten)]
    task: NewArgs,
}

pub fn run(args: Args, ui: &Ui) -> Result<ExitCode> {
    let app = App::open(ui)?;
    let tell = |line: &str| ui.note(line);
    // The lock comes first, or a tick could claim the task from under us.
    let runner = wait_for_runner(&app, &tell)?;
    let snapshot = args.task.snapshot;
    let mut draft = args.task.draft(Some(args.goal));
    draft.startable_at = Some(crate::text::when::whole_second(clock::now()));
    if snapshot {
        task_args::take_snapshot(&mut draft, &app)?;
    }
    let task = task_args::admit(&app, draft, ui)?;
    ui.note(&task_text::frozen_terms(&task));
    // Nothing is lost if the machine does sleep, and the person is here to see that.
    let _ = keep_awake::ensure(&app.db, &app.config, &app.paths);
    let task = runner.run(&task.id)?;
    ui.data(|| app.task_json(&task), || task_text::details(&app, &task))?;
    Ok(if task.status == Status::Verified { ExitCode::SUCCESS } else { NOT_VERIFIED.into() })
}

pub fn wait_for_runner<'a>(app: &'a App, tell: &'a dyn Fn(&str)) -> Result<Runner<'a>> {
    let started = Instant::now();
    while started.elapsed() < PATIENCE {
        if let Some(runner) = app.runner(tell)? {
            return Ok(runner);
        }
        std::thread::sleep(Duration::from_millis(50));
    }
    Err(ProblemKind::Busy.error(
        tr!(
            "another runner is at work, and only one runs at a time",
            "別のランナーが実行中です。同時に動かせるのは1つだけです"
        ),
        tr!(
            "wait for it to end; a task added with `yonabe queue add --now` is picked up by it",
            "終了を待ってください。`yonabe queue add --now` で追加したタスクは、\
                 そのランナーが実行します"
        ),
    ))
}
