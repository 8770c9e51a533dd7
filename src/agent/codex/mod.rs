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
    std::env::var_os("CODEX_HOME")
        .filter(|home| !home.is_empty())
        .map_or(files::expand_home("~/.codex".as_ref()), PathBuf::from)
}
