//! Claude Code. Its public modules are for the launcher: `start`, the hooks and `init`.

mod billing;
mod conduct;
mod driver;
mod headless;
pub mod home;
pub mod hooks;
pub mod interactive;
mod isolated;
pub mod plugin;
mod sandbox;
pub mod settings;
pub mod status_line;
mod stream;
pub mod transcript;
mod transcript_events;
pub mod wiring;

use serde_json::Value;

pub const PROGRAM: &str = "claude";
const EFFORT_VARIABLE: &str = "CLAUDE_CODE_EFFORT_LEVEL";
/// The plugin through which a study gives an arm its skills.
const PLUGIN: &str = "skills";

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn items(value: &Value) -> impl Iterator<Item = &Value> {
    value.as_array().into_iter().flatten()
}
