//! Hook payloads and answers.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
pub struct Payload {
    pub hook_event_name: String,
}

/// The `hooks` setting that sends `events` to us.
pub fn wiring(yonabe: &Path, events: &[&str]) -> Value {
    let command = format!("{} hook", shell_words::quote(&yonabe.to_string_lossy()));
    let group = json!([{"hooks": [{"type": "command", "command": command, "timeout": 10}]}]);
    events.iter().map(|event| (*event, group.clone())).collect()
}

/// An answer that adds `text` to what the model sees.
pub fn context(event: &str, text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
}
