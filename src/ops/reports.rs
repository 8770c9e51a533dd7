//! What is going on, and what has happened.

use anyhow::Result;
use jiff::Timestamp;

use super::{App, Permit};
use crate::forge::Location;
use crate::night::pull_requests::location;
use crate::night::report::morning::{self, Morning};
use crate::retro::{self, Retro, prompts};
use crate::status::Overview;
use crate::system::clock;
use crate::task::queue;

pub fn status(app: &App) -> Result<Overview> {
    Overview::read(&app.db, &app.config, &app.paths, clock::now())
}

/// What became of every task since `since`, or since the start of the last working day.
pub fn morning(_: Permit, app: &App, since: Option<Timestamp>) -> Result<Morning> {
    let now = clock::now();
    let since = since.unwrap_or_else(|| morning::default_since(&app.config, now));
    Morning::gather(&app.db, &app.config, &app.paths, since, now)
}

pub fn retro(_: Permit, app: &App, request: retro::Request) -> Result<Retro> {
    let of_gh = Location::of_gh();
    let mut forges = location::in_use(&app.config, queue::repositories(&app.db)?);
    // With no login to it, the clone of somebody's public repository has no PRs of ours.
    forges.retain(|it| it.has_login() && of_gh.as_ref().is_none_or(|gh| gh.site != it.site));
    forges.extend(of_gh);
    Retro::of(&app.db, &app.config, &app.paths, &forges, request)
}

/// Saves the times of the agents' transcripts for [`retro`], unless that was done today.
pub fn save_times(_: Permit, app: &App) -> Result<()> {
    prompts::save_daily(&app.db, &app.paths, clock::now())
}
