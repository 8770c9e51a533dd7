//! Gemini CLI.

use std::path::PathBuf;

use super::vendor::{File, Role, Vendor, files_in};
use super::{Acp, home};
use crate::agent::{BuiltIn, Layout, Payer, Surroundings};
use crate::system::files::located;

const HOME_VARIABLE: &str = "GEMINI_CLI_HOME";

inventory::submit!(BuiltIn { name: "gemini", driver: || Acp::built_in(&VENDOR) });

static VENDOR: Vendor = Vendor {
    // A new worktree is not trusted, and it would skip GEMINI.md there.
    command: &["gemini", "--acp", "--skip-trust"],
    layout: Layout {
        tested_version: Some("0.72.0"),
        location_variables: &[HOME_VARIABLE],
        setting_prefixes: &["GEMINI_"],
        instructions_file: Some("GEMINI.md"),
        settings_format: Some("JSON"),
        sensitive_paths: &[".gemini/"],
        skill_folders: &[".gemini/skills"],
        ..Layout::NONE
    },
    folder: ".gemini",
    settings_file: "settings.json",
    files,
    move_home: |command, home| {
        // Its own sandbox cannot start inside ours.
        command.env(HOME_VARIABLE, home).env("GEMINI_SANDBOX", "false");
        Ok(())
    },
    private: || vec![folder()],
    // The person's settings may approve edits without asking.
    read_only: |command| {
        command.args(["--approval-mode", "default"]);
    },
    payer,
    has_model_flag: true,
    ..Vendor::UNKNOWN
};

fn folder() -> PathBuf {
    located(HOME_VARIABLE, "~").join(".gemini")
}

fn files() -> Vec<File> {
    let groups = [
        (Role::Login, "oauth_creds.json gemini-credentials.json"),
        (Role::Settings(&["security", "privacy", "general"]), "settings.json"),
        (Role::State, "google_accounts.json .env"),
        (Role::Guidance, "GEMINI.md skills agents commands extensions policies"),
    ];
    let shared = files_in(&located(HOME_VARIABLE, "~"), "", &[(Role::Guidance, ".agents")]);
    files_in(&folder(), ".gemini", &groups).into_iter().chain(shared).collect()
}

/// A key pays only if the person has chosen it as their login, or has chosen none.
fn payer(around: &Surroundings) -> Option<Payer> {
    let settings = home::read(&folder().join("settings.json")).unwrap_or_default();
    match settings.get("security").and_then(|it| it["auth"]["selectedType"].as_str()) {
        Some("oauth-personal") => None,
        Some(chosen) => Some(Payer::Provider(chosen.into())),
        None => ["GEMINI_API_KEY", "GOOGLE_API_KEY"]
            .into_iter()
            .find(|name| (around.variable)(name).is_some())
            .map(|name| Payer::Key(name.into())),
    }
}
