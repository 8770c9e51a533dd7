//! When a recurring task comes round. Pure.

use std::fmt;
use std::sync::LazyLock;

use jiff::civil::{Date, Time, Weekday};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use regex::Regex;
use serde::{Deserialize, Serialize};

use crate::text::{plain, when};

const MAX_INTERVAL: u16 = 366;
const DAYS: [(&str, &str); 7] = [
    ("monday", "月"),
    ("tuesday", "火"),
    ("wednesday", "水"),
    ("thursday", "木"),
    ("friday", "金"),
    ("saturday", "土"),
    ("sunday", "日"),
];
/// Other ways to say it, in the order in which they are replaced.
const SPELLINGS: [(&str, &str); 22] = [
    ("weekdays", "mon-fri"),
    ("weekday", "mon-fri"),
    ("weekends", "sat-sun"),
    ("weekend", "sat-sun"),
    ("daily", "day"),
    ("nightly", "day"),
    ("night", "day"),
    ("weekly", "week"),
    ("other", "2"),
    ("平日", " mon-fri "),
    ("週末", " sat-sun "),
    ("毎日", " day "),
    ("毎晩", " day "),
    ("毎週", " week "),
    ("隔週", " 2 week "),
    ("隔日", " 2 day "),
    ("日ごと", " day "),
    ("日毎", " day "),
    ("週間ごと", " week "),
    ("週ごと", " week "),
    ("曜日", " "),
    ("曜", " "),
];

static CLOCK: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"\d+(:\d+)? ?[ap]m\b|\d+:[\d:]+|\d+時(\d+分)?").expect("tested"));
static WORD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+|[a-z]+|\S").expect("tested"));

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Every {
    /// In days, or with `weekdays` in weeks.
    interval: u16,
    /// From Monday, which is 0.
    weekdays: Vec<i8>,
    time: Time,
}

impl Every {
    /// Reads `mon 22:00`, `mon,thu`, `day 7pm`, `3 days`, `2 weeks fri 23:00` or `毎週月曜22時`.
    /// With no time it is `usual`, and weeks with no day are `today`'s.
    pub fn parse(text: &str, usual: Time, today: Weekday) -> Option<Self> {
        let text = plain::fold(text);
        let time = CLOCK.find(&text).map_or(Some(usual), |found| when::clock(found.as_str()))?;
        let rest = CLOCK.replace(&text, " ").into_owned();
        let rest = SPELLINGS.iter().fold(rest, |rest, (from, to)| rest.replace(from, to));
        let mut words = WORD.find_iter(&rest).map(|word| word.as_str()).peekable();
        let mut period = None;
        let mut weekdays: Vec<i8> = vec![];
        while let Some(word) = words.next() {
            match word {
                "every" | "at" | "on" | "and" | "," | "、" | "・" | "の" | "と" | "に" => {}
                "-" | "~" | "〜" | "to" => {
                    let first = *weekdays.last()?;
                    let length = (weekday(words.next()?)? - first).rem_euclid(7);
                    weekdays.extend((1..=length).map(|step| (first + step) % 7));
                }
                _ if let Some(day) = weekday(word) => weekdays.push(day),
                _ if period.is_some() => return None,
                _ => {
                    let count = word.parse::<u16>().ok();
                    let unit = if count.is_some() { words.next()? } else { word };
                    period = Some((count.unwrap_or(1), is_in_weeks(unit)?));
                }
            }
        }
        let (interval, is_weekly) = period.or((!weekdays.is_empty()).then_some((1, true)))?;
        if is_weekly && weekdays.is_empty() {
            weekdays.push(today.to_monday_zero_offset());
        }
        weekdays.sort();
        weekdays.dedup();
        let is_sound = (1..=MAX_INTERVAL).contains(&interval) && is_weekly != weekdays.is_empty();
        is_sound.then_some(Self { interval, weekdays, time })
    }

    /// Its first time from `from` on. An interval counts from the day `first`, or else from there.
    pub fn next(&self, from: Timestamp, first: Option<Date>, zone: &TimeZone) -> Timestamp {
        let offset = |day: Date| day.weekday().to_monday_zero_offset();
        let is_its_day = |day: &Date| {
            let days = first.map_or(0, |first| (*day - first).get_days());
            let periods = match first.filter(|_| !self.weekdays.is_empty()) {
                Some(first) => (days + i32::from(offset(first))).div_euclid(7),
                None => days,
            };
            periods % i32::from(self.interval) == 0
                && (self.weekdays.is_empty() || self.weekdays.contains(&offset(*day)))
        };
        let days = zone.to_datetime(from).date().series(1.day()).filter(is_its_day);
        let mut times = days.filter_map(|day| when::at(day, self.time, zone));
        times.find(|time| *time >= from).unwrap_or(Timestamp::MAX)
    }
}

/// In a form that [`Every::parse`] reads back.
impl fmt::Display for Every {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let names: Vec<&str> =
            self.weekdays.iter().map(|day| &DAYS[*day as usize].0[..3]).collect();
        let days = match (self.interval, names.join(",")) {
            (1, names) if names.is_empty() => "day".into(),
            (count, names) if names.is_empty() => format!("{count} days"),
            (1, names) => names,
            (count, names) => format!("{count} weeks {names}"),
        };
        write!(out, "{days} {}", self.time.strftime("%H:%M"))
    }
}

fn weekday(word: &str) -> Option<i8> {
    let stem = word.strip_suffix('s').unwrap_or(word);
    let is_meant = |(en, ja): &(&str, &str)| stem.len() >= 3 && en.starts_with(stem) || word == *ja;
    DAYS.iter().position(is_meant)?.try_into().ok()
}

fn is_in_weeks(unit: &str) -> Option<bool> {
    match unit {
        "d" | "day" | "days" => Some(false),
        "w" | "week" | "weeks" => Some(true),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::{date, time};

    use super::*;

    fn parse(text: &str) -> Option<Every> {
        Every::parse(text, time(23, 0, 0, 0), Weekday::Wednesday)
    }

    #[test]
    fn it_is_read_as_people_type_it() {
        for (expected, spellings) in [
            (
                "mon 22:00",
                &["Mondays at 10pm", "毎週月曜日２２時", "22:00 mon", "week on monday 22:00"][..],
            ),
            ("tue,thu 23:00", &["thurs, tues", "火・木", "Tue and Thu"]),
            ("mon,tue,wed,thu,fri 01:30", &["weekdays 1:30", "平日1時30分", "mon-fri 1:30 am"]),
            ("mon,sat,sun 23:00", &["sat-mon"]),
            ("day 23:00", &["daily", "every night", "毎晩", "1d"]),
            ("3 days 22:00", &["3d 22:00", "3日ごと22時"]),
            ("2 weeks wed 23:00", &["2w", "every other week", "隔週水曜"]),
        ] {
            for text in spellings.iter().chain([&expected]) {
                assert_eq!(
                    parse(text).map(|it| it.to_string()).as_deref(),
                    Some(expected),
                    "{text}"
                );
            }
        }
        for text in
            ["", "22:00", "mon 25:00", "mon 22", "0 days", "2 days mon", "hour", "month", "t"]
        {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn it_keeps_its_local_time_and_its_rhythm() {
        let zone = TimeZone::get("America/New_York").unwrap();
        let next = |text: &str, from: &str| {
            let next =
                parse(text).unwrap().next(from.parse().unwrap(), Some(date(2026, 2, 26)), &zone);
            when::show(next, &zone)
        };
        assert_eq!(next("sun 2:30", "2026-03-02T00:00Z"), "2026-03-08 03:30 EDT");
        assert_eq!(next("2 weeks mon,thu", "2026-02-28T00:00Z"), "2026-03-09 23:00 EDT");
        assert_eq!(next("10 days 22:00", "2026-03-10T00:00Z"), "2026-03-18 22:00 EDT");
    }
}
