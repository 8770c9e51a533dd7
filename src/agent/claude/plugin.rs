//! Our plugin, as Claude Code records it. Its files are in `plugin/`, at the top of the repository.
//!
//! Claude Code runs a plugin's hooks beside those in its settings, even if they are the same line.

use std::path::Path;

use serde_json::Value;

use super::{home, items};

/// The plugin's hook line has it, and stays in people's caches: every later version must know it.
pub const HOOK_FLAG: &str = "--plugin";
/// Set in a launch that brings our hooks in its `--settings`, which a hook cannot read.
pub const OWN_HOOKS_VARIABLE: &str = "YONABE_OWN_HOOKS";

/// An id is `PLUGIN@MARKETPLACE`, and anyone's marketplace may list ours.
pub fn is_ours(id: &str) -> bool {
    id.starts_with("yonabe@")
}

/// The id under which it is installed and switched on in `project`.
pub fn enabled_in(project: &Path) -> Option<String> {
    let layers = home::settings_in(project);
    installations().into_iter().map(|(id, _)| id).find(|id| {
        layers.iter().find_map(|settings| settings["enabledPlugins"][id].as_bool()) == Some(true)
    })
}

/// The `enabledPlugins` setting that switches it off, whoever has switched it on in `project`.
pub fn switched_off(project: &Path) -> Value {
    let layers = home::settings_in(project);
    let named = layers.iter().filter_map(|settings| settings["enabledPlugins"].as_object());
    named.flatten().filter(|(id, _)| is_ours(id)).map(|(id, _)| (id, false)).collect()
}

/// A shell command for each installation, which removes it.
pub fn removal_commands() -> Vec<String> {
    let command = |(id, entry): (String, Value)| {
        let scope = entry["scope"].as_str().unwrap_or("user");
        let remove = shell_words::join(["claude", "plugin", "uninstall", &id, "--scope", scope]);
        match entry["projectPath"].as_str() {
            Some(project) => format!("cd {} && {remove}", shell_words::quote(project)),
            None => remove,
        }
    };
    installations().into_iter().map(command).collect()
}

fn installations() -> Vec<(String, Value)> {
    let record = home::read_settings(&home::folder().join("plugins/installed_plugins.json"));
    let ours = record["plugins"].as_object().into_iter().flatten().filter(|(id, _)| is_ours(id));
    ours.flat_map(|(id, entries)| items(entries).map(|entry| (id.clone(), entry.clone()))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::agent::claude::wiring;

    #[test]
    fn the_plugins_hooks_are_those_that_init_writes() {
        // Whatever goes wrong, a missing binary included, the event is read and the status is 0.
        let line = format!("yonabe hook {HOOK_FLAG} 2>/dev/null || cat >/dev/null");
        let mut wanted = json!({"hooks": wiring::hooks(&line, &wiring::EVENTS)});
        // Codex warns of a longer one, and Claude Code gives a plugin less in any case.
        wanted["hooks"]["SessionEnd"][0]["hooks"][0]["timeout"] = 3.into();
        let found = include_str!("../../../plugin/hooks/hooks.json");
        assert_eq!(serde_json::from_str::<Value>(found).unwrap(), wanted);
    }

    #[test]
    fn the_plugin_has_the_version_in_cargo_toml() {
        let manifest = include_str!("../../../plugin/.claude-plugin/plugin.json");
        let manifest: Value = serde_json::from_str(manifest).unwrap();
        assert_eq!(manifest["version"], env!("CARGO_PKG_VERSION"));
    }
}
