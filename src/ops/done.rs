//! `done` and `defer`: from the agent in its slice, or from the person about any task.

use anyhow::Result;

use super::{Caller, Writer};
use crate::night::{self, SliceDir};
use crate::system::clock;
use crate::task::slices::Report;
use crate::task::{Outcome, Task, queue, slices};
use crate::text::redact::Redactor;
use crate::text::{ProblemKind, tr};

/// Leaves `report` for the runner of the slice that this process is in. It opens no store, since
/// the sandbox allows none.
pub fn from_slice(slice: &SliceDir, report: &Report, task: Option<&str>) -> Result<()> {
    if task.is_some_and(|id| !slice.belongs_to(id)) {
        return Err(ProblemKind::Refused.error(
            tr!(
                "a slice can report only on its own task",
                "スライスが報告できるのは自分のタスクだけです"
            ),
            tr!("leave out --task", "--task を外してください"),
        ));
    }
    slice.write_report(report)
}

/// Takes the person's report. A claim about work on a branch is checked like the agent's.
pub fn by_hand(app: &Writer, id: &str, report: Report, caller: &dyn Caller) -> Result<Task> {
    let id = &app.task(id)?.id;
    let claimed = matches!(report, Report::Done(_));
    let task = match night::tidy(report, &Redactor::default()) {
        Report::Done(claim) => night::claim_by_hand(&app.db, id, claim)?,
        Report::Defer(handoff) => {
            queue::try_update(&app.db, id, |task| task.hand_off(handoff, clock::now()))?
        }
    };
    let tell = |line: &str| caller.note(line);
    if claimed
        && task.progress.slice_open
        && let Some(runner) = app.runner(&tell)?
    {
        runner.finish_leftovers()?;
    }
    let task = app.task(id)?;
    let last = slices::of(&app.db, id)?.pop().and_then(|slice| slice.outcome);
    if claimed && last == Some(Outcome::FalseClaim) && task.work().is_some() {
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
    Ok(task)
}
