//! What would pay for a run of Claude Code.

use serde_json::Value;

use super::{home, settings};
use crate::agent::{Login, Payer, Surroundings};
use crate::system::checkout::Checkout;

const KEYS: [&str; 2] = ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"];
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
    let layers_in = |folder| [&[passed.clone()][..], &home::settings_in(folder)].concat();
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
    key.or(helper).map(|source| Payer::Key(source.into()))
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

/// `layers` are settings, the strongest first. Their variables override the environment.
fn is_on(name: &str, layers: &[Value], around: &Surroundings) -> bool {
    let set = layers.iter().map(|settings| &settings["env"][name]).find(|value| !value.is_null());
    let text = |value: &Value| value.as_str().map_or(value.to_string(), Into::into);
    let value = set.map(text).or_else(|| (around.variable)(name)).unwrap_or_default();
    !["", "0", "false", "no", "off"].contains(&value.trim().to_lowercase().as_str())
}
