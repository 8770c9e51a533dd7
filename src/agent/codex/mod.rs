//! Codex CLI. It cannot commit in its sandbox, has no dollar cap, and reports tokens and no dollars.

pub(super) mod isolated;
pub(super) mod rollout;
pub(super) mod stream;
pub mod transcript_events;

use std::path::PathBuf;
use std::process::Command;

use super::{Confinement, Headless};
use crate::system::files;

pub(super) fn configure(command: &mut Command, run: &Headless) {
    let sandbox =
        if run.sandbox == Confinement::Off { "danger-full-access" } else { "workspace-write" };
    let effort = run.effort;
    command.args(["exec", "--json", "--sandbox", sandbox]).arg("--add-dir").arg(run.outbox);
    command.args(run.model.iter().flat_map(|model| ["--model", model]));
    // A login shell would reset PATH, and lose `yonabe done` with it.
    for setting in [
        &format!("model_reasoning_effort={effort}"),
        "approval_policy=never",
        "allow_login_shell=false",
    ] {
        command.args(["-c", setting]);
    }
    command.args(run.extra_args).arg("-");
}

pub(super) fn home() -> PathBuf {
    std::env::var_os("CODEX_HOME")
        .filter(|home| !home.is_empty())
        .map_or(files::expand_home("~/.codex".as_ref()), PathBuf::from)
}

/// Another provider has its own key, of which `codex login status` knows nothing.
pub(super) fn uses_another_provider() -> bool {
    let config = files::read_text(&home().join("config.toml"))
        .ok()
        .flatten()
        .and_then(|text| text.parse::<toml::Table>().ok());
    config.is_some_and(|config| {
        config.get("model_provider").is_some_and(|provider| provider.as_str() != Some("openai"))
    })
}
