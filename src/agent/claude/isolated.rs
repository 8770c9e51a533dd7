//! `claude -p` with the person's login, and nothing else of theirs.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{headless, home, plugin, settings, wiring};
use crate::agent::{Isolation, Request, Terms};
use crate::system::{files, process};

const LOGIN_KEYS: [&str; 4] =
    ["apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh"];
/// Parts of the names of variables that say where the model is and how to log in there.
const LOGIN_VARIABLES: [&str; 9] = [
    "ANTHROPIC_",
    "AWS_",
    "CLAUDE_CODE_USE_",
    "_AUTH",
    "_OAUTH",
    "VERTEX",
    "CLOUD_ML",
    "_PROXY",
    "_CERT",
];

pub fn configure(
    command: &mut Command,
    request: &Request,
    terms: &Terms,
    outbox: &Path,
    isolation: &Isolation,
) -> Result<()> {
    let mut ours = headless::unattended_settings(request, terms, outbox);
    let memory_files = ["CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", ".claude/**"];
    // Those in folders above the copy load as the project's own, the home folder's among them.
    let above = request.folder.ancestors().skip(1);
    ours["claudeMdExcludes"] = above
        .flat_map(|folder| memory_files.map(|name| format!("{}/{name}", settings::pattern(folder))))
        .collect();
    // The project's own settings are read, and may switch it on.
    ours["enabledPlugins"] = plugin::switched_off(request.folder);
    if isolation.with_memory {
        ours["hooks"] =
            wiring::hooks(&wiring::hook_command(&process::own_path()?), &wiring::TOOL_EVENTS);
    }
    let unreadable =
        isolation.unreadable.iter().map(|path| format!("Read(/{}/**)", settings::pattern(path)));
    let hidden = json!({
        "sandbox": {"filesystem": {"denyRead": isolation.unreadable}},
        "permissions": {"deny": unreadable.collect::<Value>()},
    });
    let ours = settings::merged(ours, hidden);
    let arms = isolation.settings.map_or(Ok(json!({})), serde_json::from_str)?;
    headless::configure_with(
        command,
        request,
        terms,
        settings::merged(settings::merged(persons_login(), arms), ours),
    )?;

    command.args(["--setting-sources=project", "--strict-mcp-config", "--no-session-persistence"]);
    command.env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
    if !isolation.skills.is_empty() {
        let plugin = terms.scratch.join("plugin");
        files::write_atomically(
            &plugin.join(".claude-plugin/plugin.json"),
            json!({"name": super::PLUGIN}).to_string(),
        )?;
        for (name, folder) in &isolation.skills {
            files::copy_tree(folder, &plugin.join("skills").join(name))?;
        }
        command.arg("--plugin-dir").arg(plugin);
    }
    Ok(())
}

/// Also what they have forbidden, which protects them and gives no arm an advantage.
fn persons_login() -> Value {
    let theirs = home::read_settings(&home::settings_file());
    let variables = theirs["env"].as_object().into_iter().flatten();
    let variables = variables
        .filter(|(name, _)| LOGIN_VARIABLES.iter().any(|part| name.to_uppercase().contains(part)));
    let mut kept = json!({
        "env": variables.map(|(name, value)| (name, value.clone())).collect::<Value>(),
        "permissions": {"deny": theirs["permissions"]["deny"].as_array().unwrap_or(&vec![])},
    });
    for key in LOGIN_KEYS.into_iter().filter(|key| theirs[key].is_string()) {
        kept[key] = theirs[key].clone();
    }
    kept
}
