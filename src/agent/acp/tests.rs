use serde_json::{Value, json};

use super::*;
use crate::agent::{Ending, FaultKind, Input, Observed, Tokens};

struct Talk {
    client: Client,
    observed: Observed,
    input: Input,
}

impl Talk {
    /// With the first prompt sent.
    fn open(purpose: Purpose) -> Self {
        let client = Client::new(&Vendor::UNKNOWN, purpose, "/work".as_ref(), None);
        let mut talk = Self { client, observed: Observed::default(), input: Input::default() };
        talk.client.start("Do it", &mut talk.input);
        talk.hear(json!({"id": 1, "result": {"protocolVersion": 1}}));
        let sent = talk.hear(json!({"id": 2, "result": {"sessionId": "s"}}));
        assert_eq!(sent["method"], "session/prompt");
        talk
    }

    /// Returns the last message that we have sent since.
    fn hear(&mut self, mut message: Value) -> Value {
        message["jsonrpc"] = "2.0".into();
        self.client.read(&message.to_string(), &mut self.observed, &mut self.input);
        let last = self.input.pending.drain(..).next_back();
        last.map_or(Value::Null, |line| serde_json::from_str(&line).unwrap())
    }

    fn ask(&mut self, kind: &str) -> Value {
        let options = ["allow_always", "allow_once", "reject_once"]
            .map(|kind| json!({"optionId": kind, "name": kind, "kind": kind}));
        let call = json!({"toolCallId": kind, "title": "x", "kind": kind});
        let params = json!({"sessionId": "s", "toolCall": call, "options": options});
        let asked = json!({"id": 0, "method": "session/request_permission", "params": params});
        self.hear(asked)["result"]["outcome"]["optionId"].clone()
    }

    fn end_turn(&mut self, id: u32, usage: Value) -> Value {
        self.hear(json!({"id": id, "result": {"stopReason": "end_turn", "usage": usage}}))
    }
}

fn update(update: Value) -> Value {
    let params = json!({"sessionId": "s", "update": update});
    json!({"jsonrpc": "2.0", "method": "session/update", "params": params})
}

fn words(text: &str) -> Value {
    let content = json!({"type": "text", "text": text});
    update(json!({"sessionUpdate": "agent_message_chunk", "content": content}))
}

#[test]
fn a_reader_is_refused_all_but_reading_and_is_asked_again_if_it_gives_up() {
    let mut talk = Talk::open(Purpose::Read(None));
    assert_eq!(talk.ask("read"), "allow_once");
    for kind in ["edit", "execute", "fetch", "switch_mode", "other", "from_the_future"] {
        assert_eq!(talk.ask(kind), "reject_once", "{kind}");
    }
    assert_eq!(talk.end_turn(4, Value::Null)["method"], "session/prompt");
    talk.hear(words("{\"a\""));
    talk.hear(words(": 1}"));
    talk.end_turn(5, Value::Null);
    assert_eq!(talk.observed.ending, Some(Ending::Finished));
    assert_eq!(talk.observed.last_message, "{\"a\": 1}");
}

#[test]
fn a_turn_of_only_words_is_a_fault_and_an_unknown_request_gets_an_error() {
    let mut talk = Talk::open(Purpose::Work);
    let answer = talk.hear(json!({"id": "a", "method": "terminal/create", "params": {}}));
    assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!("a"), &json!(-32601)));
    talk.hear(words("Try later."));
    talk.end_turn(4, Value::Null);
    assert_eq!(talk.observed.ending, Some(Ending::fault(FaultKind::Stalled, "Try later.")));
    assert!(talk.input.is_closed);
}

#[test]
fn the_wrap_up_follows_a_cancelled_turn_and_the_tokens_of_both_add_up() {
    let mut talk = Talk::open(Purpose::Work);
    assert_eq!(talk.ask("execute"), "allow_once");
    talk.client.wrap_up("Wrap up", &mut talk.input);
    assert!(talk.input.pending[0].contains("session/cancel"));
    let usage = |input, total| {
        json!({
        "inputTokens": input, "outputTokens": 5, "cachedReadTokens": 90, "totalTokens": total,
        })
    };
    // The cached ones are among the input in the first, and apart in the second.
    assert_eq!(talk.end_turn(4, usage(100, 105))["params"]["prompt"][0]["text"], "Wrap up");
    assert_eq!(talk.observed.ending, None);
    talk.end_turn(5, usage(10, 105));
    assert_eq!(talk.observed.tokens, Some(Tokens { input: 20, cached_input: 180, output: 10 }));
}

#[test]
fn tokens_are_unknown_once_a_turn_has_gone_uncounted() {
    let mut talk = Talk::open(Purpose::Work);
    talk.ask("edit");
    talk.client.wrap_up("Wrap up", &mut talk.input);
    talk.end_turn(4, Value::Null);
    talk.end_turn(5, json!({"inputTokens": 1, "outputTokens": 1, "totalTokens": 2}));
    assert_eq!((talk.observed.ending, talk.observed.tokens), (Some(Ending::Finished), None));
}

#[test]
fn reported_dollars_past_the_cap_end_the_turn() {
    let mut talk = Talk::open(Purpose::Work);
    talk.client.cap_usd = 1.0;
    let cost = json!({"amount": 1.5, "currency": "USD"});
    let spent = json!({"sessionUpdate": "usage_update", "used": 1, "size": 9, "cost": cost});
    assert_eq!(talk.hear(update(spent))["method"], "session/cancel");
    talk.end_turn(4, Value::Null);
    assert_eq!(talk.observed.ending, Some(Ending::OutOfBudget));
    assert!(talk.input.is_closed);
}

#[test]
fn the_log_joins_the_pieces_of_a_message_and_tells_a_call_once() {
    let call = |kind: &str, status: &str, input: Value| {
        update(json!({
            "sessionUpdate": kind, "toolCallId": "1", "title": "bash", "kind": "execute",
            "status": status, "rawInput": input,
        }))
    };
    let lines = [
        words("I wi"),
        words("ll look.\nNo"),
        words("w."),
        call("tool_call", "pending", json!({})),
        call("tool_call_update", "in_progress", json!({"command": "ls"})),
        call("tool_call_update", "completed", json!({"command": "ls"})),
    ];
    let mut narration = Narration::default();
    let told = lines.iter().flat_map(|line| narration.after(&line.to_string()).unwrap());
    assert_eq!(told.collect::<Vec<_>>(), ["I will look.", "Now.", "→ ls"]);
    assert_eq!(narration.after("a warning"), None);
}

#[test]
fn an_error_is_told_by_its_status_and_then_by_its_words() {
    for (code, message, kind) in [
        (500, "models/x is not found for API version v1beta", FaultKind::Model),
        (500, "Something broke", FaultKind::Service),
        (429, "Slow down", FaultKind::Stalled),
        (-32603, "invalid x-api-key", FaultKind::Login),
    ] {
        let mut talk = Talk::open(Purpose::Work);
        talk.hear(json!({"id": 4, "error": {"code": code, "message": message}}));
        assert_eq!(talk.observed.ending, Some(Ending::fault(kind, message)));
    }
}

#[test]
fn a_skill_whose_tool_has_failed_is_not_used() {
    let mut talk = Talk::open(Purpose::Work);
    for (name, status) in [("good", "completed"), ("bad", "failed")] {
        let call = |kind: &str, title: &str, status: &str| {
            update(json!({
                "sessionUpdate": kind, "toolCallId": name, "title": title, "status": status,
                "rawInput": {"name": name},
            }))
        };
        talk.hear(call("tool_call", "skill", "in_progress"));
        talk.hear(call("tool_call_update", "Another title", status));
    }
    let conduct = talk.observed.conduct;
    assert_eq!(Vec::from_iter(conduct.skills_used), ["good"]);
    assert_eq!(Vec::from_iter(conduct.skills_failed), ["bad"]);
}
