//! An agent that reads a folder, changes nothing, and answers in JSON.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::claude::EFFORT_VARIABLE;
use super::{Agent, Effort, OUTER_AGENT, Observed};
use crate::system::{files, process};

pub struct Consultation<'a> {
    pub folder: &'a Path,
    pub prompt: &'a str,
    pub schema: &'a Value,
    pub model: Option<&'a str>,
    pub effort: Effort,
    pub budget_usd: f64,
}

/// `scratch` is a private folder. Nothing can keep a custom agent from writing.
pub fn command(agent: &Agent, reading: &Consultation, scratch: &Path) -> Result<Command> {
    let mut command = process::command(agent.program());
    let schema = scratch.join("schema.json");
    files::write_atomically(&schema, reading.schema.to_string())?;
    let model = reading.model.iter().flat_map(|model| ["--model", model]);
    match agent {
        Agent::Claude => command
            .args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            .args(["--tools=Read,Grep,Glob", "--permission-mode", "dontAsk", "--strict-mcp-config"])
            .args([
                "--settings",
                &json!({"disableAllHooks": true, "env": {EFFORT_VARIABLE: reading.effort}})
                    .to_string(),
                "--effort",
                &reading.effort.to_string(),
            ])
            .args(["--max-budget-usd", &reading.budget_usd.to_string()])
            .args(["--json-schema", &reading.schema.to_string()])
            .args(model)
            .env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1"),
        Agent::Codex => command
            .args(["exec", "--json", "--sandbox", "read-only", "--output-schema"])
            .arg(&schema)
            .args(["-c", "features.hooks=false", "-c", "notify=[]", "-c", "approval_policy=never"])
            .args(["-c", &format!("model_reasoning_effort={}", reading.effort)])
            .args(model)
            .arg("-"),
        Agent::Custom(words) => command.args(&words[1..]).env("YONABE_SCHEMA", &schema),
    };
    for name in OUTER_AGENT {
        command.env_remove(name);
    }
    command
        .current_dir(reading.folder)
        .env("PWD", reading.folder)
        .stdin(process::input(reading.prompt)?);
    Ok(command)
}

/// Its structured output, or else the JSON object in its last message.
pub fn answer(observed: &Observed) -> Option<Value> {
    observed.structured.clone().or_else(|| {
        let said = &observed.last_message;
        serde_json::from_str(said.get(said.find('{')?..=said.rfind('}')?)?).ok()
    })
}

/// The schema of an object, as strict as Codex wants it: every property is required.
pub fn object(properties: Value) -> Value {
    let names: Vec<&String> =
        properties.as_object().into_iter().flat_map(|all| all.keys()).collect();
    json!({"type": "object", "required": names, "additionalProperties": false, "properties": properties})
}

pub fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}
