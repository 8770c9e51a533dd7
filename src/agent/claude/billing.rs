//! What would pay for a run of Claude Code.

use serde_json::{Value, json};

use super::{home, settings};
use crate::agent::{Login, Payer, Surroundings};
use crate::system::checkout::Checkout;

const KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
const HEADERS: &str = "ANTHROPIC_CUSTOM_HEADERS";
const PROVIDERS: [&str; 7] = [
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
];

pub fn payer(around: &Surroundings) -> Option<Payer> {
    let passed = settings::extract(around.args).map(|(_, settings)| settings).unwrap_or_default();
    let outer = [passed, json!({"env": home::read_settings(&home::state_file())["env"]})];
    let layers_in = |folder| [&outer[..1], &home::settings_in(folder), &outer[1..]].concat();
    let layers = layers_in(around.folder);
    if let Some(name) = PROVIDERS.into_iter().find(|name| is_on(name, &layers, around)) {
        // A task's files are the agent's to write.
        let checkout = Checkout::around(around.folder);
        let theirs = layers_in(checkout.as_ref().map_or(around.folder, Checkout::main_root));
        let is_theirs = is_on(name, &theirs, around);
        return Some(if is_theirs { Payer::Provider } else { Payer::ForeignProvider }(name.into()));
    }
    let key = KEYS.into_iter().find(|name| is_on(name, &layers, around));
    let helper = layers.iter().find_map(|settings| settings["apiKeyHelper"].as_str());
    let helper = helper.filter(|command| !command.is_empty()).map(|_| "apiKeyHelper");
    let headers = value_of(HEADERS, &layers, around).to_lowercase();
    let has_key = ["x-api-key", "authorization"]
        .iter()
        .any(|name| headers.lines().any(|it| it.trim().starts_with(name)));
    key.or(helper).or(has_key.then_some(HEADERS)).map(|source| Payer::Key(source.into()))
}

/// From `claude auth status`.
pub fn login(output: &str) -> Login {
    let status: Value = serde_json::from_str(output).unwrap_or_default();
    let is_own_service = status["apiProvider"].as_str().is_none_or(|name| name == "firstParty");
    let text = |key: &str| status[key].as_str().filter(|text| is_own_service && *text != "none");
    let key_source = text("apiKeySource").map(Into::into);
    let expires_at = text("loginExpiresAt").filter(|_| key_source.is_none());
    Login { expires_at: expires_at.and_then(|at| at.parse().ok()), key_source }
}

fn is_on(name: &str, layers: &[Value], around: &Surroundings) -> bool {
    let value = value_of(name, layers, around).trim().to_lowercase();
    !["", "0", "false", "no", "off"].contains(&value.as_str())
}

/// `layers` are settings, the strongest first. Their variables override the environment.
fn value_of(name: &str, layers: &[Value], around: &Surroundings) -> String {
    let set = layers.iter().map(|settings| &settings["env"][name]).find(|value| !value.is_null());
    let text = |value: &Value| value.as_str().map_or(value.to_string(), Into::into);
    set.map(text).or_else(|| (around.variable)(name)).unwrap_or_default()
}
