//! The command line of `claude -p`.

use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};

use super::{EFFORT_VARIABLE, settings, wiring};
use crate::agent::{Confinement, Headless};
use crate::system::files;

pub fn configure(command: &mut Command, run: &Headless) -> Result<()> {
    let mut ours = unattended_settings(run);
    ours["permissions"]["allow"] = json!(["Bash(yonabe done:*)", "Bash(yonabe defer:*)"]);
    let hook = wiring::hook_command_for_launch(run.yonabe);
    ours["hooks"] = wiring::hooks(&hook, &["PostToolUse", "PostToolUseFailure"]);
    configure_with(command, run, ours)
}

pub(super) fn configure_with(command: &mut Command, run: &Headless, ours: Value) -> Result<()> {
    let (extra_args, theirs) = settings::extract(run.extra_args)?;
    let settings_file = run.scratch.join("settings.json");
    files::write_atomically(&settings_file, settings::merged(theirs, ours).to_string())?;

    command.args(["-p", "--output-format", "stream-json", "--verbose"]);
    command.args(["--permission-mode", run.permission_mode, "--effort", &run.effort.to_string()]);
    command.args(run.model.iter().flat_map(|model| ["--model", model]));
    command.args(["--max-budget-usd", &run.budget_usd.to_string()]);
    command.arg("--settings").arg(settings_file).args(extra_args);
    // A background command would keep the process alive for ten minutes after its answer.
    command.env("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1");
    Ok(())
}

pub(super) fn unattended_settings(run: &Headless) -> Value {
    let mut sandbox = match run.sandbox {
        Confinement::On => json!({
            "enabled": true,
            "failIfUnavailable": true,
            "autoAllowBashIfSandboxed": true,
            "allowUnsandboxedCommands": false,
        }),
        Confinement::Off => json!({"enabled": false}),
        Confinement::Unavailable => json!({}),
    };
    sandbox["filesystem"] = json!({"allowWrite": [run.outbox]});
    json!({
        "sandbox": sandbox,
        "env": {EFFORT_VARIABLE: run.effort},
        "permissions": {
            "deny": ["Bash(git push:*)", "Bash(gh pr create:*)", "Bash(gh pr merge:*)", "Bash(*yonabe queue add*)"],
        },
    })
}
