//! OpenCode.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::vendor::{File, Role, Vendor, files_in};
use super::{Acp, home};
use crate::agent::{BuiltIn, Layout, Payer, Surroundings};
use crate::system::files::{self, located};

/// It has a folder in each. The last of each is the name in the home of a run.
const FOLDERS: [(&str, &str, &str); 3] = [
    ("XDG_CONFIG_HOME", "~/.config", "config"),
    ("XDG_DATA_HOME", "~/.local/share", "data"),
    ("XDG_STATE_HOME", "~/.local/state", "state"),
];
const LOGIN_KEYS: &[&str] =
    &["provider", "enabled_providers", "disabled_providers", "model", "autoupdate", "share"];

inventory::submit!(BuiltIn { name: "opencode", driver: || Acp::built_in(&VENDOR) });

static VENDOR: Vendor = Vendor {
    command: &["opencode", "acp"],
    layout: Layout {
        tested_version: Some("1.19.5"),
        // It takes any key that it finds for a provider to use.
        api_keys: &[
            "OPENCODE_API_KEY",
            "OPENAI_API_KEY",
            "OPENROUTER_API_KEY",
            "GEMINI_API_KEY",
            "GOOGLE_GENERATIVE_AI_API_KEY",
        ],
        location_variables: &["OPENCODE_CONFIG"],
        setting_prefixes: &["OPENCODE_"],
        settings_format: Some("JSON"),
        sensitive_paths: &["opencode/auth.json"],
        skill_folders: &[".opencode/skills"],
        ..Layout::NONE
    },
    folder: "config/opencode",
    settings_file: "opencode.json",
    files,
    move_home,
    private: || vec![theirs()[1].clone()],
    read_only: |command| {
        command.env("OPENCODE_PERMISSION", r#"{"edit":"deny","bash":"deny"}"#);
    },
    payer,
    reports_dollars: true,
    ..Vendor::UNKNOWN
};

fn theirs() -> [PathBuf; 3] {
    FOLDERS.map(|(variable, usual, _)| located(variable, usual).join("opencode"))
}

fn files() -> Vec<File> {
    let [config, data, state] = theirs();
    let settings = [
        (Role::Settings(LOGIN_KEYS), "opencode.json opencode.jsonc config.json"),
        (Role::Guidance, "AGENTS.md skills agents agent commands command plugins plugin tools"),
    ];
    let all = [
        files_in(&config, "config/opencode", &settings),
        files_in(&data, "data/opencode", &[(Role::Login, "auth.json")]),
        files_in(&state, "state/opencode", &[(Role::State, "model.json")]),
    ];
    all.into_iter().flatten().collect()
}

fn move_home(command: &mut Command, home: &Path) -> Result<()> {
    for (variable, usual, name) in FOLDERS {
        files::create_private_dir(&home.join(name).join("opencode"))?;
        home::link_the_rest(&located(variable, usual), &home.join(name))?;
        command.env(variable, home.join(name));
    }
    // It also serves on loopback, where any program could give it orders.
    let mut password = [0; 16];
    getrandom::fill(&mut password)?;
    command.env("OPENCODE_SERVER_PASSWORD", u128::from_le_bytes(password).to_string());
    Ok(())
}

/// The providers for which the person has stored a key, if they have no other login.
fn payer(_: &Surroundings) -> Option<Payer> {
    let logins = home::read(&theirs()[1].join("auth.json")).ok()?;
    let are_keys = !logins.is_empty() && logins.values().all(|it| it["type"] == "api");
    are_keys.then(|| Payer::Provider(logins.keys().cloned().collect::<Vec<_>>().join(", ")))
}
