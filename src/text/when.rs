//! Times as people type and read them.

use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use super::plain::fold;
use super::tr;

/// A time as typed, before a zone gives it a meaning.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Typed {
    Instant(Timestamp),
    Local(DateTime),
    Day(Date),
    Clock(Time),
}

/// Reads `19:00`, `2026-07-19`, `2026-07-19 19:00` or RFC 3339. The year comes first in a date,
/// since `01/02/2026` has two meanings.
pub fn parse(text: &str) -> Option<Typed> {
    let text = fold(text);
    if let Ok(instant) = text.to_uppercase().parse() {
        return Some(Typed::Instant(instant));
    }
    if let Some(time) = clock(&text) {
        return Some(Typed::Clock(time));
    }
    let text = text.replace('日', " ");
    match text.trim().split_once(['t', ' ']) {
        Some((day, time)) => Some(Typed::Local(date(day)?.to_datetime(clock(time)?))),
        None => date(&text).map(Typed::Day),
    }
}

/// Reads `tomorrow 01:00`, `tonight`, `明日22時` or `今夜22時`, as said at `now`. With no time of
/// its own, tonight is at `usual`.
pub fn parse_relative(text: &str, now: DateTime, usual: Time) -> Option<Typed> {
    const DAYS: [(&str, i8); 7] = [
        ("today", 0),
        ("今日", 0),
        ("本日", 0),
        ("tomorrow", 1),
        ("明日", 1),
        ("あした", 1),
        ("明後日", 2),
    ];
    let text = fold(text);
    let after = |word: &str| {
        let rest = text.strip_prefix(word).or_else(|| text.strip_suffix(word))?.trim();
        Some(rest.trim_start_matches("at ").trim_start_matches('の'))
    };
    if let Some(rest) = ["tonight", "今夜", "今晩"].into_iter().find_map(after) {
        return tonight(rest, now, usual).map(Typed::Local);
    }
    if let Some(rest) = ["tomorrow night", "明日の夜", "明晩"].into_iter().find_map(after) {
        return tonight(rest, now.date().tomorrow().ok()?.at(12, 0, 0, 0), usual).map(Typed::Local);
    }
    let (rest, days) = DAYS.into_iter().find_map(|(word, days)| Some((after(word)?, days)))?;
    let day = now.date().checked_add(days.days()).ok()?;
    Some(match past_midnight(rest) {
        Some(time) => Typed::Local(day.tomorrow().ok()?.to_datetime(time)),
        None if rest.is_empty() => Typed::Day(day),
        None => Typed::Local(day.to_datetime(clock(rest)?)),
    })
}

/// In Japan, 25時 is one in the morning of the next day.
fn past_midnight(text: &str) -> Option<Time> {
    let (hour, rest) = text.split_once([':', '時'])?;
    let hour = hour.parse::<u8>().ok().filter(|hour| (24..30).contains(hour))?;
    clock(&format!("{}:{rest}", hour - 24))
}

/// Until six in the morning, it is the night that has begun.
fn tonight(time: &str, now: DateTime, usual: Time) -> Option<DateTime> {
    let evening = now.checked_sub(6.hours()).ok()?.date();
    if time.is_empty() {
        let day = if usual.hour() < 12 { evening.tomorrow().ok()? } else { evening };
        return Some(day.to_datetime(usual).max(now));
    }
    let is_morning = time.ends_with("am") || time.starts_with("午前");
    let time = past_midnight(time).or_else(|| clock(time))?;
    let later = match time.hour() {
        0..6 => 24,
        6..=12 if is_morning => 24,
        // That hour of the evening is long past, so it is the morning's.
        6..=9 if now > evening.at(time.hour() + 14, 0, 0, 0) => 24,
        6..=12 => 12,
        _ => 0,
    };
    evening.to_datetime(time).checked_add(later.hours()).ok()
}

/// A year-first date, with `-`, `/`, `.` or 年月日 between its parts.
pub fn date(text: &str) -> Option<Date> {
    let text = fold(text).replace(['/', '.', '年', '月'], "-");
    let date = Date::strptime("%Y-%m-%d", text.trim_end_matches('日')).ok()?;
    (date.year() >= 1000).then_some(date)
}

/// A time of day, such as `7:30`, `19:00:15`, `7pm` or `19時`.
pub fn clock(text: &str) -> Option<Time> {
    let mut text = fold(text).replace([' ', '分'], "").replace('半', "30").replace('時', ":");
    for (japanese, english) in [("午前", "am"), ("午後", "pm")] {
        if let Some(time) = text.strip_prefix(japanese) {
            text = format!("{}{english}", time.trim_end_matches(':'));
        }
    }
    let formats = ["%H:%M", "%H:%M:%S%.f", "%H:", "%I%p", "%I:%M%p", "%I:%M:%S%p"];
    formats.iter().find_map(|format| Time::strptime(format, &text).ok())
}

/// The first instant from `from` on at which the clock in `zone` shows `time`. A time that a DST
/// change skips falls just after the gap; one that it repeats counts the first time.
pub fn next_at(time: Time, from: Timestamp, zone: &TimeZone) -> Timestamp {
    let today = zone.to_datetime(from).date();
    let mut days = today.series(1.day()).filter_map(|day| at(day, time, zone));
    days.find(|instant| *instant >= from).unwrap_or(Timestamp::MAX)
}

/// The last instant up to `until` at which the clock in `zone` showed `time`.
pub fn last_at(time: Time, until: Timestamp, zone: &TimeZone) -> Timestamp {
    let today = zone.to_datetime(until).date();
    let mut days = today.series((-1).day()).filter_map(|day| at(day, time, zone));
    days.find(|instant| *instant <= until).unwrap_or(Timestamp::MIN)
}

pub fn at(day: Date, time: Time, zone: &TimeZone) -> Option<Timestamp> {
    zone.to_timestamp(day.to_datetime(time)).ok()
}

/// `2026-07-19 19:00 JST`
pub fn show(instant: Timestamp, zone: &TimeZone) -> String {
    instant.to_zoned_datetime(zone.clone()).strftime("%Y-%m-%d %H:%M %Z").to_string()
}

/// In a form that [`parse`] reads back.
pub fn whole_second(instant: Timestamp) -> String {
    instant.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// A length of time in its two largest units.
pub fn length(seconds: f64) -> String {
    let minutes = (seconds / 60.0).round() as i64;
    match (minutes / 60, minutes % 60) {
        _ if seconds == 0.0 => tr!("0 min", "0分"),
        _ if seconds < 9.95 => tr!("{seconds:.1} s", "{seconds:.1}秒"),
        _ if seconds < 59.5 => tr!("{seconds:.0} s", "{seconds:.0}秒"),
        (0, minutes) => tr!("{minutes} min", "{minutes}分"),
        (hours, 0) => tr!("{hours} h", "{hours}時間"),
        (hours, minutes) => tr!("{hours} h {minutes} min", "{hours}時間{minutes}分"),
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil;

    use super::*;

    #[test]
    fn spellings_of_one_local_time_agree() {
        let expected = Some(Typed::Local(civil::date(2026, 7, 9).at(19, 0, 0, 0)));
        for text in [
            "2026-07-09T19:00",
            "2026-07-09 19:00:00",
            "2026/7/9 19:00",
            "2026.07.09 7:00 PM",
            "２０２６年７月９日 １９時",
            "2026年7月9日19時00分",
        ] {
            assert_eq!(parse(text), expected, "{text}");
        }
    }

    #[test]
    fn ambiguous_and_impossible_times_are_refused() {
        for text in ["01/02/2026", "01/02/03", "19", "25:00", "2026-02-30 10:00", "soon", ""] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn tonight_and_tomorrow_count_from_now() {
        let ten = civil::time(22, 0, 0, 0);
        for (now, text, expected) in [
            ("07-09T15:00", "tomorrow 01:00", "07-10T01:00"),
            ("07-09T15:00", "Tomorrow at 1am", "07-10T01:00"),
            ("07-09T15:00", "明日22時", "07-10T22:00"),
            ("07-09T15:00", "明日の午後１０時半", "07-10T22:30"),
            ("07-09T15:00", "今夜22時", "07-09T22:00"),
            ("07-09T15:00", "今夜10時", "07-09T22:00"),
            ("07-09T15:00", "今夜12時", "07-10T00:00"),
            ("07-09T15:00", "今夜25時半", "07-10T01:30"),
            ("07-09T15:00", "明日24時", "07-11T00:00"),
            ("07-09T15:00", "tomorrow night", "07-10T22:00"),
            ("07-09T23:00", "明日の夜9時", "07-10T21:00"),
            ("07-09T15:00", "11pm tonight", "07-09T23:00"),
            ("07-09T15:00", "tonight 01:00", "07-10T01:00"),
            ("07-10T00:30", "tonight 01:00", "07-10T01:00"),
            ("07-09T23:30", "tonight 07:00", "07-10T07:00"),
            ("07-09T15:00", "tonight", "07-09T22:00"),
            ("07-10T00:30", "tonight", "07-10T00:30"),
        ] {
            let [now, expected] = [now, expected].map(|it| format!("2026-{it}").parse().unwrap());
            assert_eq!(
                parse_relative(text, now, ten),
                Some(Typed::Local(expected)),
                "{text} at {now}"
            );
        }
        assert_eq!(parse_relative("今夜30時", DateTime::default(), ten), None);
    }

    #[test]
    fn a_skipped_time_falls_after_the_gap() {
        let zone = TimeZone::get("America/New_York").unwrap();
        let from = "2026-03-08T00:00:00-05:00".parse().unwrap();
        assert_eq!(
            show(next_at(civil::time(2, 30, 0, 0), from, &zone), &zone),
            "2026-03-08 03:30 EDT"
        );
    }
}
