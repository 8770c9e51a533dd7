//! The two periods, and the working day to which an instant belongs.

use std::str::FromStr;

use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;

use crate::config::Config;
use crate::text::{plain, when};

const NIGHT_BEGINS: Time = Time::constant(22, 0, 0, 0);

/// Both ends count.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

impl Period {
    pub fn two_weeks_to(last: Date) -> Self {
        Self { first: last.saturating_sub(13.days()), last }
    }

    pub fn has(&self, day: Date) -> bool {
        (self.first..=self.last).contains(&day)
    }
}

impl FromStr for Period {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = plain::fold(text).replace(['~', '〜'], "..");
        let date = |text| when::date(text).filter(|date| (1971..9000).contains(&date.year()));
        match text.split_once("..").and_then(|(first, last)| date(first).zip(date(last))) {
            Some((first, last)) if first <= last => Ok(Self { first, last }),
            Some(_) => Err("it ends before it begins"),
            None => Err("give two dates, the year first, such as 2026-06-01..2026-06-14"),
        }
    }
}

impl std::fmt::Display for Period {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}..{}", self.first, self.last)
    }
}

pub struct Calendar<'a> {
    config: &'a Config,
    zone: TimeZone,
}

impl<'a> Calendar<'a> {
    pub fn of(config: &'a Config) -> Self {
        Self { config, zone: config.zone() }
    }

    /// The small hours belong to the day before.
    pub fn day_of(&self, at: Timestamp) -> Date {
        let local = self.zone.to_datetime(at);
        local.date().saturating_sub(i64::from(local.time() < self.config.retro.day_ends.0).days())
    }

    /// The day of `at`, if that is a working day in `period`.
    pub fn workday(&self, at: Timestamp, period: Period) -> Option<Date> {
        Some(self.day_of(at)).filter(|day| period.has(*day) && self.config.day.is_working(*day))
    }

    pub fn end_of(&self, day: Date) -> Timestamp {
        when::at(day.saturating_add(1.day()), self.config.retro.day_ends.0, &self.zone)
            .unwrap_or(Timestamp::MAX)
    }

    pub fn bounds(&self, period: Period) -> (Timestamp, Timestamp) {
        (self.end_of(period.first.saturating_sub(1.day())), self.end_of(period.last))
    }

    pub fn is_night(&self, at: Timestamp) -> bool {
        !(self.config.retro.day_ends.0..NIGHT_BEGINS).contains(&self.zone.to_datetime(at).time())
    }
}
