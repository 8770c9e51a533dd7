use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::agent;
use crate::cli::Ui;
use crate::night::SliceDir;
use crate::night::slots::lease;
use crate::ops::App;
use crate::system::lock;
use crate::task::slices::Slice;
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
    let mut printed = HashMap::new();
    let mut idle_polls = 0;
    loop {
        // The status is read first, so that the last pass sees all that was written.
        let task = app.task(id)?;
        print_new_lines(args, &task, 1, &mut printed, app, ui)?;
        let started = task.progress.last_slice > 0;
        let is_live = task.status() == Status::Running && lease::is_held(&app.paths, &task.id);
        idle_polls = if is_live || !started { 0 } else { idle_polls + 1 };
        if !args.follow
            || !matches!(task.status(), Status::Running | Status::Pending)
            || idle_polls > POLLS_BETWEEN_SLICES
        {
            if printed.is_empty() {
                ui.note(&tr!("{} has no log.", "{} のログはありません。", task.id));
            }
            return Ok(());
        }
        std::thread::sleep(POLL);
    }
}

/// For as long as a runner or a slot is at work. Each task's log begins with its present slice.
fn follow_all(args: &Args, app: &App, ui: &Ui) -> Result<()> {
    let mut printed = HashMap::new();
    let mut first_slices = BTreeMap::new();
    loop {
        let running = lease::holders(&app.paths);
        let is_live = !running.is_empty() || lock::is_held(&app.paths.runner_lock());
        for id in running {
            let first = app.task(&id)?.progress.last_slice.max(1);
            first_slices.entry(id).or_insert(first);
        }
        for (id, first) in &first_slices {
            print_new_lines(args, &app.task(id)?, *first, &mut printed, app, ui)?;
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

/// `printed` holds how many bytes of each log have been shown, and what has read them.
fn print_new_lines(
    args: &Args,
    task: &Task,
    first_slice: u32,
    printed: &mut HashMap<PathBuf, (u64, agent::Narrator)>,
    app: &App,
    ui: &Ui,
) -> Result<()> {
    let is_wanted =
        |it: &Slice| it.number >= first_slice && args.slice.is_none_or(|only| only == it.number);
    // The check that decided whether a task with `--if-failing` is needed.
    let before = (task.status() == Status::Skipped).then(Slice::default);
    for Slice { number, slot, outcome, .. } in
        app.slices(task)?.into_iter().filter(is_wanted).chain(before)
    {
        let label = match args.id {
            Some(_) => String::new(),
            None => format!("[{} {}] ", slot.unwrap_or(1), task.id),
        };
        let print =
            |text: &str| text.split('\n').try_for_each(|line| ui.line(&format!("{label}{line}")));
        let dir = SliceDir::of(&app.paths, &task.id, number);
        for path in dir.logs() {
            let Ok(mut log) = File::open(&path).map(BufReader::new) else { continue };
            let source = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if !printed.contains_key(&path) && !ui.json && !args.raw {
                let place = slot
                    .filter(|_| label.is_empty())
                    .map(|it| tr!(" (slot {it})", "（スロット {it}）"));
                let place = place.unwrap_or_default();
                print(&tr!(
                    "── slice {number}{place}: {source}",
                    "── スライス {number}{place}: {source}"
                ))?;
            }
            let (offset, narrator) = printed.entry(path).or_default();
            log.seek(SeekFrom::Start(*offset))?;
            let mut bytes = Vec::new();
            while log.read_until(b'\n', &mut bytes)? > 0 && bytes.ends_with(b"\n") {
                *offset += bytes.len() as u64;
                let line = String::from_utf8_lossy(bytes.trim_ascii_end());
                if ui.json {
                    ui.json_text(
                        &json!({
                            "task_id": task.id, "slot": slot, "slice": number, "source": source,
                            "line": line,
                        })
                        .to_string(),
                    )?;
                } else if args.raw || source != "agent" {
                    print(&line)?;
                } else {
                    narrator.after(&line).iter().try_for_each(|told| print(told))?;
                }
                bytes.clear();
            }
            if outcome.is_some() {
                narrator.rest().iter().try_for_each(|told| print(told))?;
            }
        }
    }
    Ok(())
}
