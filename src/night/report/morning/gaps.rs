//! The times in which a task was due and nothing ticked.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

use super::Entry;
use crate::config::Config;
use crate::night::scheduler::heartbeat::{Beat, LONGEST_PAUSE_SECONDS};
use crate::system::clock;
use crate::task::Status;
use crate::text::tr;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Gap {
    pub from: Timestamp,
    pub to: Timestamp,
    /// No tick has come at all since the first task was queued.
    pub never_ticked: bool,
}

/// Pure. Queueing a task and the ends of a slice are signs of life too.
pub fn find(
    beats: &[Beat],
    entries: &[Entry],
    config: &Config,
    since: Timestamp,
    now: Timestamp,
) -> Vec<Gap> {
    let slices = entries
        .iter()
        .flat_map(|entry| &entry.slices)
        .flat_map(|slice| [Some(slice.started_at), slice.ended_at])
        .flatten();
    let queued = entries.iter().map(|entry| entry.task.created_at);
    let mut signs: Vec<Timestamp> = beats
        .iter()
        .map(|beat| beat.at)
        .chain(slices)
        .chain(queued.clone())
        .filter(|at| *at < now)
        .chain([now])
        .collect();
    signs.sort();
    let never_ticked = queued
        .min()
        .is_some_and(|first| beats.iter().all(|beat| beat.at.as_second() < first.as_second()));
    let gaps = signs.windows(2).map(|pair| Gap { from: pair[0], to: pair[1], never_ticked });
    let is_long = |gap: &Gap| {
        gap.to > since && clock::seconds_between(gap.from, gap.to) > LONGEST_PAUSE_SECONDS
    };
    gaps.filter(is_long)
        .filter(|gap| entries.iter().any(|entry| was_due_in(entry, gap, config)))
        .collect()
}

fn was_due_in(Entry { task, slices, .. }: &Entry, gap: &Gap, config: &Config) -> bool {
    let is_open = matches!(task.status(), Status::Pending | Status::Running | Status::Expired);
    let due = task.spec.schedule.due_from(gap.from, config.night.window, &config.zone());
    let was_open = task.created_at <= gap.from
        && (is_open || slices.iter().any(|slice| slice.ended_at.is_none_or(|end| end > gap.from)));
    was_open
        && !task.spec.schedule.is_over(due)
        && clock::seconds_between(due, gap.to) > LONGEST_PAUSE_SECONDS
}

impl Gap {
    pub fn describe(&self, zone: &TimeZone) -> String {
        let format = if clock::seconds_between(self.from, self.to) < 20.0 * 3600.0 {
            "%H:%M"
        } else {
            "%m/%d %H:%M"
        };
        let from = zone.to_datetime(self.from).strftime(format);
        let to = zone.to_datetime(self.to).strftime(format);
        if self.never_ticked {
            return tr!(
                "asleep {from}-{to}, or without a timer: no tick came at all; see `yonabe \
                 schedule status`",
                "{from}-{to} はスリープしていたか、タイマーがありません。tick \
                 が一度も来ていません。`yonabe schedule status` を確認してください"
            );
        }
        tr!(
            "asleep {from}-{to}: no tick came, and tasks fell due meanwhile; if it was awake, \
             see `yonabe schedule status`",
            "スリープ {from}-{to}: tick が来ず、その間に実行時刻を迎えたタスクがあります。\
             スリープしていなければ `yonabe schedule status` を確認してください"
        )
    }
}
