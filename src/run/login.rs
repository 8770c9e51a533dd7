//! Asking an agent whether it could start, without a model call.

use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::conversation::Conversation;
use super::{billing, confined};
use crate::agent::{Agent, Confinement, Detail, Ending, Fault, FaultKind, Launch, Payer};
use crate::config::Config;
use crate::exec::{Event, Lines, Scope};
use crate::system::{clock, process};
use crate::text::message;

const LIMIT: Duration = Duration::from_secs(60);

/// What is known of a login that works.
#[derive(Default)]
pub struct Ready {
    pub payer: Option<Payer>,
    pub expires_at: Option<Timestamp>,
}

/// Fails if the agent is missing, has no valid login, or would be billed without leave.
pub fn check(config: &Config, agent: &Agent) -> Result<Ready, Fault> {
    if process::find(agent.program()).is_none() {
        return Err(Fault::new(FaultKind::Launch, agent.program()));
    }
    let unstarted = |error: anyhow::Error| Fault::new(FaultKind::Launch, &error);
    let scratch = tempfile::tempdir().map_err(|error| unstarted(error.into()))?;
    let scope = Scope::new(config, Some(agent), scratch.path());
    let mut ready =
        Ready { payer: billing::payer(agent, &scope, scratch.path()), expires_at: None };
    // The check knows only of a stored login.
    if let Some(args) = agent.login_check().filter(|_| ready.payer.is_none()) {
        let Some(output) = ask(&scope, agent, args).map_err(unstarted)? else {
            let withheld = scope.withheld_keys();
            let kind =
                if withheld.is_empty() { FaultKind::Login } else { FaultKind::ApiKeyDropped };
            return Err(Fault::new(kind, &*withheld.join(", ")));
        };
        let login = agent.read_login(&output);
        ready = Ready { payer: login.key_source.map(Payer::Key), expires_at: login.expires_at };
    }
    if let Some(probe) = agent.probe(scratch.path()).map_err(unstarted)? {
        fault_in(&scope, agent, probe, config).map_err(unstarted)?.map_or(Ok(()), Err)?;
    }
    if let Some(at) = ready.expires_at.filter(|at| *at <= clock::now()) {
        return Err(Fault::new(FaultKind::Login, Detail::LoginExpired(at)));
    }
    ready.payer.as_ref().and_then(|it| billing::refusal(it, &config.night)).map_or(Ok(ready), Err)
}

/// What it prints, or `None` if it fails.
fn ask(scope: &Scope, agent: &Agent, args: &[&str]) -> Result<Option<String>> {
    let mut command = process::command(agent.program());
    command.args(args).current_dir(scope.scratch());
    let mut process = scope.spawn(command, Lines::Text)?;
    let mut output = String::new();
    while process.running_for() < LIMIT {
        match process.next_event()? {
            Event::Stdout(line) => output += &line,
            Event::Exited(status) => return Ok(status.success().then_some(output)),
            _ => {}
        }
    }
    Err(too_slow(agent))
}

fn fault_in(
    scope: &Scope,
    agent: &Agent,
    mut probe: Launch,
    config: &Config,
) -> Result<Option<Fault>> {
    probe.command.current_dir(scope.scratch());
    // A login that the sandbox hides is no use at night.
    let own =
        agent.settings.confined.as_ref().filter(|_| scope.confinement() == Ok(Confinement::On));
    let policy = own.map(|own| confined::for_reading(agent, own, scope, scope.scratch(), config));
    // Its temporary folders go when it does.
    let policy = policy.transpose()?;
    let mut talk = Conversation::start(probe, "", scope, policy.as_ref())?;
    while talk.process.running_for() < LIMIT {
        if let Event::Exited(status) = talk.next_event()? {
            let stderr = scope.redactor.redact(&talk.observed.stderr).trim().into();
            let detail = Detail::Exited { stderr, wait_status: status.into_raw() };
            return Ok(Some(Fault::new(FaultKind::Launch, detail)));
        }
        if let Some(ending) = talk.observed.ending {
            scope.end();
            return Ok(if let Ending::Fault(fault) = ending { Some(fault) } else { None });
        }
    }
    Err(too_slow(agent))
}

fn too_slow(agent: &Agent) -> anyhow::Error {
    let program = agent.program();
    let seconds = LIMIT.as_secs();
    anyhow::anyhow!(message!(
        "{program} did not finish in {seconds} s",
        "{program} が {seconds} 秒以内に終了しませんでした"
    ))
}
