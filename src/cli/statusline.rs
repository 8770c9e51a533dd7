use std::io::Read;

use anyhow::Result;

use super::Ui;
use crate::config::{Config, Paths};
use crate::ops::{Permit, status_line};
use crate::setup::faults;
use crate::status::line;
use crate::text::plain;

/// Print Claude Code's status line, and keep the quota readings that it is given on standard input
#[derive(clap::Args)]
pub struct Args {
    /// Your own status line command, whose output comes first
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    chain: Option<String>,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let permit = Permit::get()?;
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    let ours = Paths::locate().and_then(|paths| {
        let config = Config::load(&paths.config_file()).unwrap_or_default();
        ui.speak(config.language());
        status_line::ours(permit, &config, &paths, &input)
    });
    let ours = ours.inspect_err(faults::log).unwrap_or("yonabe: run `yonabe doctor`".into());
    let theirs = args
        .chain
        .as_ref()
        .and_then(|command| line::theirs(command, &input).inspect_err(faults::log).ok());
    // Theirs keeps its colours.
    ui.line_raw(
        &theirs
            .into_iter()
            .filter(|line| !line.is_empty())
            .chain([plain::inert(&ours)])
            .collect::<Vec<_>>()
            .join("\n"),
    )
}
