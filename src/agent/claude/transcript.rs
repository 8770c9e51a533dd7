//! Reading a conversation's transcript.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::Duration;

use serde_json::Value;

use crate::system::poll;

/// The first user line comes after a few lines of bookkeeping.
const MAX_OPENING_BYTES: u64 = 4 << 20;
/// Claude Code writes its transcript in batches, so the file can lag behind a hook. This must
/// stay well under the hook's deadline, at which the call passes.
const MAX_LAG: Duration = Duration::from_secs(2);

pub enum Opening {
    /// The person approved this plan with "clear context", of which no hook tells.
    ApprovedPlan(String),
    Prompt,
}

/// How the conversation began. `None` if that is not on disk yet.
pub fn opening(transcript: &Path) -> Option<Opening> {
    // Opening a FIFO would block.
    let file = File::open(transcript.is_file().then_some(transcript)?).ok()?;
    let lines = BufReader::new(file.take(MAX_OPENING_BYTES)).lines().map_while(Result::ok);
    let mut entries = lines.filter_map(|line| serde_json::from_str::<Value>(&line).ok());
    entries.find_map(|entry| {
        match (
            entry["type"].as_str()?,
            entry["origin"]["kind"].as_str(),
            entry["planContent"].as_str(),
        ) {
            ("user", Some("auto-continuation"), Some(plan)) => {
                Some(Opening::ApprovedPlan(plan.into()))
            }
            ("user", Some("human"), _) | ("assistant", ..) => Some(Opening::Prompt),
            _ => None,
        }
    })
}

/// The same, once the agent has had time to write it.
pub fn wait_for_opening(transcript: &Path) -> Option<Opening> {
    poll::find(MAX_LAG, || opening(transcript))
}

/// Whether the conversation can still be resumed.
pub fn exists(session: &str) -> bool {
    let mut projects =
        std::fs::read_dir(super::home::folder().join("projects")).into_iter().flatten().flatten();
    projects.any(|project| project.path().join(format!("{session}.jsonl")).is_file())
}
