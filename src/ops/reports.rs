//! What is going on, and what has happened.

use anyhow::Result;

use super::{App, Permit};
use crate::agent::claude::status_line;
use crate::config::{Config, Paths};
use crate::retro::{self, Retro, prompts};
use crate::status::{Overview, line};
use crate::system::clock;

pub fn status(app: &App) -> Result<Overview> {
    Overview::read(&app.db, &app.config, &app.paths, clock::now())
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
