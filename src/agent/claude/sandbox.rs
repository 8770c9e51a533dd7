//! Claude Code's sandbox: what it needs, how it is set, and what it leaves behind.

use serde_json::{Value, json};

use super::home;
use crate::agent::{Confinement, Terms};
use crate::system::process;
use crate::system::sandbox::{self, Shortfall};

pub const PLACEHOLDERS: &[&str] = &[
    ".bash_profile",
    ".bashrc",
    ".gitconfig",
    ".gitmodules",
    ".idea",
    ".mcp.json",
    ".profile",
    ".ripgreprc",
    ".vscode",
    ".zprofile",
    ".zshrc",
    ".claude/agents",
    ".claude/commands",
    ".claude/hooks",
    ".claude/launch.json",
    ".claude/loop.md",
    ".claude/output-styles",
    ".claude/routines",
    ".claude/scheduled_tasks.json",
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/skills",
    ".claude/workflows",
];

/// Left in the repository's common git directory, it blocks every `git config`.
pub const GIT_PLACEHOLDER: &str = "config.lock";

pub fn shortfall() -> Option<Shortfall> {
    // Its filter for Unix sockets is applied in a second user namespace.
    missing_program().or_else(sandbox::nesting_shortfall)
}

pub fn settings(terms: &Terms) -> Value {
    match terms.sandbox {
        Confinement::On => json!({
            "enabled": true,
            "failIfUnavailable": true,
            "autoAllowBashIfSandboxed": true,
            "allowUnsandboxedCommands": false,
            // Otherwise, in auto mode, the model can name more domains on each call.
            "network": {"strictAllowlist": true, "allowedDomains": terms.allowed.domains},
        }),
        // It notices that itself, and then does as the person's settings say.
        Confinement::Unavailable if missing_program().is_some() => json!({}),
        Confinement::Off | Confinement::Unavailable => json!({"enabled": false}),
    }
}

/// Whether `word` is among what the person's settings or arguments allow.
pub fn person_allows(word: &str, theirs: &Value, args: &[String]) -> bool {
    let allows = |settings: &Value| {
        let lists = [&settings["permissions"]["allow"], &settings["sandbox"]["network"]];
        lists.iter().any(|list| list.to_string().contains(word))
    };
    allows(theirs)
        || allows(&home::read_settings(&home::settings_file()))
        || args.iter().any(|arg| arg.contains(word))
}

fn missing_program() -> Option<Shortfall> {
    let needed = [("bwrap", "bubblewrap"), ("socat", "socat")];
    let missing = needed.iter().filter(|(program, _)| process::find(program).is_none());
    let packages: Vec<&str> = missing.map(|(_, package)| *package).collect();
    let lacks = cfg!(target_os = "linux") && !packages.is_empty();
    lacks.then(|| Shortfall::NotInstalled(packages.join(" ")))
}
