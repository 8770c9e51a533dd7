//! Doing one task now.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Caller, Writer, admit};
use crate::night::Runner;
use crate::night::scheduler::keep_awake;
use crate::system::clock;
use crate::task::Task;
use crate::task::draft::Draft;
use crate::text::{ProblemKind, tr, when};

/// Long enough to outlast a tick that finds nothing to do.
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Request {
    pub draft: Draft,
    /// Start from the checkout's uncommitted work.
    pub snapshot: bool,
}

/// Queues a task, shows it to `on_queued`, and runs it until it ends or something parks it.
pub fn now(
    app: &Writer,
    request: Request,
    caller: &dyn Caller,
    on_queued: impl FnOnce(&Task),
) -> Result<Task> {
    let Request { mut draft, snapshot } = request;
    admit::take_issue(&mut draft, app, caller)?;
    let tell = |line: &str| caller.note(line);
    // The lock comes first, or a tick could claim the task from under us.
    let runner = wait_for_runner(app, &tell)?;
    draft.startable_at = Some(when::whole_second(clock::now()));
    if snapshot {
        admit::take_snapshot(&mut draft, app, caller)?;
    }
    let task = admit::admit(app, draft, caller)?;
    on_queued(&task);
    // Nothing is lost if the machine does sleep, and the person is here to see that.
    let _ = keep_awake::ensure(&app.db, &app.config, &app.paths);
    runner.run(&task.id)
}

pub(super) fn wait_for_runner<'a>(app: &'a Writer, tell: &'a dyn Fn(&str)) -> Result<Runner<'a>> {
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
