//! `codex exec` with the person's login, and nothing else of theirs. It has no switch for that, so
//! it gets a home of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use toml::Table;

use crate::agent::Isolation;
use crate::system::files;

const LOGIN_KEYS: [&str; 7] = [
    "model_provider",
    "model_providers",
    "openai_base_url",
    "chatgpt_base_url",
    "forced_login_method",
    "forced_chatgpt_workspace_id",
    "analytics",
];

/// Returns that home.
pub fn configure(command: &mut Command, scratch: &Path, isolation: &Isolation) -> Result<PathBuf> {
    let theirs = super::home();
    let ours = scratch.join("codex");
    let mut config: Table =
        files::read_text(&theirs.join("config.toml"))?.unwrap_or_default().parse()?;
    config.retain(|key, _| LOGIN_KEYS.contains(&key));
    config.extend(isolation.settings.unwrap_or_default().parse::<Table>()?);
    // With it, Codex may ignore the profile that hides the solution.
    config.remove("sandbox_mode");
    files::write_atomically(&ours.join("config.toml"), config.to_string())?;
    // A link and not a copy, so that a renewed token is the person's too.
    if theirs.join("auth.json").exists() {
        std::os::unix::fs::symlink(theirs.join("auth.json"), ours.join("auth.json"))?;
    }
    for (name, folder) in &isolation.skills {
        files::copy_tree(folder, &ours.join("skills").join(name))?;
    }
    // It finds the person's skills through HOME, while the commands that it runs need the real one.
    let real_home =
        toml::Value::from(files::expand_home("~".as_ref()).to_string_lossy().trim_end_matches('/'));
    command.args(["-c", &format!("shell_environment_policy.set.HOME={real_home}")]);
    command.args(["-c", "features.plugins=false", "-c", "features.apps=false"]);
    command.env("CODEX_HOME", &ours).env("HOME", scratch);
    Ok(ours)
}
