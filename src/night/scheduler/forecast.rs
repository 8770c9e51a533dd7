//! Which of the queued tasks fit into tonight, going by what earlier tasks took.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::config::{Config, Window};
use crate::night::slots::room;
use crate::quota::allowance::{Allowance, Exhausted};
use crate::stats::Spread;
use crate::store::Db;
use crate::system::clock;
use crate::task::slices::{self, Slice};
use crate::task::{Outcome, Task, queue};
use crate::text::{tr, when};

const HISTORY_SECONDS: f64 = 60.0 * 86400.0;

/// What a whole task has taken. Each figure is `None` if no earlier task has it.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Typical {
    pub minutes: Option<Spread>,
    pub usd: Option<Spread>,
    pub weekly_percent: Option<Spread>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Fit {
    /// There is no history to go by.
    Unknown,
    /// With its end, and its slot from 1.
    Fits(Timestamp, usize),
    DoesNot(String),
}

impl Typical {
    pub fn read(db: &Db, now: Timestamp) -> Result<Self> {
        let mut by_task: BTreeMap<String, Vec<Slice>> = BTreeMap::new();
        for (task, slice) in slices::since(db, clock::after(now, -HISTORY_SECONDS))? {
            if slice.agent.is_some() && slice.outcome.is_some_and(Outcome::counts) {
                by_task.entry(task).or_default().push(slice);
            }
        }
        // A task that is half done would make tasks look shorter than they are.
        by_task.retain(|id, _| queue::get(db, id).is_ok_and(|task| task.status().is_finished()));
        let spread = |of: fn(&Slice) -> Option<f64>| {
            Spread::of(
                by_task.values().filter_map(|slices| slices.iter().map(of).sum::<Option<f64>>()),
            )
        };
        Ok(Self {
            minutes: spread(|slice| {
                Some(clock::seconds_between(slice.started_at, slice.ended_at?) / 60.0)
            }),
            usd: spread(|slice| Some(slice.cost()?.usd)),
            weekly_percent: spread(|slice| slice.run.as_ref()?.weekly_percent),
        })
    }
}

/// Plays the night through with the median task. `tasks` are in the order in which they will run.
/// `parked_until` says when the holds on one end. Pure.
pub fn fits(
    tasks: &[Task],
    parked_until: impl Fn(&Task) -> Option<Timestamp>,
    typical: Typical,
    allowance: &Allowance,
    open_prs: u32,
    config: &Config,
    now: Timestamp,
) -> Vec<Fit> {
    let zone = config.zone();
    let night = &config.night;
    let median = |spread: Option<Spread>| spread.map_or(0.0, |spread| spread.median);
    let opens = night.window.open_from(now, &zone);
    let closes = match night.window {
        Window::Daily { closes, .. } => when::next_at(closes.0, opens, &zone),
        Window::Always => when::next_at(config.day.start.0, opens, &zone),
    };
    let morning = when::next_at(config.day.start.0, closes, &zone);
    let no_quota_until = allowance.quota_exhausted().map(Exhausted::until);
    let due = |task: &Task| {
        task.spec.schedule.due_from(
            parked_until(task).max(no_quota_until).unwrap_or(now),
            night.window,
            &zone,
        )
    };
    // The dollar cap starts afresh with each day.
    let mut usd =
        if allowance.renews_at <= opens { night.max_night_usd } else { allowance.left_usd };
    let mut percent = allowance
        .weekly
        .map_or(f64::INFINITY, |weekly| weekly.ceiling_percent - weekly.used_percent);
    let mut free_at = vec![now; night.max_parallel as usize];
    let mut prs = open_prs;
    let mut fits = vec![Fit::Unknown; tasks.len()];

    let places: BTreeMap<String, usize> =
        tasks.iter().map(|task| task.id.to_ascii_lowercase()).zip(0..).collect();
    let earlier =
        |index: usize| places.get(&tasks[index].spec.after.as_ref()?.to_ascii_lowercase()).copied();
    let mut coming = BTreeSet::new();
    let mut ready = BTreeSet::new();
    let mut followers = vec![vec![]; tasks.len()];
    for (index, task) in tasks.iter().enumerate() {
        match earlier(index) {
            Some(earlier) => followers[earlier].push((due(task), index)),
            None => drop(coming.insert((due(task), index))),
        }
    }
    loop {
        // As the allowance runs low, fewer run at once.
        let time = free_at[0].max(opens);
        let in_quota = room::slots_in_quota(allowance, typical.weekly_percent, time);
        let slots = ((usd / room::whole_usd(night)) as usize).min(in_quota).clamp(1, free_at.len());
        let slot = (0..slots).min_by_key(|slot| free_at[*slot]).unwrap_or_default();
        let clock_at = free_at[slot];
        ready
            .extend(coming.extract_if(..=(clock_at, usize::MAX), |_| true).map(|(_, index)| index));
        let Some(index) = ready.pop_first().or_else(|| Some(coming.pop_first()?.1)) else { break };
        let task = &tasks[index];
        let is_new = tasks[index].work().is_none();
        let after = earlier(index).and_then(|it| match fits[it] {
            Fit::Fits(end, _) => Some(end),
            _ => None,
        });
        let start = due(task).max(clock_at).max(after.unwrap_or(now));
        let end = clock::after(start, median(typical.minutes) * 60.0);
        // With several slots, others go ahead while this one runs.
        let ends = if slots > 1 { end } else { start };
        coming.extend(followers[index].iter().map(|(due, index)| (ends.max(*due), *index)));
        let last_start = if task.spec.schedule.startable_at.is_some() { morning } else { closes };
        if allowance.weekly.is_some_and(|weekly| weekly.resets_at <= start) {
            percent = f64::INFINITY;
        }
        let obstacle = match () {
            () if task.awaits_approval(config) => crate::task::Wait::Unapproved.describe(&zone),
            () if earlier(index).is_some_and(|other| matches!(fits[other], Fit::DoesNot(_))) => {
                tr!("the task before it does not", "先行タスクが収まりません")
            }
            () if start >= last_start || task.spec.schedule.is_over(start) => {
                match (parked_until(task), no_quota_until) {
                    (_, Some(until)) => tr!(
                        "there is no quota for it until {}",
                        "{} まで枠がありません",
                        when::show(until, &zone)
                    ),
                    (Some(until), _) => {
                        tr!("it is parked until {}", "{} まで保留中です", when::show(until, &zone))
                    }
                    _ => tr!("it would not start tonight", "今夜は開始できません"),
                }
            }
            () if task.spec.schedule.is_over(end) => {
                tr!("it would pass its deadline", "期限を過ぎます")
            }
            () if usd <= 0.0 || usd < median(typical.usd) => {
                tr!("night.max_night_usd would be reached", "night.max_night_usd に達します")
            }
            () if percent <= 0.0 || percent < median(typical.weekly_percent) => {
                tr!("the weekly reserve would be reached", "週の予備分に達します")
            }
            () if is_new && prs >= night.max_open_prs => {
                tr!("night.max_open_prs would be reached", "night.max_open_prs に達します")
            }
            () => {
                free_at[slot] = end;
                usd -= median(typical.usd);
                percent -= median(typical.weekly_percent);
                prs += u32::from(task.pr().is_none() && night.push);
                fits[index] =
                    if typical.minutes.is_some() { Fit::Fits(end, slot + 1) } else { Fit::Unknown };
                continue;
            }
        };
        fits[index] = Fit::DoesNot(obstacle);
    }
    fits
}
