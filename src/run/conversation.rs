//! An agent's process with its driver's session: what we send it, and what it says.

use std::process::Stdio;

use anyhow::Result;

use crate::agent::{Input, Launch, Observed, Session};
use crate::exec::{Event, Policy, Process, Scope};

pub struct Conversation {
    pub process: Process,
    pub session: Box<dyn Session>,
    pub input: Input,
    pub observed: Observed,
}

impl Conversation {
    /// With a `policy`, the agent runs in our sandbox.
    pub fn start(
        Launch { mut command, mut session }: Launch,
        prompt: &str,
        scope: &Scope,
        policy: Option<&Policy>,
    ) -> Result<Self> {
        command.stdin(Stdio::piped());
        let mut input = Input::default();
        session.start(prompt, &mut input);
        let process = scope.spawn_agent(command, policy)?;
        Ok(Self { process, session, input, observed: Observed::default() })
    }

    /// Sends what is pending. The event that it returns is already in `observed`.
    pub fn next_event(&mut self) -> std::io::Result<Event> {
        self.input.pending.drain(..).for_each(|text| self.process.send(text));
        if self.input.is_closed {
            self.process.close_input();
        }
        let event = self.process.next_event()?;
        match &event {
            Event::Stdout(line) => self.session.read(line, &mut self.observed, &mut self.input),
            Event::Stderr(line) => self.observed.append_stderr(line),
            Event::Exited(_) | Event::Tick => {}
        }
        Ok(event)
    }
}
