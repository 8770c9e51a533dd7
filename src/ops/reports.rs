//! What is going on, and what has happened.

use anyhow::Result;
use jiff::Timestamp;

use super::{App, Permit};
use crate::agent::claude::status_line;
use crate::config::{Config, Paths};
use crate::night::report::morning::{self, Morning};
use crate::retro::{self, Retro, prompts};
use crate::status::{Overview, line};
use crate::system::clock;

pub fn status(app: &App) -> Result<Overview> {
    Overview::read(&app.db, &app.config, &app.paths, clock::now())
}

/// What became of every task since `since`, or since the start of the last working day.
pub fn morning(_: Permit, app: &App, since: Option<Timestamp>) -> Result<Morning> {
    let now = clock::now();
    let since = since.unwrap_or_else(|| morning::default_since(&app.config, now));
    Morning::gather(&app.db, &app.config, &app.paths, since, now)
}

/// Our part of Claude Code's status line. The quota readings in `input` are kept.
pub fn status_line(_: Permit, config: &Config, paths: &Paths, input: &[u8]) -> Result<String> {
    line::ours(&status_line::parse(input), config, paths)
}

pub fn retro(_: Permit, app: &App, request: retro::Request) -> Result<Retro> {
    Retro::of(&app.db, &app.config, &app.paths, request)
}

/// Saves the times of the agents' transcripts for [`retro`], unless that was done today.
pub fn save_times(_: Permit, app: &App) -> Result<()> {
    prompts::save_daily(&app.db, &app.paths, clock::now())
}
