//! Claude Code's status line.

use anyhow::Result;

use super::Permit;
use crate::agent::claude::status_line;
use crate::config::{Config, Paths};
use crate::status::line;

/// Our part of it. The quota readings in `input` are kept.
pub fn ours(_: Permit, config: &Config, paths: &Paths, input: &[u8]) -> Result<String> {
    line::ours(&status_line::parse(input), config, paths)
}
