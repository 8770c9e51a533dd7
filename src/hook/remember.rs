//! Memory's part in each event.

use std::path::Path;
use std::time::Duration;

use anyhow::Result;
use serde_json::Value;

use super::proposal;
use crate::agent::claude::hooks::{self, Call, Event, Kind, Ran};
use crate::config::{Config, Paths};
use crate::day::launch::Launch;
use crate::memory::learn::capture::{self, Live};
use crate::memory::recall::recipes::Answer;
use crate::memory::recall::{Audience, Lookup, Recalled, wording};
use crate::memory::recipe::command_line::CommandLine;
use crate::memory::recipe::symptoms::Symptoms;
use crate::memory::recipe::vote::Question;
use crate::memory::tables::injections::Occasion;
use crate::memory::tables::scopes;
use crate::memory::{self, Memory, upkeep};
use crate::night::SliceDir;
use crate::setup::faults;
use crate::system::process;
use crate::text::tr;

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
            | Kind::BeforeTool { call: Call::Shell(_), .. }
            | Kind::AfterTool(Some(_))
            | Kind::TurnEnd
            | Kind::SessionEnd
    );
    if !concerns_us {
        return Ok(None);
    }
    let workplace = folder;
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
        let is_of_a_tool = matches!(event.kind, Kind::BeforeTool { .. } | Kind::AfterTool(_));
        if let Some(live) =
            live.filter(|_| !is_of_a_tool && memory::is_on_for_project(config, folder))
        {
            Memory::open_briefly(config, paths)?.ignore(&live)?;
        }
        return Ok(None);
    }
    let conversation = slice.and_then(SliceDir::conversation).unwrap_or(event.session.clone());
    let visit = Visit { event, config, paths, folder, workplace, conversation, live, slice };
    match &event.kind {
        Kind::SessionStart(_) => visit.begin(),
        Kind::Prompt(Some(prompt)) => visit.on_prompt(prompt),
        Kind::BeforeTool { call: Call::Shell(script), .. } => visit.before(script),
        Kind::AfterTool(Some(ran)) => visit.after(ran),
        kind => {
            let has_ended = matches!(kind, Kind::SessionEnd);
            visit.live.map_or(Ok(()), |it| capture(&it, has_ended, config, paths)).map(|()| None)
        }
    }
}

/// One event's dealings with memory.
struct Visit<'a> {
    event: &'a Event,
    config: &'a Config,
    paths: &'a Paths,
    /// Whose memory it is, and where the agent works. They differ in a slice.
    folder: &'a Path,
    workplace: &'a Path,
    conversation: String,
    live: Option<Live<'a>>,
    slice: Option<&'a SliceDir>,
}

impl Visit<'_> {
    fn begin(&self) -> Result<Option<Value>> {
        let (memory, audience) = self.open()?;
        // A conversation that died may hold a recipe.
        let is_read = self.watch(&memory).and_then(|()| memory.capture_strays(Some(CAPTURE_TIME)));
        let is_behind = is_read.inspect_err(faults::log).ok() != Some(true);
        if !memory.is_outdated && (is_behind || upkeep::is_needed(self.config)) {
            upkeep::start(None)?;
        }
        let lessons = self.answer(memory.recall_lessons(audience.scope, &self.conversation)?);
        let instruction = hooks::is_attended().then(process::own_name).transpose()?;
        let instruction =
            instruction.map(|name| hooks::context(&self.event.name, &wording::instruction(&name)));
        let outdated = memory.is_outdated.then(|| {
            hooks::notice(&tr!(
                "yonabe memory: run `yonabe doctor` once to upgrade its store; it learns nothing \
                 until then",
                "yonabe メモリ: `yonabe doctor` を一度実行してストアを更新してください。\
                 それまでは学習しません"
            ))
        });
        Ok([lessons, instruction, outdated].into_iter().flatten().reduce(hooks::joined))
    }

    fn on_prompt(&self, prompt: &str) -> Result<Option<Value>> {
        let (memory, audience) = self.open()?;
        self.watch(&memory).unwrap_or_else(|error| faults::log(&error));
        let context = || {
            let context = self.live.as_ref().map(|live| memory.context(live));
            context.and_then(|it| it.inspect_err(faults::log).ok()).unwrap_or_default()
        };
        let lookup = Lookup::for_prompt(prompt, context);
        Ok(self.answer(memory.recall(&audience, &lookup, faults::log)?))
    }

    fn before(&self, script: &str) -> Result<Option<Value>> {
        if !self.paths.memory().exists() {
            return Ok(None);
        }
        let (memory, audience) = self.open()?;
        Ok(self.answer(memory.warn_of(&audience, &CommandLine::read(script, &audience.root))?))
    }

    fn after(&self, ran: &Ran) -> Result<Option<Value>> {
        if proposal::is_in(&ran.command) {
            let (memory, audience) = self.open()?;
            let shown = proposal::follow_up(&memory, &audience, ran, self.slice.is_some())?;
            return Ok(shown.map(|text| hooks::notice(&text)));
        }
        let command = CommandLine::read(&ran.command, &capture::top_of(self.workplace));
        let symptoms = Symptoms::of(&command, &ran.output, ran.has_failed);
        if !symptoms.is_suspect() {
            return Ok(None);
        }
        let (memory, audience) = self.open()?;
        if !symptoms.has_failed {
            let question = Question { command: &command, errors: &symptoms.lines };
            return Ok(match memory.recipes_for(&audience, Occasion::Error, &question)? {
                Answer::Known(recalled) => self.answer(recalled),
                Answer::Unknown => None,
            });
        }
        let lookup = Lookup::for_failure(command, &ran.output, symptoms.lines);
        if let Some((live, error)) = self.live.as_ref().zip(lookup.error()) {
            memory.note_error(live, error).unwrap_or_else(|error| faults::log(&error));
        }
        Ok(self.answer(memory.recall(&audience, &lookup, faults::log)?))
    }

    fn open(&self) -> Result<(Memory<'_>, Audience<'_>)> {
        let memory = Memory::open_briefly(self.config, self.paths)?;
        let audience = Audience {
            scope: scopes::register(&memory.db, self.folder)?,
            conversation: &self.conversation,
            earlier: &[],
            root: capture::top_of(self.workplace),
            cwd: &self.event.cwd,
        };
        Ok((memory, audience))
    }

    fn watch(&self, memory: &Memory) -> Result<()> {
        self.live.as_ref().map_or(Ok(()), |live| memory.watch(live))
    }

    fn answer(&self, recalled: Option<Recalled>) -> Option<Value> {
        recalled.map(|Recalled { text, notice }| {
            hooks::joined(hooks::context(&self.event.name, &text), hooks::notice(&notice))
        })
    }
}

fn capture(live: &Live, has_ended: bool, config: &Config, paths: &Paths) -> Result<()> {
    let captured = Memory::open_briefly(config, paths).and_then(|memory| {
        memory.db.busy_timeout(CAPTURE_TIME)?;
        let is_complete = memory.capture(live, has_ended, Some(CAPTURE_TIME))?;
        if has_ended && is_complete && !memory.is_outdated {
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
