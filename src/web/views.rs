//! What the templates are filled with.

use anyhow::Result;
use serde_json::{Value, json};

use super::words;
use crate::night::report::diff::TaskDiff;
use crate::night::report::group::Group;
use crate::night::report::task_page::{TITLE_CHARS, TaskPage};
use crate::night::report::{screenshots, status_text};
use crate::ops::inbox::{self, Proposal, Section};
use crate::ops::{self, App, Permit, log, review};
use crate::report::{Block, render};
use crate::system::{clock, digest};
use crate::task::proof::Hold;
use crate::task::slices::Spend;
use crate::task::{Status, Task, view};
use crate::text::{plain, tr, trn, when};

/// The first screen needs no more. The rest is asked for after it, or with a click.
const FIRST_TASKS: usize = 12;
const FIRST_ROWS: usize = 80;
const MAX_ROWS: usize = 20_000;
const LOG_LINES: usize = 500;

pub fn shell() -> Result<String> {
    render(include_str!("shell.html"), json!({"words": words::all()}))
}

pub fn inbox(permit: Permit, app: &App, whole: &[Section]) -> Result<String> {
    let mut sections = vec![];
    for (section, tasks) in inbox::tasks(permit, app)? {
        let shown = if whole.contains(&section) { tasks.len() } else { FIRST_TASKS };
        let rows = tasks.iter().take(shown).map(|task| row(app, task));
        sections.push(json!({
            "name": section,
            "title": section.title(),
            "count": tasks.len(),
            "tasks": rows.collect::<Result<Vec<_>>>()?,
        }));
    }
    // Memory's faults must not keep the person from the tasks.
    let (proposals, fault) = match inbox::proposals(permit, app) {
        Ok(proposals) => (proposals.iter().map(proposal).collect(), None),
        Err(error) => (vec![], Some(ops::explain(&error).message)),
    };
    let context = json!({
        "sections": sections,
        "proposals": proposals,
        "fault": fault,
        "words": words::all(),
    });
    render(include_str!("inbox.html"), context)
}

fn row(app: &App, task: &Task) -> Result<Value> {
    let slices = app.slices(task)?;
    let is_running = task.status() == Status::Running;
    let proof = task.current_proof().filter(|_| !is_running);
    let lines = proof.and_then(|proof| proof.changed_lines);
    let lines = lines.map(|count| trn!(count, "{count} line", "{count} lines", "{count} 行"));
    let since = slices.last().filter(|_| is_running).map(|slice| {
        when::length((clock::seconds_between(slice.started_at, clock::now()) / 60.0).floor() * 60.0)
    });
    let cost = Spend::of(&slices).known.map(|cost| plain::dollars(cost.usd));
    let ci = task.ci().map(|ci| format!("CI: {}", status_text::of_ci(ci)));
    let unnoticed = proof.map_or(0, |proof| proof.hunks_that_are(Hold::Unnoticed).len());
    let unnoticed = (unnoticed > 0).then(|| {
        trn!(
            unnoticed,
            "No test notices {unnoticed} hunk.",
            "No test notices {unnoticed} hunks.",
            "どのテストも気づかないハンクが {unnoticed} 個あります。"
        )
    });
    let troubles = task.troubles().into_iter().map(|trouble| trouble.cause);
    let warnings = task.progress.warnings.iter().map(|warning| warning.plain());
    let log = is_running.then(|| log::tail(app, task, true, 3)).transpose()?;
    let mut row = heading(task);
    row["facts"] = [lines, since, cost, ci].into_iter().flatten().collect();
    let plan = task.spec.plan.as_ref().filter(|_| task.awaits_approval(&app.config));
    let plan = plan.map(|plan| plain::headline(&plain::one_line(plan), 200));
    row["reason"] = task.question().or(plan).map_or_else(|| app.status_reason(task), Ok)?.into();
    row["warnings"] =
        troubles.chain(warnings).chain(unnoticed).map(|it| plain::headline(&it, 200)).collect();
    row["log"] = json!(log.map(|lines| {
        lines.iter().map(|it| plain::head(it, 200)).collect::<Vec<_>>().join("\n")
    }));
    Ok(row)
}

fn heading(task: &Task) -> Value {
    json!({
        "id": task.id,
        "title": plain::headline(&task.terms().goal, TITLE_CHARS),
        "project": task.repo.file_name().unwrap_or_default().to_string_lossy(),
        "status": task.status(),
        "tone": Group::of(task, &[]).tone(),
    })
}

fn proposal(Proposal { project, lesson, rivals }: &Proposal) -> Value {
    json!({
        "project": project.to_string_lossy(),
        "name": project.file_name().unwrap_or_default().to_string_lossy(),
        "rule": format!("L{}", lesson.id),
        "text": lesson.text,
        "rivals": rivals.iter().map(|it| &it.text).collect::<Vec<_>>(),
    })
}

pub fn version(task: &Task) -> String {
    digest::of(&(view::with_results(task, &[]), task.ci()))
}

pub fn task(app: &App, task: &Task) -> Result<String> {
    let page = TaskPage::of(task, &app.slices(task)?, app.status_reason(task)?);
    // With its repository gone, a task can still be read and cancelled.
    let diff = TaskDiff::of(task).and_then(|diff| diff.for_a_page(FIRST_ROWS, str::to_owned));
    let diff = match diff {
        Ok(diff) => (!diff.files.is_empty()).then_some(Block::Diff(diff)),
        Err(error) => Some(Block::Warning(ops::explain(&error).message)),
    };
    let status = task.status();
    let has_ended = task.is_merged() || status == Status::Skipped;
    let asks = task.question().is_some() || task.waits_for_earlier();
    let is_new = status == Status::Pending && task.work().is_none();
    let context = json!({
        "task": heading(task),
        "version": version(task),
        "seen": review::fingerprint(task),
        "pr": task.pr().map(|pr| &pr.url),
        "verdict": page.verdict,
        "story": page.story,
        "record": page.record,
        "diff": diff,
        "has_screenshots": task.current_proof().is_some_and(|proof| !proof.screenshots.is_empty()),
        "has_log": task.progress.last_slice > 0 || status == Status::Skipped,
        "question": task.question(),
        "plan": {
            "text": task.spec.plan,
            "digest": task.spec.plan_digest(),
            "is_approved": task.has_approved_plan(),
        },
        "can": {
            "answer": status == Status::Waiting && asks,
            "approve": is_new,
            "retry": !is_new && status != Status::Running && !has_ended,
            "ready": task.can_be_marked_ready(),
            "cancel": Group::of(task, &[]) != Group::Settled,
        },
        "retry": if task.is_done() { tr!("Send back", "差し戻す") } else { tr!("Retry", "再実行") },
        "words": words::all(),
    });
    render(include_str!("task.html"), context)
}

pub fn diff(_: &App, task: &Task) -> Result<String> {
    blocks([Block::Diff(TaskDiff::of(task)?.for_a_page(MAX_ROWS, str::to_owned)?)])
}

pub fn screenshots(app: &App, task: &Task) -> Result<String> {
    blocks(screenshots::of(task, &app.paths.screenshots(&task.id)))
}

pub fn log(app: &App, task: &Task) -> Result<String> {
    let lines = log::tail(app, task, false, LOG_LINES)?;
    let id = &task.id;
    let note = match lines.len() {
        0 => Some(tr!("There is no log.", "ログはありません。")),
        LOG_LINES => Some(tr!(
            "These are the last lines. All of them: yonabe queue log {id}",
            "末尾のみです。全体は: yonabe queue log {id}"
        )),
        _ => None,
    };
    blocks(note.map(Block::Text).into_iter().chain([Block::Code(lines.join("\n"))]))
}

fn blocks(blocks: impl IntoIterator<Item = Block>) -> Result<String> {
    let blocks = Vec::from_iter(blocks);
    render(r#"{% from "blocks.html" import show %}{{ show(blocks) }}"#, json!({"blocks": blocks}))
}
