//! The person's own `yonabe done`.

use anyhow::Result;

use crate::agent::Ending;
use crate::store::{self, Db};
use crate::system::clock;
use crate::task::slices::{self, AgentRun, Report, Slice};
use crate::task::{Claim, Status, Task, backoff, queue};
use crate::text::{ProblemKind, tr};

/// Records a person's `done`. Work on the task's branch gets a slice with no agent, which the next
/// runner checks like any other claim.
pub fn claim_by_hand(db: &Db, id: &str, claim: Claim) -> Result<Task> {
    store::atomically(db, || {
        let now = clock::now();
        let task = queue::try_update(db, id, |task| {
            task.ensure_idle()?;
            if task.status() == Status::Cancelled {
                return Err(ProblemKind::State.error(
                    tr!("{id} was cancelled", "{id} は取り消されています"),
                    tr!(
                        "reopen it first with `yonabe queue retry {id}`",
                        "先に `yonabe queue retry {id}` で再開してください"
                    ),
                ));
            }
            if task.work().is_none() {
                task.finish_unchecked(claim.clone());
            } else if task.progress.slice_open {
                return Err(ProblemKind::Busy.error(
                    tr!(
                        "the last slice of {id} waits to be checked",
                        "{id} の直前のスライスがチェック待ちです"
                    ),
                    tr!(
                        "run `yonabe tick`, and then this again",
                        "`yonabe tick` を実行してからやり直してください"
                    ),
                ));
            } else {
                task.reopen(None, now)?;
                task.begin_slice();
                task.postpone();
                let run = AgentRun {
                    report: Some(Report::Done(claim.clone())),
                    ..AgentRun::bare(Ending::Finished)
                };
                let slice = Slice {
                    number: task.progress.last_slice,
                    started_at: now,
                    run: Some(run),
                    ..Default::default()
                };
                slices::save(db, &task.id, &slice)?;
            }
            Ok(())
        })?;
        backoff::lift_faults_over(db, &task, "")?;
        Ok(task)
    })
}
