//! The wall clock, which `YONABE_NOW` can shift to rehearse a night.

use std::sync::OnceLock;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};

use crate::text::message;

const VARIABLE: &str = "YONABE_NOW";

static SHIFT: OnceLock<SignedDuration> = OnceLock::new();

/// Applies `YONABE_NOW`. The clock runs on from there.
pub fn start() -> Result<()> {
    let Some(text) = std::env::var(VARIABLE).ok().filter(|text| !text.is_empty()) else {
        return Ok(());
    };
    let start: Timestamp = text.parse().with_context(|| {
        message!(
            "{VARIABLE} is `{text}`, not an RFC 3339 time such as 2026-07-19T22:00:00+09:00",
            "{VARIABLE} の `{text}` は 2026-07-19T22:00:00+09:00 のような RFC 3339 \
                 の時刻ではありません"
        )
    })?;
    SHIFT.get_or_init(|| start.duration_since(Timestamp::now()));
    Ok(())
}

pub fn now() -> Timestamp {
    from_real(Timestamp::now())
}

/// Whether this is a rehearsal under `YONABE_NOW`.
pub fn is_shifted() -> bool {
    SHIFT.get().is_some()
}

/// The variable with which a child's clock goes on from ours, in a rehearsal.
pub fn for_a_child() -> Option<(&'static str, String)> {
    is_shifted().then(|| (VARIABLE, now().to_string()))
}

fn from_real(instant: Timestamp) -> Timestamp {
    SHIFT.get().map_or(instant, |shift| after(instant, shift.as_secs_f64()))
}

/// `seconds` after `instant`, stopping at the ends of time.
pub fn after(instant: Timestamp, seconds: f64) -> Timestamp {
    let length = SignedDuration::try_from_secs_f64(seconds).unwrap_or(SignedDuration::MAX);
    instant.saturating_add(length).unwrap_or(instant)
}

pub fn seconds_between(from: Timestamp, to: Timestamp) -> f64 {
    to.duration_since(from).as_secs_f64()
}

/// What is dated after this was written under a wrong clock, or in a rehearsal.
pub fn horizon(now: Timestamp) -> Timestamp {
    after(now, 3600.0)
}
