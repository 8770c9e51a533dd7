//! One tick: the chores, the tasks that are due, and then the studies left to the night.

use anyhow::Result;

use super::study::tonight::{self, Advanced};
use super::{App, Caller, Permit, backups};
use crate::improve;
use crate::night;
use crate::night::scheduler::{heartbeat, keep_awake};
use crate::night::slots::Job;
use crate::retro::prompts;
use crate::setup::timer;
use crate::store::backup;
use crate::system::clock;
use crate::task::Task;
use crate::text::tr;

pub struct Request {
    /// Run one slice at most.
    pub once: bool,
    /// Whether another tick will follow by itself.
    pub by_timer: bool,
}

pub enum Ticked {
    /// It only answered the probe of `schedule install`.
    Probed,
    Paused,
    /// Another runner is at work.
    Busy,
    Idle,
    Worked {
        tasks: Vec<Task>,
        studies: Vec<Advanced>,
    },
}

/// One job of a tick that has several slots.
pub fn work(
    _: Permit,
    app: &App,
    job: Job,
    id: &str,
    slot: u32,
    caller: &dyn Caller,
) -> Result<()> {
    let App { db, config, paths } = app;
    night::work((db, config, paths), &|line| caller.note(line), improve::work, job, id, slot)
}

pub fn run(_: Permit, app: &App, request: &Request, caller: &dyn Caller) -> Result<Ticked> {
    heartbeat::beat(&app.paths, request.by_timer);
    if timer::answer_probe(&app.config, &app.paths)? {
        return Ok(Ticked::Probed);
    }
    if app.paths.paused().exists() {
        return Ok(Ticked::Paused);
    }
    let tell = |line: &str| caller.note(line);
    let Some(runner) = app.runner(&tell)? else { return Ok(Ticked::Busy) };
    // After a reboot nothing else would start it again. A refusal was reported at queueing.
    let _ = keep_awake::ensure(&app.db, &app.config, &app.paths);
    // None may keep the tasks from running.
    let now = clock::now();
    let chores = [
        improve::queue_if_due(&app.db, &app.config, &app.paths, now).map(drop),
        prompts::save_daily(&app.db, &app.paths, now),
        backups::daily(&app.paths),
    ];
    chores
        .into_iter()
        .filter_map(Result::err)
        .for_each(|error| caller.warn(&error, &tr!("the tick goes on", "tick は続けます")));
    let ids = runner.tick(if request.once { 1 } else { usize::MAX }, request.by_timer)?;
    let studies =
        if request.once && !ids.is_empty() { vec![] } else { tonight::tick(app, &runner, caller)? };
    if ids.is_empty() && studies.is_empty() {
        return Ok(Ticked::Idle);
    }
    if let Err(error) = backup::after_changes(&app.db) {
        caller.warn(&error, &tr!("the work itself is stored", "作業そのものは保存済みです"));
    }
    let tasks = ids.iter().map(|id| app.task(id)).collect::<Result<_>>()?;
    Ok(Ticked::Worked { tasks, studies })
}
