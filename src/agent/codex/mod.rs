//! Codex CLI. It has no dollar cap, and reports tokens and no dollars.

mod driver;
pub mod hooks;
mod isolated;
pub mod plugin;
mod rollout;
mod sandbox;
mod stream;
mod tool_calls;
mod transcript_events;

use std::path::PathBuf;

use crate::system::files;

const PROGRAM: &str = "codex";

fn home() -> PathBuf {
    files::located("CODEX_HOME", "~/.codex")
}

/// Empty if it cannot be read. Codex itself says why.
fn read_config() -> toml::Table {
    let text = files::read_text(&home().join("config.toml")).ok().flatten();
    text.and_then(|text| text.parse().ok()).unwrap_or_default()
}
