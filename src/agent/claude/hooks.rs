//! Hook payloads and answers.

use std::path::PathBuf;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::transcript_events::never_ran;
use crate::agent::codex;
use crate::agent::transcript_event::is_inserted;
use crate::text::json;

/// Claude Code shows the model only a preview of a longer context.
pub const MAX_CONTEXT_CHARS: usize = 10_000;

/// One event, reduced to what we act on.
pub struct Event {
    pub name: String,
    pub session: String,
    pub cwd: PathBuf,
    pub transcript: Option<PathBuf>,
    pub kind: Kind,
    /// Codex sends the same events. It gets memory, and has no part in the day's plan and gate.
    pub is_from_codex: bool,
}

pub enum Kind {
    SessionStart(Start),
    /// The text, if the person typed it.
    Prompt(Option<String>),
    BeforeTool {
        tool: String,
        call: Call,
    },
    /// The person approved this plan.
    PlanApproved(String),
    /// With the command, if the call was one and ran to its end.
    AfterTool(Option<Ran>),
    TurnEnd,
    SessionEnd,
    Other,
}

pub struct Ran {
    pub command: String,
    pub output: String,
    /// `None` if the agent does not tell.
    pub has_failed: Option<bool>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Start {
    Fresh,
    /// After `/clear`, or after approving a plan with "clear context".
    Cleared,
    /// Resumed or compacted.
    Continued,
}

pub enum Call {
    WriteFile(PathBuf),
    Shell(String),
    /// The person is about to be asked about this plan.
    ProposePlan(String),
    Other,
}

#[derive(Deserialize)]
struct Wire<'a> {
    hook_event_name: String,
    session_id: Option<String>,
    cwd: Option<PathBuf>,
    transcript_path: Option<PathBuf>,
    agent_id: Option<String>,
    turn_id: Option<String>,
    source: Option<String>,
    prompt: Option<String>,
    tool_name: Option<String>,
    error: Option<String>,
    is_interrupt: Option<bool>,
    // Either can be a whole file, so they are looked into only where needed.
    #[serde(borrow)]
    tool_input: Option<&'a RawValue>,
    #[serde(borrow)]
    tool_response: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct ToolFields {
    file_path: Option<PathBuf>,
    notebook_path: Option<PathBuf>,
    command: Option<String>,
    plan: Option<String>,
    stdout: Option<String>,
    stderr: Option<String>,
    #[serde(rename = "isAgent")]
    is_agent: Option<bool>,
}

pub fn parse(input: &[u8]) -> serde_json::Result<Event> {
    let input = json::without_lone_surrogates(input);
    let wire: Wire = serde_json::from_slice(&input)?;
    let fields = |raw: Option<&RawValue>| {
        raw.and_then(|raw| serde_json::from_str::<ToolFields>(raw.get()).ok())
    };
    let tool = wire.tool_name.unwrap_or_default();
    let in_subagent = wire.agent_id.is_some();
    let command = || fields(wire.tool_input).and_then(|input| input.command).unwrap_or_default();
    let kind = match wire.hook_event_name.as_str() {
        "SessionStart" => Kind::SessionStart(match wire.source.as_deref() {
            Some("clear") => Start::Cleared,
            Some("resume" | "compact") => Start::Continued,
            _ => Start::Fresh,
        }),
        "UserPromptSubmit" => {
            let prompt = wire.prompt.unwrap_or_default();
            let is_typed = !in_subagent
                && (!is_inserted(&prompt) || prompt.trim_start().starts_with("<pasted_content"));
            Kind::Prompt(is_typed.then_some(prompt))
        }
        "PreToolUse" => {
            let input = fields(wire.tool_input).unwrap_or_default();
            let call = match tool.as_str() {
                "Bash" => Call::Shell(input.command.unwrap_or_default()),
                "ExitPlanMode" => input.plan.map_or(Call::Other, Call::ProposePlan),
                "Edit" | "Write" | "NotebookEdit" | "MultiEdit" => {
                    input.file_path.or(input.notebook_path).map_or(Call::Other, Call::WriteFile)
                }
                _ => Call::Other,
            };
            Kind::BeforeTool { tool, call }
        }
        // This fires only on approval. A subagent leaves plan mode without asking anyone.
        "PostToolUse" if tool == "ExitPlanMode" && !in_subagent => match fields(wire.tool_response)
        {
            Some(response) if response.is_agent != Some(true) => {
                Kind::PlanApproved(response.plan.unwrap_or_default())
            }
            _ => Kind::AfterTool(None),
        },
        "PostToolUseFailure" if tool == "Bash" => {
            let error = wire.error.filter(|it| wire.is_interrupt != Some(true) && !never_ran(it));
            let has_failed = Some(true);
            Kind::AfterTool(error.map(|output| Ran { command: command(), output, has_failed }))
        }
        "PostToolUse" if tool == "Bash" => {
            let streams = fields(wire.tool_response).map(|response| {
                let streams = [response.stdout, response.stderr].map(Option::unwrap_or_default);
                (streams.join("\n"), Some(false))
            });
            let bare = || Some((serde_json::from_str(wire.tool_response?.get()).ok()?, None));
            let ran = |(output, has_failed)| Ran { command: command(), output, has_failed };
            Kind::AfterTool(streams.or_else(bare).map(ran))
        }
        "PostToolUse" | "PostToolUseFailure" => Kind::AfterTool(None),
        "Stop" => Kind::TurnEnd,
        "SessionEnd" => Kind::SessionEnd,
        _ => Kind::Other,
    };
    let session = wire.session_id.unwrap_or_default();
    let cwd = wire.cwd.unwrap_or(".".into());
    let transcript = wire.transcript_path;
    let is_from_codex =
        transcript.as_deref().map_or(wire.turn_id.is_some(), codex::hooks::is_rollout);
    Ok(Event { name: wire.hook_event_name, session, cwd, transcript, kind, is_from_codex })
}

/// Whether a person sits at the Claude Code that runs this hook, as against `claude -p`.
pub fn is_attended() -> bool {
    let variable = |name| std::env::var(name).unwrap_or_default();
    variable("CLAUDE_CODE_SESSION_ATTENDED") != "0"
        && !variable("CLAUDE_CODE_ENTRYPOINT").starts_with("sdk")
}

/// Adds `text` to what the model sees.
pub fn context(event: &str, text: &str) -> Value {
    json!({"hookSpecificOutput": {"hookEventName": event, "additionalContext": text}})
}

/// Shows `text` to the person and not to the model.
pub fn notice(text: &str) -> Value {
    json!({"systemMessage": text})
}

/// Two answers as one, with the texts of both.
pub fn joined(mut first: Value, mut second: Value) -> Value {
    for place in ["/systemMessage", "/hookSpecificOutput/additionalContext"] {
        if let (Some(Value::String(earlier)), Some(Value::String(later))) =
            (first.pointer_mut(place), second.pointer_mut(place))
        {
            *later = format!("{earlier}\n{later}");
        }
    }
    super::settings::merged(first, second)
}

pub fn is_denial(answer: &Value) -> bool {
    answer["hookSpecificOutput"]["permissionDecision"] == "deny"
}

pub fn deny(reason: &str) -> Value {
    decision("deny", reason)
}

/// Has the person confirm the call, whatever the permission mode.
pub fn ask(reason: &str) -> Value {
    decision("ask", reason)
}

fn decision(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}
