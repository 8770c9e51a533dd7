//! Whether the night has room for another slice beside those that are running. The ledger holds the
//! caps in any case: this keeps a slice from starting with a scrap, or taking another's review.

use anyhow::Result;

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

/// What the running slices may still use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Claimed {
    /// Beyond what they have reserved.
    pub usd: f64,
    /// Those of them that draw on the same quota as the next.
    pub on_its_quota: u32,
    pub weekly_points: f64,
}

/// The tasks that other slots have.
pub fn running(night: Context) -> Result<Vec<Task>> {
    let found = lease::holders(night.paths).into_iter().map(|id| queue::find(night.db, &id));
    found.filter_map(Result::transpose).collect()
}

/// `task` has the agent that it would run with.
pub fn is_there_for(night: Context, task: &Task, running: &[Task]) -> Result<bool> {
    let Context { db, config, .. } = night;
    let agent = task.agent(config);
    let mut claimed = Claimed::default();
    let mut new_prs = 0;
    // One that only finishes, or proves again, has no more to pay.
    let working: Vec<&Task> = running.iter().filter(|it| !it.status().is_finished()).collect();
    for other in &working {
        let open = slices::of(db, &other.id)?.pop().filter(|slice| slice.outcome.is_none());
        let has_reserved = open.map(|slice| ledger::has_entry(db, &other.id, slice.number));
        let is_capped = config.agent(other.agent(config)).is_some_and(|it| it.is_capped());
        claimed.usd += match has_reserved.transpose()? {
            _ if !is_capped => 0.0,
            Some(true) => config.night.max_reading_usd,
            _ => whole_usd(&config.night),
        };
        claimed.on_its_quota += u32::from(other.agent(config) == agent);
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
    // Readings are whole points, so a short slice often shows none.
    claimed.weekly_points = usual.map_or(WEEKLY_POINTS, |spread| spread.median.max(1.0));
    let is_capped = config.agent(agent).is_some_and(|it| it.is_capped());
    let usd = if is_capped { whole_usd(&config.night) } else { 0.0 };
    let has_pr_room =
        task.work().is_some() || queue::count_open_prs(db)? + new_prs < config.night.max_open_prs;
    Ok(has_pr_room && fits(&night.allowance(task)?, claimed, usd))
}

/// What a slice and its review may cost.
pub fn whole_usd(night: &Night) -> f64 {
    (night.max_slice_usd + night.max_reading_usd).min(night.max_task_usd)
}

/// Whether a slice that may cost `usd` fits whole. Pure.
pub fn fits(allowance: &Allowance, claimed: Claimed, usd: f64) -> bool {
    let has_room = |ceiling: Option<Ceiling>, points: f64| {
        let needed = f64::from(claimed.on_its_quota + 1) * points;
        claimed.on_its_quota == 0
            || ceiling.is_none_or(|it| it.used_percent + needed <= it.ceiling_percent)
    };
    (usd == 0.0 || claimed.usd + usd <= allowance.left_usd)
        && has_room(allowance.weekly, claimed.weekly_points)
        && has_room(allowance.five_hour, FIVE_HOUR_POINTS)
}
