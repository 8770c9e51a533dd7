//! Memory's part in each event.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use crate::agent::claude::hooks::{self, Event, Kind};
use crate::config::{Config, Paths};
use crate::day::launch::Launch;
use crate::memory::learn::capture::Live;
use crate::memory::recall::{Lookup, Recalled};
use crate::memory::tables::scopes;
use crate::memory::{self, Memory, upkeep};
use crate::night::SliceDir;
use crate::setup::faults;
use crate::text::Language;

/// SessionEnd has 1.5 s in all. What is not read in this time is left to a process of its own.
const CAPTURE_TIME: Duration = Duration::from_millis(400);

pub fn on(
    event: &Event,
    config: &Config,
    paths: &Paths,
    folder: &Path,
    slice: Option<&SliceDir>,
) -> Result<Option<Value>> {
    let concerns_us = matches!(
        event.kind,
        Kind::SessionStart(_)
            | Kind::Prompt(Some(_))
            | Kind::ToolFailed { .. }
            | Kind::TurnEnd
            | Kind::SessionEnd
    );
    if !concerns_us {
        return Ok(None);
    }
    let repository = slice.and_then(SliceDir::repository);
    let folder = repository.as_deref().unwrap_or(folder);
    // The runner learns a slice from its log.
    let live = event
        .transcript
        .as_ref()
        .filter(|_| slice.is_none())
        .map(|path| Live::new(&event.session, path, folder));
    if !memory::is_on(config, folder) || Launch::around_us().is_some_and(|launch| launch.no_memory)
    {
        if let Some(live) = live.filter(|_| memory::is_on_for_project(config, folder)) {
            Memory::open_briefly(config, paths)?.ignore(&live)?;
        }
        return Ok(None);
    }
    let conversation = slice.and_then(SliceDir::conversation).unwrap_or(event.session.clone());
    let recalled = match &event.kind {
        Kind::SessionStart(_) => begin(
            &Memory::open_briefly(config, paths)?,
            config,
            folder,
            &conversation,
            live.as_ref(),
        )?,
        Kind::Prompt(Some(prompt)) => {
            let memory = Memory::open_briefly(config, paths)?;
            live.iter()
                .for_each(|live| memory.watch(live).unwrap_or_else(|error| faults::log(&error)));
            let context = || {
                live.as_ref()
                    .and_then(|live| memory.context(live).inspect_err(faults::log).ok())
                    .unwrap_or_default()
            };
            advise(&memory, folder, &conversation, &Lookup::for_prompt(prompt, context))?
        }
        Kind::ToolFailed { command, output } => {
            let memory = Memory::open_briefly(config, paths)?;
            let lookup = Lookup::for_failure(command, output);
            if let Some((live, error)) = live.as_ref().zip(lookup.error()) {
                memory.note_error(live, error).unwrap_or_else(|error| faults::log(&error));
            }
            advise(&memory, folder, &conversation, &lookup)?
        }
        _ => {
            return live
                .map_or(Ok(()), |live| {
                    capture(&live, matches!(event.kind, Kind::SessionEnd), config, paths)
                })
                .map(|()| None);
        }
    };
    Ok(recalled.map(|Recalled { text, notice }| {
        hooks::joined(hooks::context(&event.name, &text), hooks::notice(&notice))
    }))
}

fn begin(
    memory: &Memory,
    config: &Config,
    folder: &Path,
    conversation: &str,
    live: Option<&Live>,
) -> Result<Option<Recalled>> {
    // A conversation that died may hold the second saying of a correction.
    let is_read = live
        .map_or(Ok(()), |live| memory.watch(live))
        .and_then(|()| memory.capture_strays(Some(CAPTURE_TIME)));
    if is_read.inspect_err(faults::log).ok() != Some(true) || upkeep::is_needed(config) {
        upkeep::start(None)?;
    }
    memory.recall_lessons(scopes::register(&memory.db, folder)?, conversation)
}

fn advise(
    memory: &Memory,
    folder: &Path,
    conversation: &str,
    lookup: &Lookup,
) -> Result<Option<Recalled>> {
    // Its fault is for the log, which is English.
    let mut searcher = Language::En.scope(|| memory.searcher());
    let recalled = searcher.recall(scopes::register(&memory.db, folder)?, conversation, lookup);
    searcher.fault.inspect(faults::log);
    recalled
}

fn capture(live: &Live, has_ended: bool, config: &Config, paths: &Paths) -> Result<()> {
    let captured = Memory::open_briefly(config, paths).and_then(|memory| {
        memory.db.busy_timeout(CAPTURE_TIME)?;
        let is_complete = memory.capture(live, has_ended, Some(CAPTURE_TIME))?;
        if has_ended && is_complete {
            memory.sweep()?;
        }
        Ok(is_complete)
    });
    match captured {
        // If it was more than a busy store, that process will log it.
        Ok(false) | Err(_) => upkeep::start(Some((live, has_ended))),
        Ok(true) if upkeep::is_needed(config) => upkeep::start(None),
        Ok(true) => Ok(()),
    }
}
