//! How much the night may use, so that the days keep their quota.

use std::fmt;

use anyhow::Result;
use jiff::{Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

use super::ledger;
use super::readings::{self, Quota, Reading};
use crate::config::Config;
use crate::store::Db;
use crate::system::clock;
use crate::text::{plain, tr, when};

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Allowance {
    /// Spent or reserved since the last `day.start`.
    pub spent_usd: f64,
    pub left_usd: f64,
    /// `None` without a reading, when only the dollar caps hold.
    pub weekly: Option<Ceiling>,
    /// Only if that window will still be open when the next working day starts.
    pub five_hour: Option<Ceiling>,
    /// The same, or else the whole window.
    #[serde(skip)]
    pub five_hour_limit: Option<Ceiling>,
    /// Less than this is not worth starting an agent for.
    #[serde(skip)]
    smallest_usd: f64,
    /// When the dollar cap starts afresh.
    pub renews_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ceiling {
    pub used_percent: f64,
    pub ceiling_percent: f64,
    pub resets_at: Timestamp,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Exhausted {
    Dollars { spent_usd: f64, until: Timestamp },
    Weekly(Ceiling),
    FiveHour(Ceiling),
}

impl Allowance {
    pub fn read(db: &Db, config: &Config, agent: &str, now: Timestamp) -> Result<Self> {
        let spent_usd = ledger::tonight(db, config, now)?;
        Ok(Self::of(readings::current(db, agent, now)?, spent_usd, config, now))
    }

    /// Pure.
    pub fn of(quota: Quota, spent_usd: f64, config: &Config, now: Timestamp) -> Self {
        let night = &config.night;
        let ceiling = |reading: Reading, ceiling_percent| Ceiling {
            used_percent: reading.used_percent,
            ceiling_percent,
            resets_at: reading.resets_at,
        };
        let weekly = quota.seven_day.map(|reading| {
            let days = working_days(config, now)
                .take_while(|(start, _)| *start < reading.resets_at)
                .count();
            ceiling(reading, (100.0 - night.reserve_percent_per_workday * days as f64).max(0.0))
        });
        let next_start =
            working_days(config, now).map(|(start, _)| start).find(|start| *start > now);
        let into_the_day = quota
            .five_hour
            .filter(|reading| next_start.is_some_and(|start| reading.resets_at > start));
        let five_hour = into_the_day.map(|reading| ceiling(reading, night.morning_window_percent));
        Self {
            spent_usd,
            left_usd: (night.max_night_usd - spent_usd).max(0.0),
            weekly,
            five_hour,
            five_hour_limit: five_hour.or(quota.five_hour.map(|reading| ceiling(reading, 100.0))),
            renews_at: when::next_at(config.day.start.0, now, &config.zone()),
            smallest_usd: night.max_slice_usd.min(night.max_night_usd) / 100.0,
        }
    }

    pub fn dollars_exhausted(&self) -> Option<Exhausted> {
        (self.left_usd <= self.smallest_usd)
            .then_some(Exhausted::Dollars { spent_usd: self.spent_usd, until: self.renews_at })
    }

    pub fn quota_exhausted(&self) -> Option<Exhausted> {
        let reached = |ceiling: &Ceiling| ceiling.used_percent >= ceiling.ceiling_percent;
        self.weekly
            .filter(reached)
            .map(Exhausted::Weekly)
            .or(self.five_hour.filter(reached).map(Exhausted::FiveHour))
    }
}

impl Exhausted {
    pub fn until(self) -> Timestamp {
        match self {
            Self::Dollars { until, .. } => until,
            Self::Weekly(ceiling) | Self::FiveHour(ceiling) => ceiling.resets_at,
        }
    }
}

/// The start and end of each working day that has not ended, for two weeks.
fn working_days(config: &Config, now: Timestamp) -> impl Iterator<Item = (Timestamp, Timestamp)> {
    let zone = config.zone();
    let days = zone
        .to_datetime(clock::after(now, -86400.0))
        .date()
        .series(1.day())
        .take(15)
        .filter(|day| config.day.is_working(*day));
    let hours = move |day| {
        let start = when::at(day, config.day.start.0, &zone)?;
        Some((start, when::next_at(config.day.end.0, start, &zone)))
    };
    days.filter_map(hours).filter(move |(_, end)| *end > now)
}

impl fmt::Display for Allowance {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let dollars = tr!(
            "{} left of the night's cap",
            "夜間の上限まで残り {}",
            plain::dollars(self.left_usd)
        );
        let weekly = match self.weekly {
            _ if let Some(exhausted) = self.quota_exhausted() => {
                tr!("no quota for now: {exhausted}", "いま使える枠はありません: {exhausted}")
            }
            Some(Ceiling { used_percent, ceiling_percent, .. }) => {
                tr!(
                    "the weekly quota may go from {used_percent}% up to {ceiling_percent}%",
                    "週の使用量は {used_percent}% から {ceiling_percent}% まで使えます"
                )
            }
            None => tr!(
                "no weekly reading, so only the dollar caps hold",
                "週の使用量の記録がないため、金額の上限だけが働きます"
            ),
        };
        out.write_str(&tr!("{dollars}; {weekly}", "{dollars}。{weekly}"))
    }
}

impl fmt::Display for Exhausted {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match *self {
            Self::Dollars { spent_usd: spent, .. } => tr!(
                "{} is spent or reserved, which reaches night.max_night_usd",
                "使用・予約済みの {} が night.max_night_usd に達しています",
                plain::dollars(spent)
            ),
            Self::Weekly(Ceiling { used_percent: 100.0.., .. }) => {
                tr!("the weekly quota is used up", "週の枠を使い切っています")
            }
            Self::Weekly(Ceiling { used_percent, ceiling_percent, .. }) => tr!(
                "the weekly quota is at {used_percent}%, and all above {ceiling_percent}% is the \
                 reserve for the working days before its reset",
                "週の使用量が {used_percent}% です。{ceiling_percent}% を超える分は、\
                 リセットまでの勤務日のために残します"
            ),
            Self::FiveHour(Ceiling { used_percent, .. }) => tr!(
                "the five-hour window is at {used_percent}% and will still be open when your day \
                 starts",
                "5時間枠が {used_percent}% で、始業時にもまだ続いています"
            ),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn allowance(now: &str, five_hour: &str, seven_day: &str, days_off: &[&str]) -> Allowance {
        let instant = |local: &str| {
            local
                .parse::<jiff::civil::DateTime>()
                .unwrap()
                .in_tz("America/New_York")
                .unwrap()
                .timestamp()
        };
        let mut config = Config { timezone: Some("America/New_York".into()), ..Config::default() };
        config.day.days_off = days_off.iter().map(|day| day.parse().unwrap()).collect();
        let reading = |reset| {
            Some(Reading { used_percent: 70.0, resets_at: instant(reset), seen_at: instant(now) })
        };
        Allowance::of(
            Quota { five_hour: reading(five_hour), seven_day: reading(seven_day) },
            0.0,
            &config,
            instant(now),
        )
    }

    #[test]
    fn each_working_day_before_the_reset_keeps_its_reserve() {
        // 2026-07-20 is a Monday.
        let ceiling = |now, reset, days_off| {
            allowance(now, now, reset, days_off).weekly.unwrap().ceiling_percent
        };
        assert_eq!(ceiling("2026-07-20T23:00", "2026-07-23T12:00", &[]), 64.0);
        assert_eq!(ceiling("2026-07-21T03:00", "2026-07-23T12:00", &[]), 64.0);
        assert_eq!(ceiling("2026-07-20T23:00", "2026-07-23T08:00", &["2026-07-21"]), 88.0);
        assert_eq!(ceiling("2026-07-20T12:00", "2026-07-21T08:00", &[]), 88.0);
        assert_eq!(ceiling("2026-07-24T23:00", "2026-07-27T08:00", &[]), 100.0);
        // The night in which the clocks go forward, and the one in which they go back.
        assert_eq!(ceiling("2026-03-07T23:00", "2026-03-09T09:30", &[]), 88.0);
        assert_eq!(ceiling("2026-10-31T23:00", "2026-11-02T08:30", &[]), 100.0);
    }

    #[test]
    fn a_five_hour_window_is_spared_only_if_it_reaches_into_a_working_day() {
        let spared = |now, reset| allowance(now, reset, now, &[]).five_hour.is_some();
        assert!(spared("2026-07-21T05:00", "2026-07-21T09:30"));
        assert!(!spared("2026-07-21T05:00", "2026-07-21T09:00"));
        assert!(!spared("2026-07-25T05:00", "2026-07-25T09:30"));
        assert!(!spared("2026-07-21T10:00", "2026-07-21T14:00"));
    }
}
