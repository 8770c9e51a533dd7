//! What Claude Code's sandbox needs and what it leaves behind.

use std::time::Duration;

use crate::system::process;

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

/// Whether the sandbox works here. Installed is not enough: a container may forbid namespaces.
pub fn available() -> bool {
    if cfg!(target_os = "macos") {
        return true;
    }
    let mut probe = process::command("bwrap");
    probe.args([
        "--ro-bind",
        "/",
        "/",
        "--unshare-net",
        "--unshare-pid",
        "--proc",
        "/proc",
        "true",
    ]);
    process::find("socat").is_some()
        && process::capture(&mut probe, Duration::from_secs(10))
            .is_ok_and(|output| output.status.success())
}
