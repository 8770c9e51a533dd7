//! From a goal to a brief, and from a brief to its tasks.

use anyhow::Result;

use super::{Caller, Writer, admit};
use crate::brief::Brief;
use crate::store;
use crate::task::Task;
use crate::task::draft::Draft;

pub struct Accept {
    /// What the task gets besides the brief. The brief's own check holds.
    pub draft: Draft,
    /// Start from the checkout's uncommitted work.
    pub snapshot: bool,
    /// If the area has too few tests, first queue a task that builds them.
    pub build_tests: bool,
}

pub struct Queued {
    pub tests_task: Option<Task>,
    pub task: Task,
}

pub fn accept(app: &Writer, brief: &Brief, request: Accept, caller: &dyn Caller) -> Result<Queued> {
    let mut draft = brief.draft(Draft { check: None, ..request.draft });
    if request.snapshot {
        admit::take_snapshot(&mut draft, app)?;
    }
    let queued = store::atomically(&app.db, || {
        let tests = brief.tests_draft(&draft).filter(|_| request.build_tests);
        let tests_task = tests.map(|tests| admit::admit(app, tests, caller)).transpose()?;
        if let Some(first) = &tests_task {
            draft.after = Some(first.id.clone());
            draft.snapshot = None;
        }
        Ok(Queued { tests_task, task: admit::admit(app, draft, caller)? })
    })?;
    app.see_to_the_night(caller);
    Ok(queued)
}
