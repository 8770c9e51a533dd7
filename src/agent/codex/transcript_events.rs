//! Events from a rollout, or from the stream of `codex exec --json`.

use serde_json::Value;

use super::tool_calls;
use crate::agent::transcript_event::{Act, Ended, Entry, TranscriptEvent, Voice, is_inserted};

pub fn read(line: &[u8]) -> Option<Entry> {
    let line: Value = serde_json::from_slice(line).ok()?;
    let payload = &line["payload"];
    let text = |value: &Value| value.as_str().map(String::from);
    let mut entry =
        Entry { at: line["timestamp"].as_str().and_then(|at| at.parse().ok()), ..Entry::default() };
    entry.events = match (line["type"].as_str()?, payload["type"].as_str()) {
        ("session_meta", _) => {
            entry.session = text(&payload["id"]);
            entry.cwd = text(&payload["cwd"]).map(Into::into);
            vec![TranscriptEvent::Opening(match &payload["source"] {
                // A subagent's source is an object.
                Value::Object(_) => Voice::Other,
                source if source == "exec" || source == "mcp" => Voice::Headless,
                _ => Voice::Typed,
            })]
        }
        ("event_msg", Some("turn_aborted")) if payload["reason"] == "interrupted" => {
            vec![TranscriptEvent::Interrupt]
        }
        ("event_msg", Some("item_completed")) => {
            entry.id = text(&payload["item"]["id"]).filter(|id| id.len() >= 32);
            of_item(&payload["item"])?
        }
        ("item.completed", _) => of_item(&line["item"])?,
        // Up to 0.142 a rollout has no items, but these three.
        ("event_msg", Some("user_message")) => prompt(payload["message"].as_str()),
        ("event_msg", Some("patch_apply_end")) => of_changes(payload),
        ("response_item", _) => match tool_calls::read(payload) {
            Ok(events) => events,
            Err(tool) => {
                entry.unknown = Some(tool);
                vec![]
            }
        },
        _ => vec![],
    };
    Some(entry)
}

fn of_item(item: &Value) -> Option<Vec<TranscriptEvent>> {
    Some(match item["type"].as_str()? {
        "UserMessage" => {
            prompt(item["content"].as_array()?.iter().filter_map(|block| block["text"].as_str()))
        }
        "CommandExecution" | "command_execution" => {
            let output = item["aggregated_output"].as_str().unwrap_or_default().to_owned();
            let ended = match item["exit_code"].as_i64() {
                Some(0) => Ended::Passed(output),
                Some(_) => Ended::Failed(output),
                None => Ended::Void,
            };
            // This replaces the model's own record of the call, if the rollout has one.
            let id = item["id"].as_str().unwrap_or_default().into();
            let replaced = TranscriptEvent::Result { id, ended: Ended::Void };
            let call = whole_call(item, Act::Run(tool_calls::script(&item["command"])?), ended);
            [replaced].into_iter().chain(call).collect()
        }
        "FileChange" | "file_change" => of_changes(item),
        _ => vec![],
    })
}

fn prompt<'a>(texts: impl IntoIterator<Item = &'a str>) -> Vec<TranscriptEvent> {
    let own: Vec<&str> = texts.into_iter().filter(|text| !is_inserted(text)).collect();
    Vec::from_iter((!own.is_empty()).then(|| TranscriptEvent::Prompt(own.join("\n"), Voice::Typed)))
}

fn of_changes(item: &Value) -> Vec<TranscriptEvent> {
    let is_made = item["status"] == "completed" || item["success"] == true;
    let ended = || if is_made { Ended::Passed(String::new()) } else { Ended::Void };
    changes(&item["changes"]).into_iter().flat_map(|act| whole_call(item, act, ended())).collect()
}

fn whole_call(item: &Value, act: Act, ended: Ended) -> [TranscriptEvent; 2] {
    let ended = if item["status"] == "declined" { Ended::Rejected(None) } else { ended };
    [
        TranscriptEvent::Call { id: String::new(), act },
        TranscriptEvent::Result { id: String::new(), ended },
    ]
}

/// A rollout has the changes by path and with their content. The stream only lists the paths.
fn changes(changes: &Value) -> Vec<Act> {
    let listed = changes
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|change| Some((change["path"].as_str()?, change)));
    let by_path =
        changes.as_object().into_iter().flatten().map(|(path, change)| (path.as_str(), change));
    let act = |(path, change): (&str, &Value)| {
        let side = |sign: char| {
            let lines = change["unified_diff"].as_str().unwrap_or_default().lines();
            let hunks = lines.skip_while(|line| !line.starts_with("@@"));
            hunks.filter_map(|line| line.strip_prefix(sign)).collect::<Vec<_>>().join("\n")
        };
        let (tool, new) = match change["type"].as_str().or(change["kind"].as_str()) {
            Some("add") => ("Write", change["content"].as_str().unwrap_or_default().into()),
            Some("delete") => ("Delete", String::new()),
            _ => ("Edit", side('+')),
        };
        Act::Change { tool: tool.into(), path: path.into(), old: side('-'), new }
    };
    listed.chain(by_path).map(act).collect()
}
