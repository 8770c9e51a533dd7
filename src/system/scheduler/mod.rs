//! The system's own timers: a LaunchAgent on macOS, a systemd user timer on Linux, and a cron line.

mod launchd;
mod systemd;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

use super::{files, process};

/// The variables that every scheduler sets by itself.
pub const GIVEN: [&str; 3] = ["HOME", "LOGNAME", "USER"];

/// A command to run at :00, :15, :30 and :45.
pub struct Timer {
    pub argv: Vec<String>,
    /// A scheduler reads no shell profile, so this is all that the command gets.
    pub environment: Vec<(String, String)>,
    /// Where its notes go, if the scheduler keeps no journal.
    pub log: PathBuf,
}

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString, serde::Serialize)]
#[strum(serialize_all = "lowercase")]
#[serde(rename_all = "lowercase")]
pub enum Scheduler {
    Launchd,
    Systemd,
    Cron,
}

impl Scheduler {
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };

    /// The files that hold the timer. cron has none of ours.
    pub fn files(self) -> Vec<PathBuf> {
        match self {
            Self::Launchd => vec![launchd::file()],
            Self::Systemd => systemd::files().into(),
            Self::Cron => vec![],
        }
    }

    /// The text of each of [`Self::files`], or the crontab line.
    pub fn render(self, timer: &Timer) -> Result<Vec<String>> {
        let words = timer.argv.iter().chain(timer.environment.iter().map(|(_, value)| value));
        ensure!(
            !words.into_iter().any(|word| word.contains(char::is_control)),
            "a path or variable holds a control character"
        );
        Ok(match self {
            Self::Launchd => vec![launchd::plist(timer)?],
            Self::Systemd => systemd::units(timer).into(),
            Self::Cron => vec![cron_line(timer)],
        })
    }

    pub fn is_installed(self) -> bool {
        self.files().first().is_some_and(|file| file.exists())
    }

    /// Writes and loads the timer. If it cannot be loaded, no file stays to pretend otherwise.
    pub fn install(self, timer: &Timer) -> Result<()> {
        for (file, text) in self.files().iter().zip(self.render(timer)?) {
            files::write_atomically(file, text)?;
        }
        files::append_to(&timer.log)?;
        let loaded = if self == Self::Launchd { launchd::load() } else { systemd::load() };
        loaded.or_else(|error| self.remove().and(Err(error)))
    }

    pub fn remove(self) -> Result<()> {
        // A timer that is not loaded cannot be unloaded, which is as good.
        let _ = if self == Self::Launchd { launchd::unload() } else { systemd::unload() };
        self.files().iter().try_for_each(|file| files::remove(file))
    }

    /// Has the scheduler run the command now.
    pub fn fire(self) -> Result<()> {
        if self == Self::Launchd { launchd::fire() } else { systemd::fire() }
    }

    /// The further variables with which it runs the installed command. Of two, the later counts.
    pub fn environment(self) -> Result<Vec<(String, String)>> {
        if self == Self::Launchd { launchd::environment() } else { systemd::environment() }
    }

    pub fn is_loaded(self) -> bool {
        if self == Self::Launchd { launchd::is_loaded() } else { systemd::is_loaded() }
    }

    pub fn stops_at_logout(self) -> bool {
        self == Self::Systemd && systemd::stops_at_logout()
    }
}

fn cron_line(timer: &Timer) -> String {
    let assignments = timer
        .environment
        .iter()
        .map(|(name, value)| format!("{name}={}", shell_words::quote(value)));
    let command = assignments.chain([shell_words::join(&timer.argv)]).collect::<Vec<_>>().join(" ");
    let line =
        format!("{command} >/dev/null 2>>{}", shell_words::quote(&timer.log.to_string_lossy()));
    // To cron, a bare % ends the command.
    format!("0,15,30,45 * * * * {}\n", line.replace('%', "\\%"))
}

fn call(program: &str, args: &[&str]) -> Result<String> {
    let output = process::capture(process::command(program).args(args), Duration::from_secs(150))?;
    output.or_error(&format!("{program} {}", args.join(" ")))?.text()
}

fn user_id() -> u32 {
    rustix::process::getuid().as_raw()
}
