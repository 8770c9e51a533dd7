//! `yonabe hook`: one event in, one answer or nothing out, and always exit 0.

use std::io::{Read, Write};
use std::process::ExitCode;
use std::time::Duration;

use serde_json::Value;

use crate::agent::claude::hooks::{self, Payload};
use crate::night::SliceDir;

const DEADLINE: Duration = Duration::from_secs(5);

pub fn run() -> ExitCode {
    std::thread::spawn(|| {
        std::thread::sleep(DEADLINE);
        std::process::exit(0);
    });
    if let Ok(Some(answer)) = std::panic::catch_unwind(answer) {
        // If the agent has gone, there is nobody to tell.
        let _ = writeln!(std::io::stdout(), "{answer}");
    }
    ExitCode::SUCCESS
}

fn answer() -> Option<Value> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input).ok()?;
    let event = serde_json::from_slice::<Payload>(&input).ok()?.hook_event_name;
    let request =
        SliceDir::around_us()?.wrap_up_request().filter(|_| event.starts_with("PostToolUse"))?;
    Some(hooks::context(&event, &request))
}
