//! GitHub Copilot CLI.

use std::path::PathBuf;

use super::Acp;
use super::vendor::{Role, Vendor, files_in};
use crate::agent::{BuiltIn, Layout, Payer};
use crate::system::files::located;

const HOME_VARIABLE: &str = "COPILOT_HOME";
const PROVIDER_VARIABLE: &str = "COPILOT_PROVIDER_BASE_URL";

inventory::submit!(BuiltIn { name: "copilot", driver: || Acp::built_in(&VENDOR) });

static VENDOR: Vendor = Vendor {
    // Its built-in server would let the model act on GitHub as the person.
    command: &["copilot", "--acp", "--no-auto-update", "--disable-builtin-mcps"],
    layout: Layout {
        tested_version: Some("1.0.102"),
        location_variables: &[HOME_VARIABLE],
        setting_prefixes: &["COPILOT_"],
        settings_format: Some("JSON"),
        sensitive_paths: &[".copilot/"],
        skill_folders: &[".github/skills"],
        ..Layout::NONE
    },
    folder: "copilot",
    settings_file: "settings.json",
    files: || {
        let groups = [
            (Role::State, "config.json"),
            (Role::Settings(&["model"]), "settings.json"),
            (Role::Guidance, "copilot-instructions.md instructions skills agents mcp-config.json"),
        ];
        files_in(&folder(), "copilot", &groups)
    },
    move_home: |command, home| {
        // It unpacks its own program into the second.
        command.env(HOME_VARIABLE, home.join("copilot")).env("COPILOT_PKG_CACHE_HOME", home);
        Ok(())
    },
    private: || vec![folder()],
    read_only: |command| {
        command.args(["--deny-tool=write", "--deny-tool=shell"]);
    },
    payer: |around| {
        (around.variable)(PROVIDER_VARIABLE).map(|_| Payer::Provider(PROVIDER_VARIABLE.into()))
    },
    has_model_flag: true,
    has_cumulative_tokens: true,
    says_errors: true,
    ..Vendor::UNKNOWN
};

fn folder() -> PathBuf {
    located(HOME_VARIABLE, "~/.copilot")
}
