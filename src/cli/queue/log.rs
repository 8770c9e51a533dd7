use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::cli::Ui;
use crate::night::slots::lease;
use crate::ops::App;
use crate::ops::log::{Line, Reader};
use crate::system::lock;
use crate::task::{Status, Task};
use crate::text::tr;

const POLL: Duration = Duration::from_millis(200);
/// A task is pending for a moment between two slices, while its work is landed.
const POLLS_BETWEEN_SLICES: u32 = 15;

/// Print what setup, the agent and the check did
///
/// With --json, each line is one JSON object.
#[derive(clap::Args)]
pub struct Args {
    /// The task [default with --follow: all that run, each line after its slot and task]
    #[arg(required_unless_present = "follow")]
    id: Option<String>,
    /// Keep printing until the task stops running
    #[arg(short, long)]
    follow: bool,
    /// Only this slice
    #[arg(long, value_name = "N")]
    slice: Option<u32>,
    /// Print the agent's stream as it was kept
    #[arg(long)]
    raw: bool,
}

pub fn run(args: &Args, app: &App, ui: &Ui) -> Result<()> {
    let Some(id) = &args.id else { return follow_all(args, app, ui) };
    let mut reader = Reader::new(args.raw || ui.json);
    let mut idle_polls = 0;
    loop {
        // The status is read first, so that the last pass sees all that was written.
        let task = app.task(id)?;
        print_new_lines(args, &task, 1, &mut reader, app, ui)?;
        let started = task.progress.last_slice > 0;
        let is_live = task.status() == Status::Running && lease::is_held(&app.paths, &task.id);
        idle_polls = if is_live || !started { 0 } else { idle_polls + 1 };
        if !args.follow
            || !matches!(task.status(), Status::Running | Status::Pending)
            || idle_polls > POLLS_BETWEEN_SLICES
        {
            if !reader.has_found_a_log() {
                ui.note(&tr!("{} has no log.", "{} のログはありません。", task.id));
            }
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

/// For as long as a runner or a slot is at work. Each task's log begins with its present slice.
fn follow_all(args: &Args, app: &App, ui: &Ui) -> Result<()> {
    let mut reader = Reader::new(args.raw || ui.json);
    let mut first_slices = BTreeMap::new();
    loop {
        let running = lease::holders(&app.paths);
        let is_live = !running.is_empty() || lock::is_held(&app.paths.runner_lock());
        for id in running {
            let first = app.task(&id)?.progress.last_slice.max(1);
            first_slices.entry(id).or_insert(first);
        }
        for (id, first) in &first_slices {
            print_new_lines(args, &app.task(id)?, *first, &mut reader, app, ui)?;
        }
        if !is_live {
            if first_slices.is_empty() {
                ui.note(&tr!("Nothing is running.", "実行中のタスクはありません。"));
            }
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

fn print_new_lines(
    args: &Args,
    task: &Task,
    first_slice: u32,
    reader: &mut Reader,
    app: &App,
    ui: &Ui,
) -> Result<()> {
    let is_wanted = |slice| slice >= first_slice && args.slice.is_none_or(|only| only == slice);
    reader.read_on(app, task, is_wanted, |Line { slice, source, text }| match args.id {
        _ if ui.json => ui.json_text(
            &json!({
                "task_id": task.id, "slot": slice.slot, "slice": slice.number, "source": source,
                "line": text,
            })
            .to_string(),
        ),
        Some(_) => ui.line(text),
        None => ui.line(&format!("[{} {}] {text}", slice.slot.unwrap_or(1), task.id)),
    })
}
