//! The hidden command that a tick starts for each of its slots.

use anyhow::Result;

use super::Ui;
use crate::night::slots::Job;
use crate::ops::{App, Permit, tick};

/// Do one job of a tick that has several slots
#[derive(clap::Args)]
pub struct Args {
    job: Job,
    id: String,
    #[arg(long)]
    slot: u32,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    tick::work(Permit::get()?, &App::open(ui)?, args.job, &args.id, args.slot, ui)
}
