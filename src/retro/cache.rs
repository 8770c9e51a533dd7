//! GitHub's answers, kept on disk.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::config::Paths;
use crate::pulls::search::{self, Authored, Event};
use crate::system::gh::Gh;
use crate::system::{clock, files};
use crate::text::grams::stable_hash;
use crate::text::tr;

/// How long an answer serves for a period that had not ended, and how far search may lag behind.
const FRESH_SECONDS: f64 = 600.0;

#[derive(Serialize, Deserialize)]
struct Kept {
    fetched_at: Timestamp,
    prs: Vec<Authored>,
}

/// At least the PRs whose `event` lies between `from` and `until`.
pub fn prs(
    paths: &Paths,
    event: Event,
    (from, until): (Timestamp, Timestamp),
    refresh: bool,
) -> Result<Vec<Authored>> {
    let host = std::env::var("GH_HOST").unwrap_or_default();
    let now = clock::now();
    let file = paths
        .pr_cache()
        .join(format!("{:x}.json", stable_hash(&[&format!("{host} {event} {from} {until}")])));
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
    let gh = Gh::at("/".as_ref())
        .with_context(|| tr!("gh is not installed", "gh がインストールされていません"))?;
    let kept = Kept { fetched_at: now, prs: search::authored(&gh, event, from, until)? };
    files::write_atomically(&file, serde_json::to_vec(&kept)?)?;
    Ok(kept.prs)
}
