//! What the person does about a task that they have read. It is refused if that has changed since.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::queue::{self, Retry};
use super::{Caller, Writer};
use crate::system::{clock, digest};
use crate::task::Task;
use crate::task::draft::Draft;
use crate::text::{ProblemKind, markdown, plain, tr, when};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Comment {
    pub path: String,
    pub line: usize,
    /// Then `line` is of the base.
    pub is_removed: bool,
    /// What the line says.
    pub code: String,
    pub text: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SendBack {
    /// The task's [`fingerprint`] when it was read.
    pub seen: String,
    pub comments: Vec<Comment>,
    pub note: String,
    /// At the next tick, whatever the window.
    pub now: bool,
}

/// Stands for the commit and the question that a reader sees.
pub fn fingerprint(task: &Task) -> String {
    digest::of(&(task.branch().map(|branch| &branch.head), &task.progress.handoff))
}

pub fn answer(app: &Writer, id: &str, seen: &str, text: &str, caller: &dyn Caller) -> Result<Task> {
    let task = app.task(id)?;
    queue::ensure_unchanged(&task, seen == fingerprint(&task))?;
    ensure!(
        !text.trim().is_empty(),
        ProblemKind::Input.error(
            tr!("the answer is empty", "回答が空です"),
            tr!("write one first", "回答を入力してください"),
        )
    );
    queue::answer(app, &task.id, text, caller)
}

pub fn mark_ready(app: &Writer, id: &str, seen: &str) -> Result<Task> {
    let task = app.task(id)?;
    queue::ensure_unchanged(&task, seen == fingerprint(&task))?;
    queue::mark_ready(app, &task.id)
}

/// It is `queue retry`, with all that was said as its note.
pub fn send_back(app: &Writer, id: &str, request: &SendBack, caller: &dyn Caller) -> Result<Task> {
    let SendBack { seen, comments, note, now } = request;
    let task = app.task(id)?;
    queue::ensure_unchanged(&task, *seen == fingerprint(&task))?;
    let parts = [note.clone()].into_iter().chain(comments.iter().map(for_the_agent));
    let note = parts.filter(|part| !part.trim().is_empty()).collect::<Vec<_>>().join("\n\n");
    ensure!(
        !note.is_empty() || !task.is_done(),
        ProblemKind::Input.error(
            tr!(
                "the agent would not know what to change",
                "何を直すかがエージェントに伝わりません"
            ),
            tr!("write a note, or comment on a line", "メモを書くか、行にコメントしてください"),
        )
    );
    // A start that has passed would let it run by day.
    let has_passed = task.spec.schedule.startable_at.is_some_and(|start| start <= clock::now());
    let startable_at =
        now.then(|| when::whole_second(clock::now())).or(has_passed.then(String::new));
    let changes = Draft { startable_at, ..Draft::default() };
    queue::retry(app, &task.id, Retry { note: Some(note), changes }, caller)
}

fn for_the_agent(Comment { path, line, is_removed, code, text }: &Comment) -> String {
    let side = if *is_removed { ", which the change removes" } else { "" };
    let code = markdown::code(&plain::head(code.trim(), 200));
    format!("On {path}:{line}{side}, {code}:\n{}", text.trim())
}
