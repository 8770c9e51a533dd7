//! Whether the night has room for another slice beside those that are running. The ledger holds the
//! caps in any case: this keeps a slice from starting with a scrap, or taking another's review.

use anyhow::Result;
use jiff::Timestamp;

use super::lease;
use crate::config::Night;
use crate::night::context::Context;
use crate::quota::allowance::{Allowance, Ceiling};
use crate::quota::ledger;
use crate::stats::Spread;
use crate::system::clock;
use crate::system::git::Git;
use crate::task::{Task, queue, slices};
use crate::workspace::base;

/// What a slice is taken to use of each quota, in points. History gives the weekly one.
const WEEKLY_POINTS: f64 = 2.0;
const FIVE_HOUR_POINTS: f64 = 10.0;
const HISTORY_SECONDS: f64 = 14.0 * 86_400.0;

/// The tasks that other slots have.
pub fn running(night: Context) -> Result<Vec<Task>> {
    let found = lease::holders(night.paths).into_iter().map(|id| queue::find(night.db, &id));
    found.filter_map(Result::transpose).collect()
}

/// `task` has the agent that it would run with.
pub fn is_there_for(night: Context, task: &Task, running: &[Task]) -> Result<bool> {
    let Context { db, config, .. } = night;
    let agent = task.agent(config);
    // What the running slices may still use beyond what they have reserved.
    let mut claimed_usd = 0.0;
    let mut on_its_quota = 0;
    let mut new_prs = 0;
    // One that only finishes, or proves again, has no more to pay.
    let working: Vec<&Task> = running.iter().filter(|it| !it.status().is_finished()).collect();
    for other in &working {
        let open = slices::open_of(db, &other.id)?;
        let has_reserved = open.map(|slice| ledger::has_entry(db, &other.id, slice.number));
        let is_capped = config.agent(other.agent(config)).is_some_and(|it| it.is_capped());
        claimed_usd += match has_reserved.transpose()? {
            _ if !is_capped => 0.0,
            Some(true) => review_usd(&config.night),
            _ => whole_usd(&config.night),
        };
        on_its_quota += usize::from(other.agent(config) == agent);
        let lands = config.night.push && other.pr().is_none() && !other.owes_landing();
        new_prs +=
            u32::from(lands && base::remote(&Git::at(&other.repo)).is_ok_and(|it| it.is_some()));
    }
    if working.is_empty() {
        return Ok(true);
    }
    let recent = slices::since(db, clock::after(clock::now(), -HISTORY_SECONDS))?;
    let its = recent.iter().map(|it| &it.1).filter(|slice| slice.agent.as_deref() == Some(agent));
    let usual = Spread::of(its.filter_map(|slice| slice.run.as_ref()?.weekly_percent));
    let is_capped = config.agent(agent).is_some_and(|it| it.is_capped());
    let allowance = night.allowance(task)?;
    let has_dollars = !is_capped || claimed_usd + whole_usd(&config.night) <= allowance.left_usd;
    let has_pr_room =
        task.work().is_some() || queue::count_open_prs(db)? + new_prs < config.night.max_open_prs;
    Ok(has_pr_room && has_dollars && on_its_quota < slots_in_quota(&allowance, usual, clock::now()))
}

/// What a slice and its review may cost.
pub fn whole_usd(night: &Night) -> f64 {
    (night.max_slice_usd + review_usd(night)).min(night.max_task_usd)
}

fn review_usd(night: &Night) -> f64 {
    if night.review == Some(false) { 0.0 } else { night.max_reading_usd }
}

/// How many slices that start at `time` the quota has room for, and at least one. Pure.
pub fn slots_in_quota(allowance: &Allowance, usual: Option<Spread>, time: Timestamp) -> usize {
    // Readings are whole points, so a short slice often shows none.
    let weekly = usual.map_or(WEEKLY_POINTS, |spread| spread.median.max(1.0));
    let room = |(ceiling, points): (Option<Ceiling>, f64)| {
        let ceiling = ceiling.filter(|it| it.resets_at > time)?;
        Some(((ceiling.ceiling_percent - ceiling.used_percent) / points) as usize)
    };
    let windows = [(allowance.weekly, weekly), (allowance.five_hour_limit, FIVE_HOUR_POINTS)];
    windows.into_iter().filter_map(room).min().unwrap_or(usize::MAX).max(1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::Config;
    use crate::quota::readings::{Quota, Reading};

    #[test]
    fn a_window_that_ends_in_the_night_limits_the_slots_too() {
        let now: Timestamp = "2026-07-20T22:00:00Z".parse().unwrap();
        let resets_at = clock::after(now, 7200.0);
        let config = Config { timezone: Some("UTC".into()), ..Config::default() };
        for (used_percent, time, slots) in [(95.0, now, 1), (65.0, now, 3), (95.0, resets_at, 4)] {
            let five_hour = Some(Reading { used_percent, resets_at, seen_at: now });
            let allowance = Allowance::of(Quota { five_hour, seven_day: None }, 0.0, &config, now);
            assert_eq!(slots_in_quota(&allowance, None, time).min(4), slots);
        }
    }
}
