//! Claude Code.

pub(super) mod headless;
pub mod hooks;
pub mod sandbox;
pub mod settings;
pub(super) mod stream;
