//! Asking an agent whether it could start, without a model call.

use std::time::Duration;

use anyhow::Result;

use crate::agent::{Agent, Fault, FaultKind};
use crate::config::Config;
use crate::exec::{Event, Lines, Scope};
use crate::system::process;
use crate::text::message;

const LIMIT: Duration = Duration::from_secs(30);

/// What keeps the agent from starting: it is missing, or has no login. A login that is there but
/// has expired shows only when the model is called.
pub fn fault(config: &Config, agent: &Agent) -> Option<Fault> {
    if process::find(agent.program()).is_none() {
        return Some(Fault::new(FaultKind::Launch, agent.program()));
    }
    check(config, agent, agent.login_check()?)
        .unwrap_or_else(|error| Some(Fault::new(FaultKind::Launch, &error)))
}

fn check(config: &Config, agent: &Agent, args: &[&str]) -> Result<Option<Fault>> {
    let scratch = tempfile::tempdir()?;
    let scope = Scope::new(config, Some(agent), scratch.path());
    let mut command = process::command(agent.program());
    command.args(args);
    let mut process = scope.spawn(command, Lines::Text)?;
    while process.running_for() < LIMIT {
        let Event::Exited(status) = process.next_event()? else { continue };
        let withheld = scope.withheld_keys();
        let kind = if withheld.is_empty() { FaultKind::Login } else { FaultKind::ApiKeyDropped };
        return Ok((!status.success()).then(|| Fault::new(kind, &*withheld.join(", "))));
    }
    let program = agent.program();
    let seconds = LIMIT.as_secs();
    anyhow::bail!(message!(
        "{program} did not finish in {seconds} s",
        "{program} が {seconds} 秒以内に終了しませんでした"
    ))
}
