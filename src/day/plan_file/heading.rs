//! Headings, and the day that one names.

use jiff::civil::Date;

use crate::text::words::mentions;
use crate::text::{plain, when as times};

/// Deeper than any `#` heading, so that one of those ends it.
const INFORMAL_LEVEL: usize = 7;
const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    /// "Today", with no date.
    Today,
    Date(Date),
}

impl When {
    pub fn date(self, today: Date) -> Date {
        match self {
            Self::Today => today,
            Self::Date(date) => date,
        }
    }
}

/// A heading's level and folded title. Besides `#`, people use bold, brackets, ■ or a final colon.
pub fn read(line: &str, underlined: Option<usize>, today: Date) -> Option<(usize, String)> {
    let folded = plain::fold(line);
    let title = folded.trim_start_matches('#');
    let short = !line.starts_with(char::is_whitespace) && folded.chars().count() <= 30;
    let level = match folded.len() - title.len() {
        // `#tag` and `#123` are no headings, but `#今日` is.
        hashes @ 1..
            if hashes > 1
                || !title.starts_with(|c: char| c.is_ascii_graphic())
                || when(title, today).is_some() =>
        {
            hashes
        }
        _ if underlined.is_some() => underlined?,
        _ if short
            && (folded.starts_with(['【', '「', '■', '◆', '▼', '*']) || folded.ends_with(':')) =>
        {
            INFORMAL_LEVEL
        }
        _ if ["today", "今日", "今日やる", "今日やること"].contains(&title)
            || times::date(title).is_some() =>
        {
            INFORMAL_LEVEL
        }
        _ => return None,
    };
    Some((
        level,
        title.trim_matches(|c: char| c.is_whitespace() || "#*【】「」■◆▼:".contains(c)).into(),
    ))
}

pub fn when(title: &str, today: Date) -> Option<When> {
    let says_today = ["today", "今日", "本日", "きょう"].iter().any(|word| mentions(title, word))
        && !["not", "after", "やらない", "以降", "以外"].iter().any(|word| mentions(title, word));
    if ["tomorrow", "明日"].iter().any(|word| title.starts_with(word)) {
        return today.tomorrow().ok().map(When::Date);
    }
    let says_today = says_today && !is_about_the_past(title);
    date_in(title, says_today, today).map(When::Date).or(says_today.then_some(When::Today))
}

/// Whether it heads a diary, not a list of things to do.
pub fn is_about_the_past(title: &str) -> bool {
    let signs = [
        "done",
        "completed",
        "finished",
        "notes",
        "log",
        "learned",
        "やった",
        "メモ",
        "振り返り",
        "学び",
        "完了",
        "済",
    ];
    signs.iter().any(|word| mentions(title, word))
        && !title.contains("未完了")
        && !mentions(title, "not")
}

fn date_in(title: &str, says_today: bool, today: Date) -> Option<Date> {
    let title = &title.replace('_', "-");
    if let Some((year, rest)) = title.split_once("令和").and_then(|(_, rest)| rest.split_once('年'))
    {
        return date_in(
            &format!("{}年{rest}", 2018 + u16::from(year.parse::<u8>().ok()?)),
            says_today,
            today,
        );
    }
    let runs = title
        .split(|c: char| !(c.is_ascii_digit() || "-/.年月".contains(c)))
        .map(|run| run.trim_matches(|c: char| !c.is_ascii_digit()));
    let runs: Vec<&str> = runs.filter(|run| !run.is_empty()).collect();
    let compact = |run: &str| {
        Date::strptime("%Y%m%d", run).ok().filter(|_| run.len() == 8 && run.starts_with("20"))
    };
    if let Some(date) = runs.iter().find_map(|run| times::date(run).or(compact(run))) {
        return Some(date);
    }
    let words: Vec<&str> =
        title.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() >= 3).collect();
    let numbers = |text: &str| {
        text.split(|c: char| !c.is_ascii_digit())
            .filter_map(|number| number.parse().ok())
            .collect::<Vec<i16>>()
    };
    let is_weekday = |word: &&str| WEEKDAYS.iter().any(|day| day.starts_with(word));
    // "Sprint 1/2" is no date, so one without a year must have no other word before it.
    let opening = words.iter().find(|word| !is_weekday(word) && **word != "today");
    if let Some(month) =
        opening.and_then(|word| MONTHS.iter().position(|month| month.starts_with(word)))
    {
        let numbers = numbers(title);
        let year = numbers.iter().copied().find(|number| *number > 1000);
        return nearest(
            year,
            month as i16 + 1,
            *numbers.iter().find(|number| **number <= 31)?,
            today,
        );
    }
    let run = runs.first().filter(|run| run.contains(['/', '月']) || run.len() >= 8)?;
    let before = &title[..title.find(run)?];
    if !says_today
        && before
            .split(|c: char| !c.is_alphabetic())
            .any(|word| !word.is_empty() && !is_weekday(&word))
    {
        return None;
    }
    let (a, b, year) = match numbers(run)[..] {
        [a, b] => (a, b, None),
        [a, b, year] if year > 1000 => (a, b, Some(year)),
        [a, b, c] if a.max(c) < 100 => {
            let dates = [(c, a, b), (c, b, a), (a, b, c)]
                .into_iter()
                .filter_map(|(year, month, day)| nearest(Some(2000 + year), month, day, today));
            return dates
                .min_by_key(|date| date.duration_since(today).abs())
                .filter(|date| (date.year() - today.year()).abs() <= 1);
        }
        _ => return None,
    };
    // 5/6 has two meanings. The one nearer to today is meant: a plan is about these days.
    let day_first = nearest(year, b, a, today).filter(|_| !run.contains('月'));
    [nearest(year, a, b, today), day_first]
        .into_iter()
        .flatten()
        .min_by_key(|date| date.duration_since(today).abs())
}

fn nearest(year: Option<i16>, month: i16, day: i16, today: Date) -> Option<Date> {
    let years = year.map_or(today.year() - 1..=today.year() + 1, |year| year..=year);
    let dates =
        years.filter_map(|year| Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok());
    dates.min_by_key(|date| date.duration_since(today).abs())
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn day_of(line: &str) -> Option<Date> {
        let today = date(2026, 7, 6);
        Some(when(&read(line, None, today)?.1, today)?.date(today))
    }

    #[test]
    fn today_is_recognised_however_it_is_written() {
        for line in [
            "## 2026-07-06",
            "## 2026/7/6 (月)",
            "### ２０２６年７月６日",
            "# 7月6日（月）",
            "## 7/6",
            "## Mon 6/7",
            "## Monday, July 6th",
            "## 6 Jul 2026",
            "## 06.07.2026",
            "## 7/6/26",
            "## 06.07.26",
            "## 26/07/06",
            "## 2026_07_06",
            "## 令和8年7月6日",
            "## Plan for 2026-07-06",
            "## 20260706",
            "## Today",
            "## TODAY's work",
            "##今日やる",
            "＃＃　今日やること",
            "**Today**",
            "【今日やる】",
            "Today:",
        ] {
            assert_eq!(day_of(line), Some(date(2026, 7, 6)), "{line}");
        }
    }

    #[test]
    fn other_headings_are_not_today() {
        assert_eq!(day_of("## Today (7/3)"), Some(date(2026, 7, 3)));
        for line in [
            "## Not today",
            "## 今日やったこと",
            "## Done today",
            "## 今日のメモ",
            "## 今日やらない",
            "## Sprint 7/6",
            "## v7.6",
            "## Marketing 6",
            "I said so today",
            "#123",
        ] {
            assert_eq!(day_of(line), None, "{line}");
        }
    }
}
