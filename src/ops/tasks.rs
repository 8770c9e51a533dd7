//! Reading the queue.

use anyhow::Result;

use super::App;
use crate::task::{Status, Task, schedule};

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

/// The tasks as another queue can take them in. No `ids` means all.
pub fn export(app: &App, ids: &[String]) -> Result<Vec<Task>> {
    let mut tasks = if ids.is_empty() {
        app.tasks()?
    } else {
        ids.iter().map(|id| app.task(id)).collect::<Result<_>>()?
    };
    // An import skips a finished task, so the one after it names the branch to start from instead.
    for task in tasks.iter_mut().filter(|task| !task.status().is_finished()) {
        let earlier = task.spec.after.as_ref().map(|id| app.task(id)).transpose()?;
        if let Some(earlier) =
            earlier.filter(|earlier| earlier.status().is_finished() && !earlier.has_failed())
        {
            let branch =
                earlier.branch().filter(|_| !earlier.is_merged()).map(|branch| branch.name.clone());
            task.spec.after = None;
            task.spec.base = branch.or(task.spec.base.take());
        }
    }
    Ok(tasks)
}
