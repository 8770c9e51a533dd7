//! The owner of a set of processes, with all that they run under.

use std::cell::{OnceCell, RefCell};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::rc::Rc;

use anyhow::{Result, ensure};

use super::environment::Environment;
use super::process::{Lines, Process};
use super::sandbox::{Policy, Sandbox};
use crate::agent::{Agent, Confinement, Detail, Fault, FaultKind};
use crate::config::{self, Config};
use crate::system::signals;
use crate::system::sweep::Family;
use crate::text::redact::Redactor;
use crate::text::tr;

/// Ending or dropping it ends the processes that it started and their descendants, and no others.
pub struct Scope<'a> {
    pub environment: Environment,
    pub redactor: Redactor,
    /// What setup and checks are held to. With `None` they run as the person.
    pub check_policy: Option<Policy>,
    /// What the project lets its agent have, in whichever sandbox.
    pub agent_policy: Option<Policy>,
    scratch: PathBuf,
    agent: Option<Agent>,
    agent_sandbox: config::Sandbox,
    /// Finding out starts a process.
    confinement: OnceCell<Result<Confinement, Fault>>,
    cancelled: Rc<dyn Fn() -> bool + 'a>,
    /// `None` while it has nothing running.
    family: RefCell<Option<Family>>,
    /// The one for setup and checks, and the agent's.
    sandboxes: RefCell<[Option<Sandbox>; 2]>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}", tr!("the command was interrupted", "コマンドが中断されました"))]
pub struct Cancelled;

impl<'a> Scope<'a> {
    /// Withholds the person's logins, and the keys that would bill `agent`. `scratch` is a private
    /// folder.
    pub fn new(config: &Config, agent: Option<&Agent>, scratch: &Path) -> Self {
        let night = &config.night;
        let api_keys = agent.filter(|_| !night.use_api_key).map(Agent::api_key_variables);
        Self {
            environment: Environment::new(&api_keys.unwrap_or_default(), &night.pass_env, scratch),
            redactor: Redactor::of_environment(),
            scratch: scratch.into(),
            agent: agent.cloned(),
            check_policy: None,
            agent_policy: None,
            agent_sandbox: night.sandbox,
            confinement: OnceCell::new(),
            cancelled: Rc::new(|| false),
            family: RefCell::default(),
            sandboxes: RefCell::default(),
        }
    }

    /// Also redacts these values.
    pub fn hiding(mut self, secrets: Vec<String>) -> Self {
        self.redactor = std::mem::take(&mut self.redactor).and_values(secrets);
        self
    }

    /// `cancelled` is asked several times a second. A signal to stop always cancels.
    pub fn cancelled_when(mut self, cancelled: impl Fn() -> bool + 'a) -> Self {
        self.cancelled = Rc::new(cancelled);
        self
    }

    /// A scope on the same terms, with processes of its own.
    pub fn sibling(&self) -> Self {
        Self {
            environment: self.environment.clone(),
            redactor: self.redactor.clone(),
            scratch: self.scratch.clone(),
            agent: self.agent.clone(),
            check_policy: self.check_policy.clone(),
            agent_policy: self.agent_policy.clone(),
            agent_sandbox: self.agent_sandbox,
            confinement: self.confinement.clone(),
            cancelled: Rc::clone(&self.cancelled),
            family: RefCell::default(),
            sandboxes: RefCell::default(),
        }
    }

    pub fn is_cancelled(&self) -> bool {
        (self.cancelled)() || signals::stop_requested()
    }

    pub fn ensure_not_cancelled(&self) -> Result<()> {
        ensure!(!self.is_cancelled(), Cancelled);
        Ok(())
    }

    pub fn scratch(&self) -> &Path {
        &self.scratch
    }

    /// How its agent is confined, or why it must not run.
    pub fn confinement(&self) -> Result<Confinement, Fault> {
        let find = || {
            let agent = self.agent.as_ref();
            agent.map_or(Ok(Confinement::Off), |agent| confinement_of(agent, self.agent_sandbox))
        };
        self.confinement.get_or_init(find).clone()
    }

    /// Its agent's API keys that are set here and not passed on.
    pub fn withheld_keys(&self) -> Vec<&'static str> {
        let keys = self.agent.iter().flat_map(Agent::api_key_variables);
        keys.filter(|name| self.environment.withholds(name)).collect()
    }

    /// One that its programs inherit, unless it is empty.
    pub fn variable(&self, name: &str) -> Option<String> {
        std::env::var(name)
            .ok()
            .filter(|value| !value.is_empty() && !self.environment.withholds(name))
    }

    /// `command` comes from [`crate::system::process::command`].
    pub fn spawn(&self, mut command: Command, lines: Lines) -> io::Result<Process> {
        self.environment.apply_to(&mut command);
        let mut family = self.family.borrow_mut();
        Process::watch(family.get_or_insert_with(Family::new), &mut command, lines)
    }

    /// Starts setup or a check, which may write in `folder`. Until the scope is ended, they share
    /// the sandbox of the first.
    pub fn spawn_check(&self, command: Command, folder: &Path) -> Result<Process> {
        match self.check_policy.clone() {
            Some(policy) => self.confine(0, &policy.writing(folder), command, Lines::Text),
            None => Ok(self.spawn(command, Lines::Text)?),
        }
    }

    /// Starts an agent, in our sandbox if there is a `policy`.
    pub fn spawn_agent(&self, command: Command, policy: Option<&Policy>) -> Result<Process> {
        match policy {
            Some(policy) => self.confine(1, policy, command, Lines::Json),
            None => Ok(self.spawn(command, Lines::Json)?),
        }
    }

    /// Ends all that runs in it. It can be used again afterwards.
    pub fn end(&self) {
        // This asks before it kills, while the end of a sandbox does not.
        if let Some(family) = self.family.take() {
            family.end();
        }
        self.sandboxes.take();
    }

    fn confine(
        &self,
        slot: usize,
        policy: &Policy,
        mut command: Command,
        lines: Lines,
    ) -> Result<Process> {
        let slot = &mut self.sandboxes.borrow_mut()[slot];
        let sandbox = slot.take().map_or_else(|| Sandbox::start(policy), Ok)?;
        self.environment.apply_to(&mut command);
        self.family.borrow_mut().get_or_insert_with(Family::new).mark(&mut command);
        Ok(slot.insert(sandbox).spawn(command, lines)?)
    }
}

/// How `agent` is confined under `night.sandbox`, or why it must not run.
pub fn confinement_of(agent: &Agent, setting: config::Sandbox) -> Result<Confinement, Fault> {
    if setting == config::Sandbox::Off && agent.settings.confined.is_none() {
        return Ok(Confinement::Off);
    }
    let is_needed = setting == config::Sandbox::Required || agent.capabilities().needs_sandbox;
    match agent.sandbox_shortfall() {
        None => Ok(Confinement::On),
        Some(lack) if is_needed => Err(Fault::new(FaultKind::Sandbox, Detail::NoSandbox(lack))),
        Some(_) => Ok(Confinement::Unavailable),
    }
}

impl Drop for Scope<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::exec::Event;
    use crate::system::process;

    /// Leaves a process running in a group of its own, as an agent's tool shell does.
    fn leave_a_server(scope: &Scope) -> sysinfo::Pid {
        let mut command = process::command("bash");
        command.args(["-c", "set -m; sleep 600 >/dev/null 2>&1 & echo $!"]);
        let mut shell = scope.spawn(command, Lines::Text).unwrap();
        let mut server = None;
        loop {
            match shell.next_event().unwrap() {
                Event::Stdout(pid) => server = Some(pid.parse().unwrap()),
                Event::Exited(_) => return server.unwrap(),
                _ => {}
            }
        }
    }

    fn is_alive(pid: sysinfo::Pid) -> bool {
        let mut system = sysinfo::System::new().unwrap();
        system.refresh_processes(sysinfo::ProcessesToUpdate::Some(&[pid]), true);
        system.process(pid).is_some_and(|found| found.status() != sysinfo::ProcessStatus::Zombie)
    }

    #[test]
    fn ending_a_scope_ends_its_own_processes_and_no_others() {
        let first = Scope::new(&Config::default(), None, Path::new("/nonexistent"));
        let second = first.sibling();
        let servers = [&first, &second].map(leave_a_server);
        assert_eq!(servers.map(is_alive), [true, true]);
        drop(second);
        assert_eq!(servers.map(is_alive), [true, false]);
        first.end();
        assert_eq!(servers.map(is_alive), [false, false]);
    }
}
