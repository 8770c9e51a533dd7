//! When a task may run.

use std::cmp::Reverse;

use jiff::Timestamp;
use jiff::civil::Time;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::config::Window;
use crate::system::clock;
use crate::text::when::{self, Typed};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Schedule {
    /// An IANA name; `None` only where the system's zone has none.
    pub timezone: Option<String>,
    pub startable_at: Option<Timestamp>,
    pub deadline: Option<Timestamp>,
}

impl Schedule {
    pub fn zone(&self) -> TimeZone {
        self.timezone
            .as_deref()
            .and_then(|name| TimeZone::get(name).ok())
            .unwrap_or_else(TimeZone::system)
    }

    /// The first instant from `now` on at which the task is due. Its own start overrides the
    /// window.
    pub fn due_from(&self, now: Timestamp, window: Window, window_zone: &TimeZone) -> Timestamp {
        match self.startable_at {
            Some(start) => start.max(now),
            None => window.open_from(now, window_zone),
        }
    }

    pub fn is_over(&self, now: Timestamp) -> bool {
        self.deadline.is_some_and(|deadline| now > deadline)
    }
}

/// Sorts by priority and then the earliest deadline. A stable sort leaves the oldest first.
pub fn urgency(task: &Task) -> impl Ord + use<> {
    (Reverse(task.spec.priority), task.spec.schedule.deadline.unwrap_or(Timestamp::MAX))
}

/// A start time. A bare time of day is the next such time, the current minute included.
pub fn resolve_start(typed: Typed, now: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    resolve(typed, clock::after(now, -59.999), zone)
}

/// A deadline. A bare time of day is the next such time after `start`; a bare date is its end.
pub fn resolve_deadline(typed: Typed, start: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    match typed {
        Typed::Day(day) => when::at(day.tomorrow().ok()?, Time::midnight(), zone),
        _ => resolve(typed, clock::after(start, 1.0), zone),
    }
}

fn resolve(typed: Typed, from: Timestamp, zone: &TimeZone) -> Option<Timestamp> {
    match typed {
        Typed::Instant(instant) => Some(instant),
        Typed::Local(local) => zone.to_timestamp(local).ok(),
        Typed::Day(day) => when::at(day, Time::midnight(), zone),
        Typed::Clock(time) => Some(when::next_at(time, from, zone)),
    }
}

/// `instant` as local time that reads back the same: with its offset only in a repeated hour.
pub fn write_local(instant: Timestamp, zone: &TimeZone) -> String {
    let local = instant.to_zoned_datetime(zone.clone());
    let time = if local.second() == 0 { "%Y-%m-%dT%H:%M" } else { "%Y-%m-%dT%H:%M:%S" };
    let offset =
        if zone.to_ambiguous_timestamp(local.datetime()).is_ambiguous() { "%:z" } else { "" };
    local.strftime(&format!("{time}{offset}")).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bare_times_are_the_next_such_times() {
        let zone = TimeZone::get("Asia/Tokyo").unwrap();
        let span = |now: &str| {
            let start =
                resolve_start(when::parse("19:00").unwrap(), now.parse().unwrap(), &zone).unwrap();
            let end = resolve_deadline(when::parse("08:00").unwrap(), start, &zone).unwrap();
            format!("{} {}", write_local(start, &zone), write_local(end, &zone))
        };
        assert_eq!(span("2026-07-19T07:00:00+09:00"), "2026-07-19T19:00 2026-07-20T08:00");
        assert_eq!(span("2026-07-19T19:00:30+09:00"), "2026-07-19T19:00 2026-07-20T08:00");
        assert_eq!(span("2026-07-19T19:01:00+09:00"), "2026-07-20T19:00 2026-07-21T08:00");
    }

    #[test]
    fn a_repeated_hour_survives_export_and_import() {
        let zone = TimeZone::get("America/New_York").unwrap();
        let second_time: Timestamp = "2026-11-01T01:30:00-05:00".parse().unwrap();
        let typed = when::parse(&write_local(second_time, &zone)).unwrap();
        assert_eq!(resolve_start(typed, Timestamp::UNIX_EPOCH, &zone), Some(second_time));
    }
}
