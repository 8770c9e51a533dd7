//! Reading the queue.

use anyhow::Result;

use super::{App, Caller, backups};
use crate::store;
use crate::system::clock;
use crate::task::{Status, Task, queue, schedule};
use crate::text::tr;

/// The open tasks in the order in which they will run, then the finished ones. No `statuses` means
/// all.
pub fn list(app: &App, statuses: &[Status]) -> Result<Vec<Task>> {
    let mut tasks = app.tasks()?;
    tasks.retain(|task| statuses.is_empty() || statuses.contains(&task.status()));
    tasks.sort_by_key(|task| {
        let finished = task.status().is_finished();
        (finished, task.status() != Status::Running, (!finished).then(|| schedule::urgency(task)))
    });
    Ok(tasks)
}

/// Gives `write` the tasks as another queue can take them in. No `ids` means all that can be read.
pub fn export(
    ids: &[String],
    caller: &dyn Caller,
    mut write: impl FnMut(&Task) -> Result<()>,
) -> Result<()> {
    let (paths, config) = super::settings(caller)?;
    let (db, is_damaged) = store::MAIN.open_to_export(&paths.store())?;
    let app = App { paths, config, db };
    let mut count = 0;
    let mut visit = |mut task: Task| {
        task.expire(clock::now());
        count += 1;
        write(&unlinked(task, &app, caller))
    };
    match ids {
        [] => queue::each(&app.db, visit)?,
        _ => {
            let named = ids.iter().map(|id| app.task(id)).collect::<Result<Vec<_>>>()?;
            named.into_iter().try_for_each(&mut visit)?
        }
    }
    if is_damaged { backups::after_a_salvage(&app.paths.store(), count, caller) } else { Ok(()) }
}

/// An import skips a finished task, so the one after it names the branch to start from instead.
fn unlinked(mut task: Task, app: &App, caller: &dyn Caller) -> Task {
    let Some(id) = task.spec.after.clone().filter(|_| !task.status().is_finished()) else {
        return task;
    };
    match queue::get(&app.db, &id).and_then(|_| app.task(&id)) {
        Ok(earlier) if !earlier.status().is_finished() || earlier.has_failed() => return task,
        Ok(earlier) => {
            let branch = earlier.branch().filter(|_| !earlier.is_merged());
            task.spec.base = branch.map(|branch| branch.name.clone()).or(task.spec.base);
        }
        Err(error) => caller.warn(
            &error,
            &tr!("{} no longer comes after {id}", "{} の先行タスク {id} の指定を外します", task.id),
        ),
    }
    task.spec.after = None;
    task
}
