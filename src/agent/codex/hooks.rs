//! Codex's hooks. Their settings, payloads and answers have Claude Code's shape.

use std::path::{Path, PathBuf};

use crate::system::process;

/// It tells of a failed command in `PostToolUse` too.
pub const EVENTS: [&str; 6] =
    ["SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop", "SessionEnd"];

pub fn file() -> PathBuf {
    super::home().join("hooks.json")
}

pub fn is_installed() -> bool {
    super::home().is_dir() || process::find(super::PROGRAM).is_some()
}

pub fn is_rollout(transcript: &Path) -> bool {
    transcript.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"rollout-"))
}
