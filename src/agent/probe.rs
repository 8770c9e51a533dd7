//! Asking an agent about itself, without a model call.

use std::time::Duration;

use super::{Agent, Fault, FaultKind, codex};
use crate::system::process;

/// The version that CI runs against.
pub fn tested_version(agent: &Agent) -> Option<&'static str> {
    match agent {
        Agent::Claude => Some("2.1.358"),
        Agent::Codex => Some("0.177.3"),
        Agent::Custom(_) => None,
    }
}

/// What keeps the agent from starting a slice: it is missing, or has no login. A login that is
/// there but has expired shows only when the model is called.
pub fn login(agent: &Agent, use_api_key: bool) -> Option<Fault> {
    if process::find(agent.program()).is_none() {
        return Some(Fault::new(FaultKind::Launch, agent.program()));
    }
    let mut command = process::command(agent.program());
    match agent {
        Agent::Claude => command.args(["auth", "status"]),
        Agent::Codex if !codex::uses_another_provider() => command.args(["login", "status"]),
        Agent::Codex | Agent::Custom(_) => return None,
    };
    let withheld = agent.withhold_keys(&mut command, use_api_key);
    match process::capture(&mut command, Duration::from_secs(30)) {
        Ok(output) if output.status.success() => None,
        Ok(_) if withheld.is_empty() => Some(Fault::new(FaultKind::Login, "")),
        Ok(_) => Some(Fault::new(FaultKind::ApiKeyDropped, &withheld.join(", "))),
        Err(error) => Some(Fault::new(FaultKind::Launch, &format!("{error:#}"))),
    }
}
