//! Reading `codex exec --json`. An `error` item or event can be a mere warning, and only
//! `turn.failed` ends a run.

use serde_json::Value;

use crate::agent::{Ending, FaultKind, Observed, Tokens};
use crate::text::{plain, words};

pub fn read(line: &str, observed: &mut Observed) {
    let Ok(event) = serde_json::from_str::<Value>(line) else { return };
    match event["type"].as_str().unwrap_or_default() {
        "thread.started" => observed.session_id = event["thread_id"].as_str().map(Into::into),
        "item.completed" if event["item"]["type"] == "agent_message" => {
            observed.last_message = event["item"]["text"].as_str().unwrap_or_default().into();
        }
        "item.completed" => {
            if let Some(command) = event["item"]["command"].as_str() {
                observed.conduct.note_reading(command);
                observed.conduct.commands.push(command.into());
            }
        }
        "turn.completed" => {
            observed.tokens = tokens(&event["usage"]);
            observed.ending = Some(Ending::Finished);
        }
        "turn.failed" => {
            observed.ending = Some(failure(event["error"]["message"].as_str().unwrap_or_default()))
        }
        _ => {}
    }
}

pub(super) fn tokens(usage: &Value) -> Option<Tokens> {
    let all_input = usage["input_tokens"].as_u64()?;
    let cached_input = usage["cached_input_tokens"].as_u64().unwrap_or(0);
    Some(Tokens {
        input: all_input.saturating_sub(cached_input),
        cached_input,
        output: usage["output_tokens"].as_u64()?,
    })
}

/// The event has only prose. The rollout, read later, says more about a usage limit.
fn failure(message: &str) -> Ending {
    let said = message.to_lowercase();
    let has = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
    // A request's id can hold any digits.
    let status = |codes: &[&str]| codes.iter().any(|code| words::mentions(&said, code));
    let kind = match () {
        () if status(&["402"])
            || has(&["quota exceeded", "out of credits", "upgrade to plus"])
                && !has(&["usage limit"]) =>
        {
            FaultKind::Billing
        }
        () if has(&["usage limit"]) => return Ending::UsageLimit { resets_at: None },
        () if has(&["status 5"]) => FaultKind::Service,
        () if status(&["401", "403"])
            || has(&["unauthorized", "log in", "sign in", "environment variable"]) =>
        {
            FaultKind::Login
        }
        () if status(&["404"]) || has(&["model is not supported", "model_not_found"]) => {
            FaultKind::Model
        }
        () if status(&["429"])
            || has(&["high demand", "capacity", "disconnected", "connection", "retry limit"]) =>
        {
            FaultKind::Service
        }
        () => return Ending::Failed(message.into()),
    };
    Ending::fault(kind, message)
}

pub fn narrate(event: &Value) -> Option<String> {
    let item = &event["item"];
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    Some(match (event["type"].as_str()?, item["type"].as_str().unwrap_or_default()) {
        ("item.started", "command_execution") => {
            format!("→ {}", plain::headline(&text(&item["command"]), 200))
        }
        ("item.completed", "command_execution") => {
            crate::agent::result_line(item["exit_code"] != 0, &text(&item["aggregated_output"]))
        }
        ("item.completed", "file_change") => format!(
            "→ edit {}",
            item["changes"]
                .as_array()?
                .iter()
                .map(|change| text(&change["path"]))
                .collect::<Vec<_>>()
                .join(" ")
        ),
        ("item.completed", "agent_message") => text(&item["text"]),
        ("turn.failed", _) => format!("· failed: {}", text(&event["error"]["message"])),
        ("turn.completed", _) => "· completed".into(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fault_is_told_by_its_status_and_not_by_digits_in_an_id() {
        for (message, kind) in [
            ("unexpected status 502 Bad Gateway, request id: req_7c9e4031", FaultKind::Service),
            ("stream disconnected, request id: a401b404", FaultKind::Service),
            ("unexpected status 401, request id: 429", FaultKind::Login),
            ("unexpected status 402 Payment Required", FaultKind::Billing),
            ("Your workspace is out of credits.", FaultKind::Billing),
        ] {
            assert_eq!(failure(message), Ending::fault(kind, message));
        }
    }
}
