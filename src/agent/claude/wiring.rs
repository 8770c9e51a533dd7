//! Our entries in Claude Code's settings: writing them, and recognising them again.
//!
//! The lines are `PATH hook` and `PATH statusline [--chain COMMAND]`. They stay in people's files,
//! so every later version must understand them.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::{home, plugin};
use crate::system::process;

pub const EVENTS: [&str; 7] = [
    "SessionStart",
    "UserPromptSubmit",
    "PreToolUse",
    "PostToolUse",
    "PostToolUseFailure",
    "Stop",
    "SessionEnd",
];

/// All that an unattended run needs.
pub const TOOL_EVENTS: [&str; 3] = ["PreToolUse", "PostToolUse", "PostToolUseFailure"];

/// The commands that our skills run. The store cannot be opened from inside the sandbox.
const UNSANDBOXED: [&str; 5] =
    ["queue add", "queue list", "queue show", "today show", "today pace"];

pub fn hook_command(yonabe: &Path) -> String {
    shell_words::join([&yonabe.to_string_lossy(), "hook"])
}

/// The settings by which a launch gets `events` once each, whatever else is installed.
pub fn for_launch(yonabe: &Path, events: &[&str]) -> Value {
    let settings = home::read_settings(&home::settings_file());
    // Claude Code runs identical commands only once, but for a plugin's.
    let installed = working_command(&settings, "PreToolUse");
    let command = installed.map_or_else(|| hook_command(yonabe), Into::into);
    json!({"hooks": hooks(&command, events), "env": {plugin::OWN_HOOKS_VARIABLE: "1"}})
}

/// Our line for `event`, if its binary is still there.
pub fn working_command<'a>(settings: &'a Value, event: &str) -> Option<&'a str> {
    hook_commands(&settings["hooks"][event])
        .find(|command| program_of(command, "hook").and_then(process::find).is_some())
}

/// The `hooks` setting that sends `events` to `command`. There is no matcher, so that a change to
/// `gate.gate_on` needs no new installation.
pub fn hooks(command: &str, events: &[&str]) -> Value {
    let groups = json!([{"hooks": [{"type": "command", "command": command, "timeout": 10}]}]);
    events.iter().map(|event| (*event, groups.clone())).collect()
}

/// Our `statusLine` setting, showing the one in `theirs` first and keeping its other keys.
pub fn status_line(yonabe: &Path, theirs: &Value) -> Value {
    let yonabe = yonabe.to_string_lossy();
    let chained = their_status_command(theirs);
    let chain = chained.iter().flat_map(|command| ["--chain", command]);
    let command = shell_words::join([&yonabe, "statusline"].into_iter().chain(chain));
    let ours = json!({"type": "command", "command": command});
    super::settings::merged(theirs.clone(), ours)
}

/// The program that each event's hook of ours runs.
pub fn installed(settings: &Value) -> [Option<PathBuf>; EVENTS.len()] {
    EVENTS.map(|event| program_for(settings, event))
}

pub fn program_for(settings: &Value, event: &str) -> Option<PathBuf> {
    hook_commands(&settings["hooks"][event]).find_map(|command| program_of(command, "hook"))
}

/// Adds what is missing of ours to `settings`. `name` is how the skills call the binary.
pub fn install(settings: &mut Value, yonabe: &Path, name: &str) -> Result<()> {
    let sandbox = &settings["sandbox"];
    ensure!(
        [&*settings, &settings["statusLine"], sandbox]
            .iter()
            .all(|it| shaped(it, Value::is_object))
            && shaped(&sandbox["excludedCommands"], Value::is_array),
        "statusLine or sandbox does not have the shape that Claude Code documents"
    );
    install_hooks(settings, yonabe, &EVENTS)?;
    let exclusions = UNSANDBOXED.map(|command| format!("{name} {command} *"));
    remove_exclusions(settings, |found| !exclusions.iter().any(|wanted| wanted == found));
    let ours = json!({
        "statusLine": status_line(yonabe, &settings["statusLine"]),
        "sandbox": {"excludedCommands": exclusions},
    });
    *settings = super::settings::merged(settings.take(), ours);
    Ok(())
}

/// Adds our hook for each of `events` that lacks it.
pub fn install_hooks(settings: &mut Value, yonabe: &Path, events: &[&str]) -> Result<()> {
    ensure!(
        shaped(&settings["hooks"], Value::is_object)
            && events.iter().all(|event| shaped(&settings["hooks"][event], Value::is_array)),
        "hooks does not have the shape that is documented"
    );
    let command = hook_command(yonabe);
    remove_hooks(settings, |found| found != command);
    let mut missing = events.to_vec();
    missing.retain(|event| program_for(settings, event).is_none());
    let ours = json!({"hooks": hooks(&command, &missing)});
    *settings = super::settings::merged(settings.take(), ours);
    Ok(())
}

fn shaped(value: &Value, fits: fn(&Value) -> bool) -> bool {
    value.is_null() || fits(value)
}

/// Takes our entries out, with the lists and tables that only they had filled.
pub fn uninstall(settings: &mut Value) {
    remove_hooks(settings, |_| true);
    remove_exclusions(settings, |_| true);
    if settings["statusLine"]["command"]
        .as_str()
        .is_some_and(|command| program_of(command, "statusline").is_some())
    {
        match their_status_command(&settings["statusLine"]) {
            Some(theirs) => settings["statusLine"]["command"] = theirs.into(),
            None => {
                drop(settings.as_object_mut().map(|settings| settings.shift_remove("statusLine")))
            }
        }
    }
}

fn remove_hooks(settings: &mut Value, unwanted: impl Fn(&str) -> bool) {
    let is_ours = |hook: &Value| {
        hook["command"]
            .as_str()
            .is_some_and(|command| program_of(command, "hook").is_some() && unwanted(command))
    };
    prune(settings, &["hooks", "*", "*", "hooks", "*"], &is_ours);
}

fn remove_exclusions(settings: &mut Value, unwanted: impl Fn(&str) -> bool) {
    let is_ours = |entry: &str| {
        UNSANDBOXED.iter().any(|command| entry.ends_with(&format!(" {command} *")))
            && entry.contains("yonabe")
    };
    prune(settings, &["sandbox", "excludedCommands", "*"], &|entry| {
        entry.as_str().is_some_and(|entry| is_ours(entry) && unwanted(entry))
    });
}

/// Removes the matching values at `path`, where `*` is any key or index. Returns whether `value`
/// itself should go: it matched, or this has emptied it.
fn prune(value: &mut Value, path: &[&str], matches: &dyn Fn(&Value) -> bool) -> bool {
    let Some((step, rest)) = path.split_first() else { return matches(value) };
    match value {
        Value::Array(items) if !items.is_empty() => {
            items.retain_mut(|item| !prune(item, rest, matches));
            items.is_empty()
        }
        Value::Object(fields) => {
            let before = fields.len();
            fields.retain(|key, field| {
                !((*step == "*" || key == step) && prune(field, rest, matches))
            });
            // A matcher is nothing without its hooks.
            fields.len() < before && fields.keys().all(|key| key == "matcher")
        }
        _ => false,
    }
}

/// The person's own status line command, which may already be chained behind ours.
fn their_status_command(status_line: &Value) -> Option<String> {
    let command = status_line["command"].as_str().filter(|command| !command.trim().is_empty())?;
    match program_of(command, "statusline") {
        Some(_) => shell_words::split(command)
            .ok()?
            .into_iter()
            .skip_while(|word| word != "--chain")
            .nth(1),
        None => Some(command.into()),
    }
}

fn hook_commands(groups: &Value) -> impl Iterator<Item = &str> {
    let hooks = groups
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|group| group["hooks"].as_array())
        .flatten();
    hooks.filter_map(|hook| hook["command"].as_str())
}

/// The binary that `command` runs, if it is one of our lines.
fn program_of(command: &str, subcommand: &str) -> Option<PathBuf> {
    let words = shell_words::split(command).ok()?;
    let program = PathBuf::from(words.first()?);
    let plain = words.len() == 2 || words.len() == 4 && words[2] == "--chain";
    (plain && words[1] == subcommand && program.file_name()?.to_str()?.starts_with("yonabe"))
        .then_some(program)
}
