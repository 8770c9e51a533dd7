//! `check`: the agent asks the runner to try its work.

use std::process::ExitCode;

use anyhow::Result;

use super::Ui;
use super::run::NOT_VERIFIED;
use crate::ops::check;

/// Inside a slice: have the runner try the task's check on the present work
///
/// It prints the failing tests, and whether the work would be verified or why not. Exits 0 if it
/// would be, and 3 if not. The answer is advice: the runner judges the commit after the slice.
#[derive(clap::Args)]
pub struct Args {}

pub fn run(ui: &Ui) -> Result<ExitCode> {
    let answer = check::ask_the_runner()?;
    ui.data(|| Ok(serde_json::to_value(&answer)?), || Ok(answer.text.clone()))?;
    Ok(if answer.would_be_verified { ExitCode::SUCCESS } else { NOT_VERIFIED.into() })
}
