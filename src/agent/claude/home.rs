//! Claude Code's own files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::system::files;

pub fn folder() -> PathBuf {
    files::located("CLAUDE_CONFIG_DIR", "~/.claude")
}

pub fn settings_file() -> PathBuf {
    folder().join("settings.json")
}

/// It has variables too.
pub fn state_file() -> PathBuf {
    match std::env::var_os("CLAUDE_CONFIG_DIR").is_some_and(|folder| !folder.is_empty()) {
        true => folder().join(".claude.json"),
        false => files::expand_home("~/.claude.json".as_ref()),
    }
}

/// The settings in `file`, or null. Claude Code ignores a broken file too.
pub fn read_settings(file: &Path) -> Value {
    files::read_text(file)
        .ok()
        .flatten()
        .and_then(|text| serde_json::from_str(&text).ok())
        .unwrap_or_default()
}

/// The settings that apply in `project`, the strongest first.
pub fn settings_in(project: &Path) -> [Value; 3] {
    [
        project.join(".claude/settings.local.json"),
        project.join(".claude/settings.json"),
        settings_file(),
    ]
    .map(|file| read_settings(&file))
}

/// The folders that `settings` name for plans and memory.
pub fn note_folders(settings: &Value, project: &Path) -> Vec<PathBuf> {
    let named = ["plansDirectory", "autoMemoryDirectory"]
        .into_iter()
        .filter_map(|key| settings[key].as_str());
    named.map(|folder| project.join(files::expand_home(folder.as_ref()))).collect()
}

/// Whether the resolved `path` is one of the agent's plans or memory files, or a folder for them.
/// `more` are folders from settings given at launch.
pub fn is_own_note(path: &Path, project: &Path, more: &[PathBuf]) -> bool {
    if path.extension().is_some_and(|end| end != "md") {
        return false;
    }
    let home = files::resolve(&folder());
    let auto_memory = path
        .strip_prefix(home.join("projects"))
        .is_ok_and(|rest| rest.iter().nth(1).is_some_and(|part| part == "memory"));
    let usual = [
        home.join("plans"),
        home.join("agent-memory"),
        project.join(".claude/agent-memory"),
        project.join(".claude/agent-memory-local"),
    ];
    let within = |folder: &PathBuf| {
        // A folder that holds the whole project would open the gate for all its Markdown.
        let folder = files::resolve(folder);
        !project.starts_with(&folder)
            && (path == folder || path.starts_with(&folder) && path.extension().is_some())
    };
    auto_memory
        || usual.iter().chain(more).any(within)
        || settings_in(project)
            .iter()
            .any(|settings| note_folders(settings, project).iter().any(within))
}
