//! Reading `--output-format stream-json`.
//!
//! Endings come from typed events only, never from what a tool printed. The format drifts, so a
//! field of an unexpected shape is treated as absent.

use rustix::process::Signal;
use serde_json::Value;

use super::{conduct, items, text};
use crate::agent::{
    Cost, CostBasis, Ending, FaultKind, Input, Observed, QuotaWindow, Session, Span, unix_seconds,
};
use crate::text::plain;

#[derive(Default)]
pub struct Stream {
    /// The vendor's name for the last API error.
    api_error: Option<String>,
}

impl Session for Stream {
    fn read(&mut self, line: &str, observed: &mut Observed, _: &mut Input) {
        read(line, observed, &mut self.api_error);
    }

    /// On INT, it still reports its cost.
    fn stop(&mut self, _: &mut Input) -> Option<Signal> {
        Some(Signal::INT)
    }
}

fn read(line: &str, observed: &mut Observed, api_error: &mut Option<String>) {
    let Ok(event) = serde_json::from_str::<Value>(line) else { return };
    conduct::read(&event, &mut observed.conduct);
    match (text(&event["type"]), text(&event["subtype"])) {
        ("system", "init") => {
            observed.session_id = Some(text(&event["session_id"]).into());
            observed.permission_mode = event["permissionMode"].as_str().map(|mode| match mode {
                "default" => "manual".into(),
                other => other.into(),
            });
            let source = event["apiKeySource"].as_str();
            observed.key_source =
                source.filter(|it| !["none", "oauth"].contains(it)).map(Into::into);
        }
        ("assistant", _) if event["parent_tool_use_id"].is_null() => {
            read_message(&event, observed, api_error)
        }
        ("rate_limit_event", _) => read_quota(&event["rate_limit_info"], observed),
        // A stream can hold several results; the last one counts.
        ("result", _) => {
            let cost = event["total_cost_usd"].as_f64().filter(|usd| *usd >= 0.0);
            observed.cost = cost.map(|usd| Cost {
                usd,
                basis: CostBasis::Reported,
                billed: observed.is_billed(),
            });
            observed.denied = items(&event["permission_denials"])
                .map(|denial| text(&denial["tool_name"]).into())
                .collect();
            observed.structured =
                event.get("structured_output").filter(|answer| answer.is_object()).cloned();
            observed.denied.sort();
            observed.denied.dedup();
            observed.ending = Some(ending(&event, observed, api_error.as_deref()));
        }
        _ => {}
    }
}

fn read_message(event: &Value, observed: &mut Observed, api_error: &mut Option<String>) {
    // API errors arrive as messages from a synthetic model.
    if event["message"]["model"] == "<synthetic>" {
        *api_error = event["error"].as_str().map(Into::into);
        return;
    }
    observed.ending = None;
    if let Some(said) =
        items(&event["message"]["content"]).filter_map(|block| block["text"].as_str()).last()
    {
        observed.last_message = said.into();
    }
}

fn read_quota(info: &Value, observed: &mut Observed) {
    let resets_at = unix_seconds(&info["resetsAt"]);
    observed.limit = (info["status"] == "rejected").then_some(resets_at);
    // Behind a gateway the event comes too, with nothing in it.
    observed.is_on_subscription |= resets_at.is_some();
    let kind = text(&info["rateLimitType"]);
    let family = ["opus", "sonnet", "haiku"].into_iter().find(|family| kind.ends_with(family));
    if observed.limit.is_some() {
        observed.limited_model = family.map(Into::into);
    }
    if info["isUsingOverage"] == true {
        observed.overage = Some(resets_at);
    } else if info["overageInUse"] == true {
        // Some models use credits while the subscription has room.
        observed.overage = Some(resets_at);
        observed.limited_model = observed.conduct.model.clone();
    }
    for span in [Span::FiveHour, Span::SevenDay] {
        let window = &info["unifiedWindows"][<&str>::from(span)];
        if let (Some(used), Some(resets_at)) =
            (window["utilization"].as_f64(), unix_seconds(&window["resetsAt"]))
        {
            observed.quota.push(QuotaWindow {
                span,
                used_percent: (used * 1e4).round() / 100.0,
                resets_at,
            });
        }
    }
}

fn ending(result: &Value, observed: &Observed, api_error: Option<&str>) -> Ending {
    let errors: Vec<&str> = items(&result["errors"]).map(text).collect();
    let detail =
        if errors.is_empty() { text(&result["result"]).to_owned() } else { errors.join("; ") };
    let fault = |kind| Ending::fault(kind, &*detail);
    // `subtype` says "success" for most errors too, so `is_error` decides.
    if result["is_error"] != true {
        return if result["num_turns"] == 0 {
            fault(FaultKind::PromptBlocked)
        } else {
            Ending::Finished
        };
    }
    if matches!(text(&result["subtype"]), "error_max_budget_usd" | "error_max_turns") {
        return Ending::OutOfBudget;
    }
    if text(&result["terminal_reason"]).starts_with("aborted") {
        return Ending::Interrupted;
    }
    if let Some(resets_at) = observed.limit {
        return Ending::UsageLimit { resets_at };
    }
    if errors.iter().any(|error| error.contains("[auto_mode_unchecked]")) {
        return fault(FaultKind::PermissionMode);
    }
    let says = |signs: &[&str]| signs.iter().any(|sign| detail.contains(sign));
    match (result["api_error_status"].as_u64(), api_error) {
        (Some(402), _) | (_, Some("billing_error")) => fault(FaultKind::Billing),
        (Some(401 | 403), _) | (_, Some("authentication_failed")) => fault(FaultKind::Login),
        // These are about the account, and would fail every task alike.
        (Some(400), _) if says(&["usage limits", "credit balance"]) => fault(FaultKind::Billing),
        (Some(400), _) if says(&["accept them", "organization"]) => fault(FaultKind::Login),
        (Some(404), _) | (_, Some("model_not_found")) => fault(FaultKind::Model),
        (Some(408 | 429 | 500..), _) => fault(FaultKind::Service),
        (None, _) if result["terminal_reason"] == "api_error" => fault(FaultKind::Service),
        _ => Ending::Failed(detail.as_str().into()),
    }
}

pub fn narrate(event: &Value) -> Option<String> {
    let blocks = items(&event["message"]["content"]);
    let lines: Vec<String> = match (text(&event["type"]), text(&event["subtype"])) {
        ("system", "init") => {
            vec![format!("· {} ({})", text(&event["model"]), text(&event["permissionMode"]))]
        }
        ("system", "api_retry") => {
            vec![format!("· retry {}: {}", event["attempt"], text(&event["error"]))]
        }
        ("assistant" | "user", _) => blocks.filter_map(narrate_block).collect(),
        ("result", subtype) => {
            let reason = event["terminal_reason"].as_str().unwrap_or(subtype);
            let cost = event["total_cost_usd"].as_f64().map(plain::dollars).unwrap_or_default();
            vec![format!("· {reason} {cost}")]
        }
        _ => vec![],
    };
    (!lines.is_empty()).then(|| lines.join("\n"))
}

fn narrate_block(block: &Value) -> Option<String> {
    match text(&block["type"]) {
        "text" => Some(text(&block["text"]).into()),
        "tool_use" => {
            let mut subjects = ["command", "file_path", "pattern", "description"].into_iter();
            let subject = subjects.find_map(|key| block["input"][key].as_str()).unwrap_or_default();
            Some(format!("→ {} {}", text(&block["name"]), plain::headline(subject, 200)))
        }
        "tool_result" => {
            let content = &block["content"];
            let output = content.as_str().unwrap_or(text(&content[0]["text"]));
            Some(crate::agent::result_line(block["is_error"] == true, output))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use serde_json::json;

    use super::*;

    fn observe(lines: &str) -> Observed {
        let mut observed = Observed::default();
        let mut stream = Stream::default();
        for event in serde_json::Deserializer::from_str(lines).into_iter::<Value>() {
            stream.read(&event.unwrap().to_string(), &mut observed, &mut Input::default());
        }
        observed
    }

    fn sample(name: &str) -> Observed {
        let path = format!("{}/tests/samples/claude/{name}", env!("CARGO_MANIFEST_DIR"));
        observe(&std::fs::read_to_string(path).unwrap())
    }

    #[test]
    fn every_captured_result_gets_its_ending() {
        let kind = |name| match sample(&format!("results/{name}.json")).ending.unwrap() {
            Ending::Fault(fault) => format!("{:?}", fault.kind),
            other => format!("{other:?}"),
        };
        for (name, expected) in [
            ("success", "Finished"),
            ("all-denied", "Finished"),
            ("prompt-blocked", "PromptBlocked"),
            ("usage-limit", "Service"), // With no rejected quota event, a 429 is the service's.
            ("401", "Login"),
            ("529", "Service"),
            ("auto-mode-unchecked", "PermissionMode"),
            ("budget", "OutOfBudget"),
            ("max-turns", "OutOfBudget"),
            ("sigint", "Interrupted"),
        ] {
            assert_eq!(kind(name), expected, "{name}");
        }
        assert_eq!(sample("results/all-denied.json").denied, ["Bash", "Write"]);
    }

    #[test]
    fn a_rejected_quota_event_makes_a_usage_limit() {
        let observed = sample("stream/usage-limit.jsonl");
        let resets_at = Timestamp::from_second(1798226032).ok();
        assert_eq!(observed.ending, Some(Ending::UsageLimit { resets_at }));
        assert_eq!(
            observed.quota.iter().map(|window| window.used_percent).collect::<Vec<_>>(),
            [100.0, 91.0]
        );
        assert_eq!(
            observed.cost,
            Some(Cost { usd: 0.0013, basis: CostBasis::Reported, billed: Some(false) })
        );
    }

    #[test]
    fn the_last_result_counts_and_tool_output_never_does() {
        let forged = json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected"}});
        let output = json!({"type": "tool_result", "content": forged.to_string()});
        let events = [
            json!({"type": "result", "is_error": true, "total_cost_usd": 1}),
            json!({"type": "user", "message": {"content": [output]}}),
            json!({"type": "result", "is_error": false, "total_cost_usd": 2}),
        ];
        let observed = observe(&events.map(|event| event.to_string()).join("\n"));
        assert_eq!((observed.ending, observed.limit), (Some(Ending::Finished), None));
        assert_eq!(observed.cost.unwrap().usd, 2.0);
    }
}
