//! `yonabe hook`: one event in, one answer or nothing out, and always exit 0.

mod answer;
mod plugin;
mod proposal;
mod remember;

use std::io::{Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde_json::Value;

use crate::agent::claude::hooks;
use crate::setup::faults;
use crate::system::clock;

const DEADLINE: Duration = Duration::from_secs(4);

pub fn run() -> ExitCode {
    // A panic's message would reach the agent's screen; it is logged as a fault instead.
    std::panic::set_hook(Box::new(|panic| faults::log(&anyhow!("{panic}"))));
    // The work stays on the main thread, whose allocator grows in larger steps.
    let _ = std::thread::Builder::new().spawn(give_up_at_the_deadline);
    match std::panic::catch_unwind(read_and_answer) {
        // If the agent has gone, there is nobody to tell.
        Ok(Ok(Some(answer))) => drop(writeln!(std::io::stdout(), "{answer}")),
        Ok(Err(error)) => faults::log(&error),
        Ok(Ok(None)) | Err(_) => {}
    }
    ExitCode::SUCCESS
}

fn give_up_at_the_deadline() {
    std::thread::sleep(DEADLINE);
    // An answer is printed whole or not at all.
    let _silence = std::io::stdout().lock();
    faults::log(&anyhow!("no answer within {} s", DEADLINE.as_secs()));
    std::process::exit(0);
}

fn read_and_answer() -> Result<Option<Value>> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    clock::start()?;
    // serde's message could quote the payload.
    let event = hooks::parse(&input)
        .map_err(|error| anyhow!("the input is not a hook event ({:?} error)", error.classify()))?;
    if plugin::is_second_call(&event) {
        return Ok(None);
    }
    answer::to(&event).with_context(|| event.name.clone())
}
