//! What the stream says of commands, skills, responses and tokens.

use serde_json::Value;

use super::{items, text};
use crate::agent::{Conduct, Tokens};

pub fn read(event: &Value, conduct: &mut Conduct) {
    let message = &event["message"];
    match text(&event["type"]) {
        "system" if event["subtype"] == "init" => {
            conduct.model = event["model"].as_str().map(Into::into);
            conduct.skills = Some(items(&event["skills"]).map(own_name).collect());
        }
        "assistant" if message["model"] != "<synthetic>" => {
            conduct.responses.extend(message["id"].as_str().map(Into::into));
            for block in items(&message["content"]) {
                match text(&block["name"]) {
                    "Skill" => drop(conduct.skills_used.insert(own_name(&block["input"]["skill"]))),
                    "Bash" => conduct.commands.push(text(&block["input"]["command"]).into()),
                    "Read" => conduct.note_reading(text(&block["input"]["file_path"])),
                    _ => {}
                }
            }
        }
        "result" => {
            conduct.denied_inputs = items(&event["permission_denials"])
                .map(|denial| denial["tool_input"].to_string())
                .collect();
            // Unlike `usage`, this includes subagents.
            let models = event["modelUsage"].as_object().into_iter().flat_map(|all| all.values());
            conduct.tokens = models.map(tokens).reduce(|sum, more| sum + more);
        }
        _ => {}
    }
}

/// Without the plugin in front.
fn own_name(skill: &Value) -> String {
    text(skill).rsplit([':', '/']).next().unwrap_or_default().into()
}

fn tokens(usage: &Value) -> Tokens {
    let count = |name: &str| usage[name].as_u64().unwrap_or(0);
    Tokens {
        input: count("inputTokens") + count("cacheCreationInputTokens"),
        cached_input: count("cacheReadInputTokens"),
        output: count("outputTokens"),
    }
}
