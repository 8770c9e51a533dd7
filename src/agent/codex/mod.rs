//! Codex CLI. It has no dollar cap, and reports tokens and no dollars.

mod driver;
mod isolated;
mod rollout;
mod stream;
mod transcript_events;

use std::path::PathBuf;

use crate::system::files;

fn home() -> PathBuf {
    std::env::var_os("CODEX_HOME")
        .filter(|home| !home.is_empty())
        .map_or(files::expand_home("~/.codex".as_ref()), PathBuf::from)
}
