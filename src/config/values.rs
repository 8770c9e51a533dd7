//! Setting values that check themselves as they are read.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;
use serde::de::Error;

use serde::{Deserialize, Deserializer, Serialize};

use crate::text::{plain, tr, when};

/// A time of day, written `"09:00"`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Clock(pub Time);

impl TryFrom<String> for Clock {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let time = if text.trim() == "24:00" { Some(Time::midnight()) } else { when::clock(&text) };
        time.map(Self).ok_or(format!("\"{text}\" is not a time of day such as \"09:00\""))
    }
}

impl From<Clock> for String {
    fn from(clock: Clock) -> Self {
        clock.0.strftime("%H:%M").to_string()
    }
}

/// When tasks with no start time of their own may start.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Window {
    Always,
    Daily { opens: Clock, closes: Clock },
}

impl Window {
    /// `now` if the window is open, or else when it next opens.
    pub fn open_from(self, now: Timestamp, zone: &TimeZone) -> Timestamp {
        match self {
            Self::Daily { opens, closes }
                if when::last_at(closes.0, now, zone) >= when::last_at(opens.0, now, zone) =>
            {
                when::next_at(opens.0, now, zone)
            }
            _ => now,
        }
    }
}

impl TryFrom<String> for Window {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let folded = plain::fold(&text);
        if folded == "always" {
            return Ok(Self::Always);
        }
        let ends = folded.split_once(['-', '–', '~', '〜']).and_then(|(opens, closes)| {
            Some((
                Clock::try_from(opens.to_owned()).ok()?,
                Clock::try_from(closes.to_owned()).ok()?,
            ))
        });
        match ends {
            Some((opens, closes)) if opens != closes => Ok(Self::Daily { opens, closes }),
            _ => Err(format!(
                "\"{text}\" is neither two different times such as \"22:00-07:00\" nor \"always\""
            )),
        }
    }
}

impl From<Window> for String {
    fn from(window: Window) -> Self {
        match window {
            Window::Always => "always".into(),
            Window::Daily { opens, closes } => {
                format!("{}-{}", Self::from(opens), Self::from(closes))
            }
        }
    }
}

/// Dates, with or without quotes.
pub fn dates<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Date>, D::Error> {
    let read = |value: toml::Value| {
        let text =
            value.as_str().map(String::from).or(value.as_datetime().map(ToString::to_string));
        let date = text.as_deref().and_then(when::date);
        date.ok_or_else(|| D::Error::custom(format!("{value} is not a date such as 2026-07-20")))
    };
    Vec::<toml::Value>::deserialize(from)?.into_iter().map(read).collect()
}

pub fn positive<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    checked(from, "a number above 0", |number| number > 0.0)
}

pub fn not_negative<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    checked(from, "0 or more", |number| number >= 0.0)
}

pub fn percent<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    checked(from, "a percentage from 0 to 100", |number| (0.0..=100.0).contains(&number))
}

pub fn fraction<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
    checked(from, "a number from 0 to 1", |number| (0.0..=1.0).contains(&number))
}

pub fn some_fraction<'de, D: Deserializer<'de>>(from: D) -> Result<Option<f64>, D::Error> {
    fraction(from).map(Some)
}

pub fn at_least_one<'de, D: Deserializer<'de>>(from: D) -> Result<u32, D::Error> {
    checked(from, "a whole number from 1 up", |number| number >= 1.0 && number.fract() == 0.0)
        .map(|number| number as u32)
}

fn checked<'de, D: Deserializer<'de>>(
    from: D,
    expected: &str,
    fits: fn(f64) -> bool,
) -> Result<f64, D::Error> {
    let value = toml::Value::deserialize(from)?;
    let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
    let number = number.filter(|number| number.is_finite() && fits(*number));
    number.ok_or_else(|| D::Error::custom(format!("expected {expected}, found {value}")))
}

pub fn paths<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    let paths = Vec::<String>::deserialize(deserializer)?;
    match paths.iter().find(|path| path.trim().is_empty() || path.contains(['$', '*'])) {
        None => Ok(paths.into_iter().map(Into::into).collect()),
        Some(other) => Err(Error::custom(tr!(
            "'{other}' is no plain path; name a file or a whole folder, with ~ for your home",
            "'{other}' は通常のパスではありません。ファイルかフォルダを指定してください。\
             ホームは ~ と書きます"
        ))),
    }
}

pub fn domains<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let domains = Vec::<String>::deserialize(deserializer)?;
    let is_domain = |domain: &&String| {
        let name = domain.strip_prefix("*.").unwrap_or(domain);
        !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:".contains(c))
    };
    match domains.iter().find(|domain| !is_domain(domain)) {
        None => Ok(domains),
        Some(other) => Err(Error::custom(tr!(
            "'{other}' is no host name; write one such as \"pypi.org\" or \"*.npmjs.org\"",
            "'{other}' はホスト名ではありません。\"pypi.org\" や \"*.npmjs.org\" \
             のように書いてください"
        ))),
    }
}

pub fn web_address<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<String>, D::Error> {
    let url = String::deserialize(deserializer)?;
    let rest = url.trim().strip_prefix("https://").or(url.trim().strip_prefix("http://"));
    match rest.is_some_and(|rest| rest.starts_with(char::is_alphanumeric)) {
        true => Ok(Some(url.trim().into())),
        false => Err(Error::custom(tr!(
            "'{url}' is no web address; write one such as \"https://git.example.com\"",
            "'{url}' は URL ではありません。\"https://git.example.com\" のように書いてください"
        ))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn opens(window: &str, zone: &str, now: &str) -> String {
        let zone = TimeZone::get(zone).unwrap();
        let window = Window::try_from(window.to_owned()).unwrap();
        when::show(window.open_from(now.parse().unwrap(), &zone), &zone)
    }

    #[test]
    fn a_window_over_midnight_is_open_from_its_start_until_its_end() {
        let at = |now| opens("２２：００〜０７：００", "Asia/Tokyo", now);
        assert_eq!(at("2026-07-19T21:59:00+09:00"), "2026-07-19 22:00 JST");
        assert_eq!(at("2026-07-19T22:00:00+09:00"), "2026-07-19 22:00 JST");
        assert_eq!(at("2026-07-20T06:59:00+09:00"), "2026-07-20 06:59 JST");
        assert_eq!(at("2026-07-20T07:00:00+09:00"), "2026-07-20 22:00 JST");
    }

    #[test]
    fn a_window_follows_the_local_clock_over_both_dst_changes() {
        let at = |window, now| opens(window, "America/New_York", now);
        assert_eq!(at("22:00-07:00", "2026-03-08T07:00:00-04:00"), "2026-03-08 22:00 EDT");
        assert_eq!(at("22:00-07:00", "2026-11-01T06:30:00-05:00"), "2026-11-01 06:30 EST");
        assert_eq!(at("02:30-06:00", "2026-03-08T01:00:00-05:00"), "2026-03-08 03:30 EDT");
        assert_eq!(at("01:30-06:00", "2026-11-01T01:10:00-05:00"), "2026-11-01 01:10 EST");
    }
}
