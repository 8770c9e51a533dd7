//! Events from a rollout, or from the stream of `codex exec --json`.

use serde_json::Value;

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
        _ => vec![],
    };
    Some(entry)
}

fn of_item(item: &Value) -> Option<Vec<TranscriptEvent>> {
    let whole_call = |act, ended| {
        [
            TranscriptEvent::Call { id: String::new(), act },
            TranscriptEvent::Result { id: String::new(), ended },
        ]
    };
    let unless_declined =
        |ended| if item["status"] == "declined" { Ended::Rejected(None) } else { ended };
    Some(match item["type"].as_str()? {
        "UserMessage" => {
            let texts =
                item["content"].as_array()?.iter().filter_map(|block| block["text"].as_str());
            let own: Vec<&str> = texts.filter(|text| !is_inserted(text)).collect();
            (!own.is_empty())
                .then(|| TranscriptEvent::Prompt(own.join("\n"), Voice::Typed))
                .into_iter()
                .collect()
        }
        "CommandExecution" | "command_execution" => {
            let output = item["aggregated_output"].as_str().unwrap_or_default().to_owned();
            let ended = match item["exit_code"].as_i64() {
                Some(0) => Ended::Passed(output),
                Some(_) => Ended::Failed(output),
                None => Ended::Void,
            };
            whole_call(Act::Run(script(&item["command"])?), unless_declined(ended)).into()
        }
        "FileChange" | "file_change" => {
            let ended = || {
                if item["status"] == "completed" {
                    Ended::Passed(String::new())
                } else {
                    Ended::Void
                }
            };
            changes(&item["changes"])
                .into_iter()
                .flat_map(|act| whole_call(act, unless_declined(ended())))
                .collect()
        }
        _ => vec![],
    })
}

/// The command without the `bash -lc` around it.
fn script(command: &Value) -> Option<String> {
    let words: Vec<String> = match command.as_str() {
        Some(line) => shell_words::split(line).ok()?,
        None => serde_json::from_value(command.clone()).ok()?,
    };
    Some(match &words[..] {
        [_, flag, script] if flag == "-lc" || flag == "-c" => script.clone(),
        _ => shell_words::join(&words),
    })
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
