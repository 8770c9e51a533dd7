//! Parking the tasks that a slice's ending says cannot run for now.

use anyhow::Result;

use crate::agent::{Detail, Ending, Fault, FaultKind};
use crate::check::SetupFailed;
use crate::exec::Cancelled;
use crate::night::context::Context;
use crate::proof::Unrunnable;
use crate::routing::Ladder;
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
        Ending::UsageLimit { .. } | Ending::Overage { .. } => {
            let agent = task.agent(night.config);
            let model = slice.run.as_ref().and_then(|run| run.limited_model.clone());
            let hold = backoff::at_limit(night.db, ending, agent, model)?;
            // A subagent can run into another model's limit, and would do so again at once.
            if let Some(hold) =
                hold.filter(|it| !it.scope.is_quota_of(agent, slice.model.as_deref()))
            {
                backoff::place(
                    night.db,
                    Scope::Task(task.id.clone()),
                    hold.cause,
                    None,
                    clock::now(),
                )?;
            }
        }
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

/// What has kept a slice from its agent or its check. `None` if it was only cancelled.
pub fn fault_of(error: &anyhow::Error) -> Option<Fault> {
    match error.downcast_ref() {
        Some(failed @ SetupFailed(_)) => Some(failed.fault()),
        None if let Some(Unrunnable(fault)) = error.downcast_ref() => Some(fault.clone()),
        None if error.is::<Cancelled>() => None,
        None => Some(Fault::new(FaultKind::Repository, error)),
    }
}

/// Returns the fault unless the same one has parked the same tasks before.
pub fn for_fault(night: Context, task: &Task, fault: Fault) -> Result<Option<Fault>> {
    night.say(task, &fault.to_string());
    let scope = Scope::of(&fault, task, task.agent(night.config));
    let now = clock::now();
    let hold = backoff::place(night.db, scope, Cause::Fault(fault.clone()), None, now)?;
    Ok((hold.repeats == 0 && hold.placed_at == now).then_some(fault))
}
