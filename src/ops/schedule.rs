//! The timer that ticks.

use std::path::PathBuf;

use anyhow::Result;
use serde::Serialize;

use super::{App, Caller, Permit};
use crate::night::probe::Probe;
use crate::night::scheduler::keep_awake;
use crate::night::scheduler::timer_status::TimerStatus;
use crate::setup::timer;
use crate::system::files;
use crate::system::scheduler::Scheduler;
use crate::text::tr;

/// What a night needs, as it was tried through the new timer.
pub struct Installed {
    pub probes: Vec<Probe>,
}

impl Installed {
    pub fn night_would_fail(&self) -> bool {
        // Without the others, a night still ends in local branches.
        let vital = ["timer", "login", "repository"];
        self.probes.iter().any(|probe| !probe.ok && vital.contains(&probe.name.as_str()))
    }
}

pub fn install(_: Permit, app: &App) -> Result<Installed> {
    Ok(Installed { probes: timer::install(&app.db, &app.config, &app.paths)? })
}

#[derive(Serialize)]
pub struct TimerFile {
    /// `None` for a crontab's line.
    pub path: Option<PathBuf>,
    pub text: String,
}

/// The timer's files, for a person who installs them by hand.
pub fn render(_: Permit, app: &App, scheduler: Scheduler) -> Result<Vec<TimerFile>> {
    let mut paths = scheduler.files().into_iter();
    let timer = timer::describe(&app.paths, &app.config)?;
    let texts = scheduler.render(&timer)?;
    if scheduler == Scheduler::Cron {
        files::write_atomically(
            &app.paths.cron_environment(),
            serde_json::to_vec(&timer.environment)?,
        )?;
    }
    // cron's shell does not make the folder of the log.
    files::create_private_dir(&app.paths.logs)?;
    Ok(texts.into_iter().map(|text| TimerFile { path: paths.next(), text }).collect())
}

pub fn pause(_: Permit, app: &App) -> Result<()> {
    files::write_atomically(&app.paths.paused(), "")
}

pub fn resume(_: Permit, app: &App, caller: &dyn Caller) -> Result<()> {
    files::remove(&app.paths.paused())?;
    app.keep_awake(caller);
    Ok(())
}

pub fn remove(_: Permit, app: &App) -> Result<()> {
    timer::remove(&app.paths)
}

/// Waits until tonight's last task has ended.
pub fn stay_awake(_: Permit, app: &App) -> Result<()> {
    keep_awake::stay(&app.db, &app.config, &app.paths)
}

pub struct Status {
    pub timer_status: TimerStatus,
    pub loaded: bool,
    pub probes: Vec<Probe>,
    pub warnings: Vec<String>,
}

pub fn status(app: &App) -> Result<Status> {
    let timer_status = TimerStatus::read(&app.paths);
    let probes = timer::last_probes(&app.paths)?;
    let loaded = timer_status.installed && timer_status.scheduler.is_loaded();
    let warnings = [
        timer_status.warning(),
        (timer_status.installed && !loaded).then(|| {
            tr!(
                "the timer is not loaded; run `yonabe schedule install`",
                "タイマーが読み込まれていません。`yonabe schedule install` を実行してください"
            )
        }),
        (loaded && timer_status.scheduler.stops_at_logout()).then(|| {
            tr!(
                "it stops when you log out; `loginctl enable-linger` prevents that",
                "ログアウトすると止まります。`loginctl enable-linger` で防げます"
            )
        }),
    ];
    Ok(Status { timer_status, loaded, probes, warnings: warnings.into_iter().flatten().collect() })
}
