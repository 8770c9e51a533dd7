//! Our plugin, as Codex records it. Codex installs Claude Code's plugins as they are.

use toml::Table;

use crate::agent::claude::plugin::is_ours;

/// The id under which it is installed and switched on.
pub fn enabled() -> Option<String> {
    let config = super::read_config();
    let is_off = |table: Option<&toml::Value>, key: &str| {
        table.and_then(|it| it.get(key)?.as_bool()) == Some(false)
    };
    let (id, _) = installations(&config).find(|(_, entry)| !is_off(Some(entry), "enabled"))?;
    (!is_off(config.get("features"), "plugins")).then(|| id.clone())
}

/// A shell command for each installation, which removes it.
pub fn removal_commands() -> Vec<String> {
    installations(&super::read_config())
        .map(|(id, _)| shell_words::join([super::PROGRAM, "plugin", "remove", id]))
        .collect()
}

fn installations(config: &Table) -> impl Iterator<Item = (&String, &toml::Value)> {
    let plugins = config.get("plugins").and_then(toml::Value::as_table);
    plugins.into_iter().flatten().filter(|(id, _)| is_ours(id))
}
