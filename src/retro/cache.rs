//! The forges' answers, kept on disk.

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Paths;
use crate::forge::{Authored, Event, Location};
use crate::system::{clock, files};
use crate::text::grams::stable_hash;

/// How long an answer serves for a period that had not ended, and how far search may lag behind.
const FRESH_SECONDS: f64 = 600.0;

#[derive(Serialize, Deserialize)]
struct Kept {
    fetched_at: Timestamp,
    prs: Vec<Authored>,
}

/// At least the PRs on the server of `location` whose `event` lies between `from` and `until`.
pub fn prs(
    paths: &Paths,
    location: &Location,
    event: Event,
    (from, until): (Timestamp, Timestamp),
    refresh: bool,
) -> Result<Vec<Authored>> {
    let now = clock::now();
    let key = stable_hash(&[&format!("{:?} {event} {from} {until}", location.site)]);
    let file = paths.pr_cache().join(format!("{key:x}.json"));
    let holds = |Kept { fetched_at, .. }: &Kept| {
        let age = clock::seconds_between(*fetched_at, now);
        let had_ended = clock::seconds_between(until, *fetched_at) > FRESH_SECONDS;
        // A rehearsal's clock starts afresh with each command, and may be far ahead.
        age > -FRESH_SECONDS && (had_ended || age < FRESH_SECONDS)
    };
    let kept = std::fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    if let Some(kept) = kept.filter(|kept| !refresh && holds(kept)) {
        return Ok(kept.prs);
    }
    let kept = Kept { fetched_at: now, prs: location.connect()?.authored(event, from, until)? };
    files::write_atomically(&file, serde_json::to_vec(&kept)?)?;
    Ok(kept.prs)
}
