//! The plugin's hook gives way to one that `init` or a launch has wired, so that none fires twice.

use std::path::PathBuf;

use crate::agent::claude::hooks::Event;
use crate::agent::claude::{home, plugin, wiring};
use crate::agent::codex;

/// Whether this is the plugin's call, and another call gets the same event.
pub fn is_second_call(event: &Event) -> bool {
    if !std::env::args_os().any(|arg| arg == plugin::HOOK_FLAG) {
        return false;
    }
    let is_wired = |settings| wiring::working_command(&settings, &event.name).is_some();
    if event.is_from_codex {
        return is_wired(home::read_settings(&codex::hooks::file()));
    }
    let project = std::env::var_os("CLAUDE_PROJECT_DIR").map_or(event.cwd.clone(), PathBuf::from);
    std::env::var_os(plugin::OWN_HOOKS_VARIABLE).is_some()
        || home::settings_in(&project).into_iter().any(is_wired)
}
