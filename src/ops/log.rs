//! Reading a task's logs as they grow.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::App;
use crate::agent::Narrator;
use crate::night::SliceDir;
use crate::task::slices::Slice;
use crate::task::{Status, Task};
use crate::text::{plain, tr};

#[derive(Default)]
pub struct Reader {
    /// Gives the lines as they were kept, with no headings.
    is_raw: bool,
    /// How many bytes of each log have been given, and what has read them.
    read: HashMap<PathBuf, (u64, Narrator)>,
}

pub struct Line<'a> {
    pub slice: &'a Slice,
    /// Setup, the agent or the check.
    pub source: &'a str,
    pub text: &'a str,
}

impl Reader {
    pub fn new(is_raw: bool) -> Self {
        Self { is_raw, ..Self::default() }
    }

    pub fn has_found_a_log(&self) -> bool {
        !self.read.is_empty()
    }

    /// Gives `take` what the wanted slices have logged since the last call.
    pub fn read_on(
        &mut self,
        app: &App,
        task: &Task,
        is_wanted: impl Fn(u32) -> bool,
        mut take: impl FnMut(Line) -> Result<()>,
    ) -> Result<()> {
        // The check that decided whether a task with `--if-failing` is needed.
        let before = (task.status() == Status::Skipped).then(Slice::default);
        for slice in app.slices(task)?.iter().filter(|it| is_wanted(it.number)).chain(&before) {
            for path in SliceDir::of(&app.paths, &task.id, slice.number).logs() {
                let Ok(mut log) = File::open(&path).map(BufReader::new) else { continue };
                let source = &path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let mut give = |text: &str| {
                    text.split('\n').try_for_each(|text| take(Line { slice, source, text }))
                };
                if !self.read.contains_key(&path) && !self.is_raw {
                    give(&heading(slice, source))?;
                }
                let (offset, narrator) = self.read.entry(path).or_default();
                log.seek(SeekFrom::Start(*offset))?;
                let mut bytes = Vec::new();
                while log.read_until(b'\n', &mut bytes)? > 0 && bytes.ends_with(b"\n") {
                    *offset += bytes.len() as u64;
                    let line = String::from_utf8_lossy(bytes.trim_ascii_end());
                    match self.is_raw || source != "agent" {
                        true => give(&line)?,
                        false => narrator.after(&line).iter().try_for_each(|told| give(told))?,
                    }
                    bytes.clear();
                }
                if slice.outcome.is_some() {
                    narrator.rest().iter().try_for_each(|told| give(told))?;
                }
            }
        }
        Ok(())
    }
}

/// The last `count` lines of all its logs or, if it `is_live`, of the one that was written last.
pub fn tail(app: &App, task: &Task, is_live: bool, count: usize) -> Result<Vec<String>> {
    let last = task.progress.last_slice;
    let logs = SliceDir::of(&app.paths, &task.id, last).logs().into_iter();
    let newest = logs.max_by_key(|log| log.metadata().and_then(|it| it.modified()).ok());
    let newest = newest.as_deref().and_then(Path::file_stem).filter(|_| is_live);
    let mut lines = VecDeque::new();
    Reader::default().read_on(
        app,
        task,
        |slice| !is_live || slice == last,
        |line| {
            if newest.is_none_or(|newest| newest == line.source) {
                lines.push_back(plain::head(line.text, 2000).into_owned());
            }
            lines.drain(..lines.len().saturating_sub(count));
            Ok(())
        },
    )?;
    Ok(lines.into())
}

fn heading(Slice { number, slot, .. }: &Slice, source: &str) -> String {
    let place = slot.map(|it| tr!(" (slot {it})", "（スロット {it}）")).unwrap_or_default();
    tr!("── slice {number}{place}: {source}", "── スライス {number}{place}: {source}")
}
