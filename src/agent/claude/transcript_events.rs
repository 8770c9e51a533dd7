//! Events from a transcript, or from the stream of `claude -p`, whose lines are alike.

use std::borrow::Cow;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::agent::transcript_event::{Act, Ended, Entry, TranscriptEvent, Voice, is_inserted};

const REJECTED: &str = "The user doesn't want to";
/// In the first line of an error, these say that the call was never made.
const NOT_RUN: &[&str] = &[
    "<tool_use_error>",
    "requires approval",
    "require approval",
    "requested permissions",
    "was blocked",
    "Permission to use",
    "PreToolUse",
    "[Request interrupted",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Line<'a> {
    #[serde(rename = "type")]
    kind: Cow<'a, str>,
    #[serde(borrow)]
    message: Option<Message<'a>>,
    #[serde(borrow)]
    attachment: Option<Attachment<'a>>,
    uuid: Option<String>,
    timestamp: Option<String>,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    is_sidechain: Option<bool>,
    is_meta: Option<bool>,
    is_compact_summary: Option<bool>,
    plan_content: Option<String>,
    origin: Option<Value>,
    prompt_source: Option<String>,
    entrypoint: Option<String>,
    user_feedback: Option<String>,
    tool_denial_kind: Option<String>,
    permission_decision: Option<Value>,
}

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    content: &'a RawValue,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment<'a> {
    #[serde(rename = "type")]
    kind: Option<Cow<'a, str>>,
    #[serde(borrow)]
    prompt: Option<&'a RawValue>,
    command_mode: Option<String>,
    origin: Option<Value>,
    is_meta: Option<bool>,
}

#[derive(Deserialize)]
struct Block<'a> {
    #[serde(rename = "type")]
    kind: Cow<'a, str>,
    id: Option<String>,
    name: Option<String>,
    tool_use_id: Option<String>,
    is_error: Option<bool>,
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    #[serde(borrow)]
    input: Option<&'a RawValue>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

/// `None` if the line is not Claude Code's.
pub fn read(line: &[u8], awaited: &dyn Fn(&str) -> bool) -> Option<Entry> {
    let mut line: Line = serde_json::from_slice(line).ok()?;
    // What is typed while a tool runs.
    if let Some(queued) = line.attachment.take().filter(Attachment::is_queued_prompt) {
        line.kind = "user".into();
        line.message = queued.prompt.map(|content| Message { content });
        line.origin = queued.origin;
        line.is_meta = queued.is_meta;
    }
    let Some(content) = line.message.as_ref().map(|message| message.content) else {
        return line.session_id.map(|_| Entry::default());
    };
    let blocks: Vec<Block> = serde_json::from_str(content.get()).unwrap_or_default();
    let events = match &*line.kind {
        "assistant" => blocks.iter().filter_map(call).collect(),
        "user" if blocks.iter().any(|block| block.kind == "tool_result") => {
            blocks.iter().filter_map(|block| result(block, &line, awaited)).collect()
        }
        "user" => said(&texts(content), &line).into_iter().collect(),
        _ => vec![],
    };
    Some(Entry {
        // A shorter id is unique only within its file.
        id: line.uuid.filter(|uuid| uuid.len() >= 32),
        at: line.timestamp.and_then(|at| at.parse().ok()),
        session: line.session_id,
        cwd: line.cwd,
        events,
        marks_pastes: line.prompt_source.is_some(),
        unknown: None,
    })
}

impl Attachment<'_> {
    fn is_queued_prompt(&self) -> bool {
        self.kind.as_deref() == Some("queued_command")
            && self.command_mode.as_deref().is_none_or(|mode| mode == "prompt")
    }
}

/// With the lines inside `<pasted_content>` quoted, and without the tags.
fn with_pastes_quoted(prompt: &str) -> String {
    let mut closing = None;
    let mut lines = vec![];
    for line in prompt.lines() {
        match &closing {
            // The tag's id is random, so the pasted text cannot close it.
            Some(tag) if line == tag => closing = None,
            Some(_) => lines.push(format!("> {line}")),
            None => match line.split_once("<pasted_content") {
                Some((before, tag)) => {
                    closing = Some(format!("</pasted_content{tag}"));
                    lines.push(before.into());
                }
                None => lines.push(line.into()),
            },
        }
    }
    lines.join("\n")
}

/// Whether `error` comes from a call that was refused or stopped, and so says nothing about the
/// code.
pub fn never_ran(error: &str) -> bool {
    let first = error.lines().next().unwrap_or_default();
    first.starts_with(REJECTED) || NOT_RUN.iter().any(|sign| first.contains(sign))
}

fn call(block: &Block) -> Option<TranscriptEvent> {
    let tool = block.name.as_deref().filter(|_| block.kind == "tool_use")?;
    if !["Bash", "Edit", "MultiEdit", "Write", "NotebookEdit"].contains(&tool) {
        return None;
    }
    let input: Value = serde_json::from_str(block.input?.get()).ok()?;
    let field = |from: &Value, names: &[&str]| {
        names.iter().find_map(|name| from[name].as_str()).unwrap_or_default().to_owned()
    };
    let edit = input["edits"].get(0).unwrap_or(&input);
    let act = match tool {
        "Bash" if input["run_in_background"] == true => return None,
        "Bash" => Act::Run(input["command"].as_str()?.into()),
        _ => Act::Change {
            tool: tool.replace("Multi", ""),
            path: field(&input, &["file_path", "notebook_path"]),
            old: field(edit, &["old_string"]),
            new: field(edit, &["new_string", "content", "new_source"]),
        },
    };
    Some(TranscriptEvent::Call { id: block.id.clone()?, act })
}

fn result(block: &Block, line: &Line, awaited: &dyn Fn(&str) -> bool) -> Option<TranscriptEvent> {
    let id = block.tool_use_id.clone()?;
    let failed = block.is_error == Some(true);
    if !awaited(&id) && line.user_feedback.is_none() {
        return None;
    }
    let text = block.content.map(texts).unwrap_or_default().join("\n");
    let by_rule = line.permission_decision.as_ref().is_some_and(|how| how["source"] == "config");
    let ended = match line.tool_denial_kind.as_deref() {
        _ if !failed && text.starts_with("Command") && text.contains("background") => Ended::Void,
        _ if !failed => Ended::Passed(text),
        Some("user-rejected") | None if text.starts_with(REJECTED) && !by_rule => {
            Ended::Rejected(line.user_feedback.clone())
        }
        None if !never_ran(&text) => Ended::Failed(text),
        _ => Ended::Void,
    };
    Some(TranscriptEvent::Result { id, ended })
}

fn said(texts: &[String], line: &Line) -> Option<TranscriptEvent> {
    let first = texts.first()?.trim_start();
    let inside = |tag: &str| {
        let rest = first.split_once(&format!("<{tag}>"))?.1;
        Some(rest.rsplit_once(&format!("</{tag}>"))?.0.to_owned())
    };
    let origin = line.origin.as_ref().and_then(|origin| origin["kind"].as_str());
    let is_headless = line.prompt_source.as_deref() == Some("sdk")
        || line.entrypoint.as_deref().is_some_and(|way| way.starts_with("sdk"));
    let voice = match origin {
        _ if line.is_meta == Some(true) || line.is_compact_summary == Some(true) => return None,
        _ if first.starts_with("[Request interrupted by user") => {
            return Some(TranscriptEvent::Interrupt);
        }
        _ if first.starts_with("<bash-input>") => {
            return inside("bash-input").map(TranscriptEvent::PersonRan);
        }
        _ if first.starts_with("<bash-stdout>") => {
            let streams = ["bash-stdout", "bash-stderr"].map(|tag| inside(tag).unwrap_or_default());
            return Some(TranscriptEvent::PersonSaw(streams.join("\n")));
        }
        // Only a skill or a custom command opens with this tag.
        _ if first.starts_with("<command-message>") => {
            let words = ["command-name", "command-args"].map(|tag| inside(tag).unwrap_or_default());
            return Some(TranscriptEvent::Prompt(words.join(" "), Voice::Other));
        }
        _ if let Some(plan) = &line.plan_content => {
            return Some(TranscriptEvent::Prompt(plan.clone(), Voice::Other));
        }
        _ if line.is_sidechain == Some(true) => Voice::Other,
        Some("human") => Voice::Typed,
        Some(_) => return None,
        None if is_headless => Voice::Headless,
        None => Voice::Typed,
    };
    let quoted = texts.iter().map(|text| {
        if text.contains("<pasted_content") { with_pastes_quoted(text) } else { text.clone() }
    });
    let own: Vec<String> = quoted.filter(|text| !is_inserted(text)).collect();
    (!own.is_empty()).then(|| TranscriptEvent::Prompt(own.join("\n"), voice))
}

/// `content` is a string or a list of blocks.
fn texts(content: &RawValue) -> Vec<String> {
    let string = |raw: &RawValue| serde_json::from_str::<String>(raw.get()).ok();
    match serde_json::from_str::<Vec<Block>>(content.get()) {
        Ok(blocks) => blocks.iter().filter_map(|block| string(block.text?)).collect(),
        Err(_) => string(content).into_iter().collect(),
    }
}
