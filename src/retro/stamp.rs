//! A date, a time or both, as time trackers and spreadsheets write them in one cell.

use std::sync::LazyLock;

use jiff::civil::{Date, Time};
use jiff::{SignedDuration, Timestamp, ToSpan};
use regex::Regex;

use crate::text::{plain, when};

static WEEKDAY: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(concat!(
        r"\(\D*\)|[月火水木金土日]曜日?|",
        r"\b(mon|tues?|wed(nes)?|thu(rs)?|fri|sat(ur)?|sun)(day)?\b,?"
    ))
    .unwrap()
});
static NUMERIC_DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(令和|r)?(\d{1,4})([-/.年]) ?(\d{1,2})[-/.月] ?(\d{1,4})日?").unwrap()
});
static NAMED_DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(\d{1,2})[ -])?([a-z]{3})[a-z]*\.?[ -](?:(\d{1,2}),? )?(\d{4})").unwrap()
});
static HOUR: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^(翌|午前|午後)? ?(\d{1,2})(\D.*)$").unwrap());

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DateOrder {
    Ymd,
    Dmy,
    Mdy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamp {
    Instant(Timestamp),
    /// The time is counted on the clock from midnight, so 25:30 is on the next day.
    Local(Option<Date>, Option<SignedDuration>),
}

/// `None` if it is no date or time when read in `order`. A year of four digits at the front is
/// always a year.
pub fn read(cell: &str, order: DateOrder) -> Option<Stamp> {
    let text = plain::fold(&WEEKDAY.replace_all(&plain::fold(cell), " "));
    let offset = text
        .replace(" +", "+")
        .replace(" -", "-")
        .replace(" utc", "z")
        .replace(" jst", "+09")
        .replace('/', "-");
    if let Ok(instant) = offset.to_uppercase().parse() {
        return Some(Stamp::Instant(instant));
    }
    // A spreadsheet's own count of days.
    if let Some(days) = text.parse::<f64>().ok().filter(|days| (30_000.0..80_000.0).contains(days))
    {
        let time = text
            .contains('.')
            .then(|| SignedDuration::from_secs((days.fract() * 86_400.0).round() as i64));
        return Some(Stamp::Local(Some(Date::constant(1899, 12, 30) + (days as i64).days()), time));
    }
    let (date, rest) = match (NUMERIC_DATE.captures(&text), NAMED_DATE.captures(&text)) {
        (Some(parts), _) => (Some(numeric(&parts, order)?), &text[parts[0].len()..]),
        (_, Some(parts)) => {
            let spelled =
                format!("{} {} {}", parts.get(1).or(parts.get(3))?.as_str(), &parts[2], &parts[4]);
            (Some(Date::strptime("%d %b %Y", spelled).ok()?), &text[parts[0].len()..])
        }
        _ => (None, text.as_str()),
    };
    match rest.trim_start_matches([' ', ',', 't']).trim_start_matches("at ") {
        "" => Some(Stamp::Local(date, None)),
        time => Some(Stamp::Local(date, Some(since_midnight(time)?))),
    }
}

fn numeric(parts: &regex::Captures, order: DateOrder) -> Option<Date> {
    let [first, second, third] =
        [2, 4, 5].map(|place| parts[place].parse::<i16>().unwrap_or_default());
    let (year, month, day) = match order {
        _ if parts.get(1).is_some() => (2018 + first, second, third),
        _ if parts[2].len() == 4 || &parts[3] == "年" => (first, second, third),
        DateOrder::Ymd => (first, second, third),
        DateOrder::Dmy => (third, second, first),
        // Nobody writes the month first with dots.
        DateOrder::Mdy if &parts[3] == "." => return None,
        DateOrder::Mdy => (third, first, second),
    };
    let year = if year < 100 { year + 2000 } else { year };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?)
        .ok()
        .filter(|_| (1971..9000).contains(&year))
}

fn since_midnight(text: &str) -> Option<SignedDuration> {
    let parts = HOUR.captures(text)?;
    let hour: i64 = parts[2].parse().ok().filter(|hour| *hour < 48)?;
    let hour = match parts.get(1).map(|word| word.as_str()) {
        Some("翌") => hour + 24,
        Some("午後") => hour % 12 + 12,
        // To people it is noon, and to programs midnight.
        Some(_) if hour == 12 => return None,
        Some(_) => hour % 12,
        None => hour,
    };
    let rest = if parts[3].ends_with('秒') {
        parts[3].replace('分', ":").replace('秒', "")
    } else {
        parts[3].replace('半', "30")
    };
    let time = when::clock(&format!("{}{rest}", hour % 24))?;
    Some(time.duration_since(Time::midnight()) + SignedDuration::from_hours(hour / 24 * 24))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_time_agree() {
        let expected = Some(Stamp::Local(
            Some(Date::constant(2026, 3, 2)),
            Some(SignedDuration::from_mins(13 * 60 + 30)),
        ));
        for text in [
            "2026-03-02T13:30",
            "2026/3/2 13:30:00",
            "2026年3月2日(月) 13時30分",
            "２０２６年３月２日（月）１３：３０",
            "2026年3月2日 月曜日 午後1時30分00秒",
            "令和8年3月2日 午後 1:30",
            "R8.3.2 13:30",
            "03/02/2026 01:30:00 PM",
            "3/2/26 1:30pm",
            "Mon, 2 Mar 2026 13:30",
            "March 2, 2026 at 1:30 PM",
            "46083.5625",
        ] {
            assert_eq!(read(text, DateOrder::Mdy), expected, "{text}");
        }
        for text in [
            "2026-03-02T13:30:00+09:00",
            "2026/03/02 13:30:00 +0900",
            "2026-03-02 04:30 UTC",
            "20260302T043000Z",
        ] {
            assert_eq!(
                read(text, DateOrder::Mdy),
                Some(Stamp::Instant("2026-03-02T04:30:00Z".parse().unwrap())),
                "{text}"
            );
        }
    }

    #[test]
    fn late_hours_run_into_the_next_day_and_nonsense_is_refused() {
        for text in ["25:30", "翌1:30", "25時30分", "25時半"] {
            assert_eq!(
                read(text, DateOrder::Ymd),
                Some(Stamp::Local(None, Some(SignedDuration::from_mins(25 * 60 + 30))))
            );
        }
        for text in ["2026-02-30 10:00", "3月2日 9:00", "9", "9:75", "50:00", "soon", "午前12:00"]
        {
            assert_eq!(read(text, DateOrder::Ymd), None, "{text}");
        }
    }
}
