//! Whether what remains of today's list still fits the day.

use anyhow::Result;
use jiff::Timestamp;

use super::items;
use super::today::{Item, Today};
use crate::activity;
use crate::config::Config;
use crate::stats::Spread;
use crate::store::Db;
use crate::system::clock;
use crate::task::queue;
use crate::text::when;

const RATIO_ITEMS: u32 = 30;
/// An item with less was done elsewhere, and says nothing about the estimate.
const MIN_TRACKED_MINUTES: f64 = 2.0;
/// An open item that has used up its time still needs this much.
const OVERRUN_MINUTES: f64 = 15.0;

pub struct Pace<'a> {
    pub available_minutes: f64,
    /// Actual over estimated time, of the last ticked items.
    pub ratio: Option<Spread>,
    pub entries: Vec<Entry<'a>>,
}

pub struct Entry<'a> {
    pub item: &'a Item,
    pub spent_minutes: f64,
    /// `None` without an estimate.
    pub remaining_minutes: Option<f64>,
    pub fits: bool,
}

impl<'a> Pace<'a> {
    pub fn of(db: &Db, config: &Config, today: &'a Today, now: Timestamp) -> Result<Self> {
        let zone = config.zone();
        let [start, end] = [config.day.start, config.day.end].map(|clock| clock.0);
        let start = when::at(today.date, start, &zone).unwrap_or(now);
        let available_minutes =
            (clock::seconds_between(now.max(start), when::next_at(end, start, &zone)) / 60.0)
                .max(0.0);
        let ratio = ratio(db)?;
        let queued: Vec<String> =
            queue::active(db)?.into_iter().filter_map(|task| task.spec.item).collect();

        // Each minute counts once: where the steps of an item have estimates, the item's own does
        // not.
        let has_estimated_step = |item: &Item| {
            today
                .offered
                .iter()
                .any(|step| step.estimate_minutes.is_some() && step.parent_ids.contains(&item.id))
        };
        let is_covered = |item: &Item| {
            item.estimate_minutes.is_none()
                && today.offered.iter().any(|whole| {
                    whole.estimate_minutes.is_some() && item.parent_ids.contains(&whole.id)
                })
        };
        let mut left = available_minutes;
        let mut entries = vec![];
        for item in today.offered.iter().filter(|item| {
            !queued.contains(&item.id) && !has_estimated_step(item) && !is_covered(item)
        }) {
            let spent_minutes = activity::minutes_on(db, &item.id)?;
            let expected = item
                .estimate_minutes
                .map(|estimate| estimate * ratio.map_or(1.0, |ratio| ratio.median));
            let remaining_minutes = expected
                .map(|expected| (expected - spent_minutes).max(expected.min(OVERRUN_MINUTES)));
            // The list's order is the person's priority.
            let fits = remaining_minutes.is_none_or(|minutes| minutes <= left + 0.5);
            left -= remaining_minutes.filter(|_| fits).unwrap_or(0.0);
            entries.push(Entry { item, spent_minutes, remaining_minutes, fits });
        }
        Ok(Self { available_minutes, ratio, entries })
    }

    /// `None` if no open item has an estimate.
    pub fn remaining_minutes(&self) -> Option<f64> {
        self.entries
            .iter()
            .filter_map(|entry| entry.remaining_minutes)
            .reduce(|sum, minutes| sum + minutes)
    }

    pub fn overflow(&self) -> impl Iterator<Item = &Item> {
        self.entries.iter().filter(|entry| !entry.fits).map(|entry| entry.item)
    }
}

fn ratio(db: &Db) -> Result<Option<Spread>> {
    let mut ratios = vec![];
    for item in items::recently_done(db, RATIO_ITEMS)? {
        let actual = activity::minutes_on(db, &item.id)?;
        ratios.extend(
            item.estimate_minutes
                .filter(|_| actual >= MIN_TRACKED_MINUTES)
                .map(|estimate| actual / estimate),
        );
    }
    Ok(Spread::of(ratios))
}
