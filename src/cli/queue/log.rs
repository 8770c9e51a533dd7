use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use serde_json::json;

use crate::agent;
use crate::cli::Ui;
use crate::night::SliceDir;
use crate::ops::App;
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
    id: String,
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
    let mut printed = HashMap::new();
    let mut idle_polls = 0;
    loop {
        // The status is read first, so that the last pass sees all that was written.
        let task = app.task(&args.id)?;
        print_new_lines(args, &task, &mut printed, app, ui)?;
        let started = task.progress.last_slice > 0;
        let is_live = task.status() == Status::Running && lock::is_held(&app.paths.runner_lock());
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

/// `printed` holds how many bytes of each log have been shown.
fn print_new_lines(
    args: &Args,
    task: &Task,
    printed: &mut HashMap<PathBuf, u64>,
    app: &App,
    ui: &Ui,
) -> Result<()> {
    for number in (1..=task.progress.last_slice)
        .filter(|number| args.slice.is_none_or(|only| only == *number))
    {
        let dir = SliceDir::of(&app.paths, &task.id, number);
        for path in dir.logs() {
            let Ok(mut log) = File::open(&path).map(BufReader::new) else { continue };
            let source = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            if !printed.contains_key(&path) && !ui.json && !args.raw {
                ui.line(&tr!("── slice {number}: {source}", "── スライス {number}: {source}"))?;
            }
            let offset = printed.entry(path).or_default();
            log.seek(SeekFrom::Start(*offset))?;
            let mut bytes = Vec::new();
            while log.read_until(b'\n', &mut bytes)? > 0 && bytes.ends_with(b"\n") {
                *offset += bytes.len() as u64;
                let line = String::from_utf8_lossy(bytes.trim_ascii_end());
                if ui.json {
                    ui.line_raw(
                        &json!({"slice": number, "source": source, "line": line}).to_string(),
                    )?;
                } else if args.raw || source != "agent" {
                    ui.line(&line)?;
                } else if let Some(told) = agent::narrate(&line) {
                    ui.line(&told)?;
                }
                bytes.clear();
            }
        }
    }
    Ok(())
}
