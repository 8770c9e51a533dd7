//! The command lines of `claude -p`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{EFFORT_VARIABLE, sandbox, settings, wiring};
use crate::agent::{Confinement, Request, Terms};
use crate::system::{files, process};

const FORBIDDEN: [&str; 7] = [
    "Bash(git push:*)",
    "Bash(gh pr create:*)",
    "Bash(gh pr merge:*)",
    "Bash(glab mr create:*)",
    "Bash(glab mr merge:*)",
    "Bash(tea:*)",
    "Bash(*yonabe queue add*)",
];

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
    ours["permissions"]["allow"] =
        json!(["check", "done", "defer"].map(|name| format!("Bash(yonabe {name}:*)")));
    let hooks = wiring::for_launch(&process::own_path()?, &wiring::TOOL_EVENTS);
    configure_with(command, request, terms, settings::merged(ours, hooks))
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
    mut ours: Value,
) -> Result<()> {
    let (extra_args, theirs) = settings::extract(terms.extra_args)?;
    let person_allows = |word| sandbox::person_allows(word, &theirs, &extra_args);
    // That tool runs outside the sandbox.
    if terms.sandbox == Confinement::On && !person_allows("WebFetch") {
        ours = settings::merged(ours, json!({"permissions": {"deny": ["WebFetch"]}}));
    }
    let has_network = person_allows("WebFetch") || person_allows("allowedDomains");
    pass_to_commands(command, terms, has_network)?;
    let settings_file = terms.scratch.join("settings.json");
    files::write_atomically(&settings_file, settings::merged(theirs, ours).to_string())?;
    command.args(["--permission-mode", terms.permission_mode]);
    command.args(["--effort", &request.effort.to_string()]);
    command.arg("--settings").arg(settings_file).args(extra_args);
    // A background command would keep the process alive for ten minutes after its answer.
    command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    Ok(())
}

/// Its shell reads that file before each command.
fn pass_to_commands(command: &mut Command, terms: &Terms, has_network: bool) -> Result<()> {
    const VARIABLE: &str = "CLAUDE_ENV_FILE";
    let theirs = std::env::var(VARIABLE).map(|file| format!(". {}\n", shell_words::quote(&file)));
    let export =
        |(name, value): (&str, String)| format!("export {name}={}\n", shell_words::quote(&value));
    let file = terms.scratch.join("variables.sh");
    let lines = theirs.into_iter().chain(terms.variables(has_network).map(export));
    files::write_atomically(&file, lines.collect::<String>())?;
    command.env(VARIABLE, file);
    Ok(())
}

pub fn unattended_settings(request: &Request, terms: &Terms, outbox: &Path) -> Value {
    let mut sandbox = sandbox::settings(terms);
    let writable = [outbox].into_iter().chain(terms.allowed.writable.iter().map(AsRef::as_ref));
    let unreadable = &terms.allowed.unreadable;
    sandbox["filesystem"] =
        json!({"allowWrite": writable.collect::<Vec<_>>(), "denyRead": unreadable});
    let reads = unreadable.iter().map(|file| format!("Read(/{})", settings::pattern(file)));
    let denied: Vec<String> = FORBIDDEN.map(String::from).into_iter().chain(reads).collect();
    // By default its Bash tool allows ten minutes.
    let longest = format!("{:.0}", terms.command_minutes.clamp(10.0, 24.0 * 60.0) * 60_000.0);
    json!({
        "sandbox": sandbox,
        "env": {EFFORT_VARIABLE: request.effort, "BASH_MAX_TIMEOUT_MS": longest},
        "permissions": {"deny": denied},
    })
}
