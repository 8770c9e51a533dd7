//! Claude Code.

mod conduct;
pub(super) mod headless;
pub mod home;
pub mod hooks;
pub mod interactive;
pub(super) mod isolated;
pub mod sandbox;
pub mod settings;
pub mod status_line;
pub(super) mod stream;
pub mod transcript;
pub mod transcript_events;
pub mod wiring;

pub(super) const EFFORT_VARIABLE: &str = "CLAUDE_CODE_EFFORT_LEVEL";

/// The plugin through which a study gives an arm its skills.
pub const PLUGIN: &str = "skills";
