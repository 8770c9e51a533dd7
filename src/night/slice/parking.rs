//! Parking the tasks that a slice's ending says cannot run for now.

use anyhow::Result;

use crate::agent::{Detail, Ending, Fault, FaultKind};
use crate::night::context::Context;
use crate::routing::Ladder;
use crate::store::Db;
use crate::system::clock;
use crate::task::Task;
use crate::task::backoff::{self, Cause, Scope};
use crate::task::slices::Slice;

/// Parks what `ending` calls for, or lifts what the slice has shown to be over. Returns a fault
/// that is news.
pub fn after(
    night: Context,
    task: &mut Task,
    slice: &Slice,
    ending: &Ending,
) -> Result<Option<Fault>> {
    match ending {
        Ending::UsageLimit { .. } | Ending::Overage { .. } => at_limit(night.db, ending)?,
        Ending::Fault(fault) => return for_fault(night, task, fault.clone()),
        Ending::WrongMode { got } => {
            let ladder = Ladder(&night.config.routing);
            let above = slice.model.as_ref().and_then(|model| ladder.above(model));
            task.progress.raised_model = above.map(Into::into);
            if above.is_none() {
                let started = Detail::StartedIn { mode: got.clone() };
                return for_fault(night, task, Fault::new(FaultKind::PermissionMode, started));
            }
        }
        _ if slice.from_commit.is_none() => {}
        _ => {
            let agent = task.agent(night.config);
            let now = clock::now();
            backoff::lift(night.db, |hold| {
                hold.scope.covers(task, agent) && (hold.until <= now || !hold.is_about_quota())
            })?;
        }
    }
    Ok(None)
}

/// Parks the whole queue if `ending` is at a usage limit.
pub fn at_limit(db: &Db, ending: &Ending) -> Result<()> {
    let (cause, until) = match *ending {
        Ending::UsageLimit { resets_at } => (Cause::UsageLimit, resets_at),
        Ending::Overage { resets_at } => (Cause::Overage, resets_at),
        _ => return Ok(()),
    };
    backoff::place(db, Scope::Queue, cause, until, clock::now()).map(drop)
}

/// Returns the fault unless the same one has parked the same tasks before.
pub fn for_fault(night: Context, task: &Task, fault: Fault) -> Result<Option<Fault>> {
    night.say(task, &fault.to_string());
    let scope = Scope::of(&fault, task, task.agent(night.config));
    let hold = backoff::place(night.db, scope, Cause::Fault(fault.clone()), None, clock::now())?;
    Ok((hold.repeats == 0).then_some(fault))
}
