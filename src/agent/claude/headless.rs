//! The command lines of `claude -p`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{EFFORT_VARIABLE, settings, wiring};
use crate::agent::{Confinement, Request, Terms};
use crate::system::{files, process};

const FORBIDDEN: [&str; 4] =
    ["Bash(git push:*)", "Bash(gh pr create:*)", "Bash(gh pr merge:*)", "Bash(*yonabe queue add*)"];

/// What every job starts from.
pub fn command(request: &Request, terms: &Terms) -> Command {
    let mut command = process::command(super::PROGRAM);
    command.args(["-p", "--output-format", "stream-json", "--verbose"]);
    command.args(request.model.iter().flat_map(|model| ["--model", model]));
    command.args(["--max-budget-usd", &terms.cap_usd.to_string()]);
    command
}

pub fn for_slice(
    command: &mut Command,
    request: &Request,
    terms: &Terms,
    outbox: &Path,
) -> Result<()> {
    let mut ours = unattended_settings(request, terms, outbox);
    ours["permissions"]["allow"] = json!(["Bash(yonabe done:*)", "Bash(yonabe defer:*)"]);
    let hook = wiring::hook_command_for_launch(&process::own_path()?);
    ours["hooks"] = wiring::hooks(&hook, &["PostToolUse", "PostToolUseFailure"]);
    configure_with(command, request, terms, ours)
}

pub fn for_reading(command: &mut Command, request: &Request, schema: &Value) {
    let settings = json!({"disableAllHooks": true, "env": {EFFORT_VARIABLE: request.effort}});
    command
        .args(["--no-session-persistence", "--strict-mcp-config"])
        .args(["--tools=Read,Grep,Glob", "--permission-mode", "dontAsk"])
        .args(["--settings", &settings.to_string()])
        .args(["--effort", &request.effort.to_string()])
        .args(["--json-schema", &schema.to_string()])
        .env("CLAUDE_CODE_DISABLE_AUTO_MEMORY", "1");
}

pub fn for_answer(command: &mut Command) {
    command.args(["--no-session-persistence", "--strict-mcp-config", "--tools="]);
    command.args(["--settings", r#"{"disableAllHooks":true}"#]);
}

pub fn configure_with(
    command: &mut Command,
    request: &Request,
    terms: &Terms,
    ours: Value,
) -> Result<()> {
    let (extra_args, theirs) = settings::extract(terms.extra_args)?;
    let settings_file = terms.scratch.join("settings.json");
    files::write_atomically(&settings_file, settings::merged(theirs, ours).to_string())?;
    command.args(["--permission-mode", terms.permission_mode]);
    command.args(["--effort", &request.effort.to_string()]);
    command.arg("--settings").arg(settings_file).args(extra_args);
    // A background command would keep the process alive for ten minutes after its answer.
    command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    Ok(())
}

pub fn unattended_settings(request: &Request, terms: &Terms, outbox: &Path) -> Value {
    let mut sandbox = match terms.sandbox {
        Confinement::On => json!({
            "enabled": true,
            "failIfUnavailable": true,
            "autoAllowBashIfSandboxed": true,
            "allowUnsandboxedCommands": false,
        }),
        Confinement::Off => json!({"enabled": false}),
        Confinement::Unavailable => json!({}),
    };
    sandbox["filesystem"] = json!({"allowWrite": [outbox]});
    json!({
        "sandbox": sandbox,
        "env": {EFFORT_VARIABLE: request.effort},
        "permissions": {"deny": FORBIDDEN},
    })
}
