//! Learning from the agents' transcripts.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use super::project::{ensure_on, ready_searcher};
use crate::config::{Config, Paths};
use crate::memory::learn::capture::Live;
use crate::memory::learn::ingest::{Report, Request};
use crate::memory::{Memory, upkeep};
use crate::ops::{App, Caller, Permit, backups};
use crate::retro::prompts;
use crate::setup::faults;
use crate::store::{self, health};
use crate::text::{tr, trn};

/// Reads `path`, or the agents' own folders. With a `project`, whose folder may be gone, it learns
/// only that one's.
pub fn ingest(
    _: Permit,
    config: &Config,
    paths: &Paths,
    path: Option<&Path>,
    project: Option<&str>,
    again: bool,
    caller: &dyn Caller,
) -> Result<Report> {
    let folder = project.map(|name| std::path::absolute(config.folder_of(name))).transpose()?;
    let memory = Memory::open(config, paths)?;
    health::ensure_sound(&memory.db)?;
    std::thread::scope(|scope| {
        let times = scope
            .spawn(|| prompts::save(&store::open_without_waiting(&paths.store())?, paths, path));
        let report = learn(
            &memory,
            config,
            Request { place: path, project: folder.as_deref(), again },
            caller,
        )?;
        if let Ok(Err(error)) = times.join() {
            let instead =
                tr!("their times were not saved for `retro`", "`retro` 用の時刻は保存していません");
            caller.warn(&error, &instead);
        }
        Ok(report)
    })
}

/// For `init`, which has saved the transcripts' times already.
pub fn ingest_everything(_: Permit, app: &App, caller: &dyn Caller) -> Result<Report> {
    learn(&Memory::open(&app.config, &app.paths)?, &app.config, Request::default(), caller)
}

/// A conversation that a hook had no time to read to its end.
pub struct Unfinished {
    pub transcript: PathBuf,
    pub session: String,
    pub folder: PathBuf,
    pub ended: bool,
}

/// Finishes what the hooks have left. Like a hook, it never migrates, and logs its fault.
pub fn upkeep(_: Permit, config: &Config, paths: &Paths, left: Option<Unfinished>) -> Result<()> {
    let _ = backups::daily(paths).inspect_err(faults::log);
    let upkeep = Memory::open_briefly(config, paths).and_then(|memory| {
        memory.db.busy_timeout(Duration::from_secs(60))?;
        if let Some(Unfinished { transcript, session, folder, ended }) = &left {
            memory.capture(&Live::new(session, transcript, folder), *ended, None)?;
        }
        memory.capture_strays(None)?;
        memory.see_to_upkeep()
    });
    upkeep.inspect_err(faults::log)
}

fn learn(
    memory: &Memory,
    config: &Config,
    request: Request,
    caller: &dyn Caller,
) -> Result<Report> {
    ensure_on(crate::memory::is_on_for_project(config, request.project.unwrap_or("/".as_ref())))?;
    let report = memory.ingest(request, &*caller.progress_bar())?;
    report
        .unreadable
        .iter()
        .for_each(|fault| caller.note(&tr!("warning: {fault}", "警告: {fault}")));
    if report.broken_lines > 0 {
        caller.note(&trn!(
            report.broken_lines,
            "warning: {} line was not JSON and was passed over",
            "warning: {} lines were not JSON and were passed over",
            "警告: JSON でない {} 行を飛ばしました",
            report.broken_lines
        ));
    }
    if upkeep::is_needed(config) {
        ready_searcher(memory, caller);
    }
    if config.memory.use_llm_evaluation
        && let Err(error) = memory.see_to_upkeep()
    {
        caller.warn(&error, &tr!("the rest stays ungraded for now", "残りの評価は後で行います"));
    }
    Ok(report)
}
