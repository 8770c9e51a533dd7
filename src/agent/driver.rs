//! What yonabe needs of an agent.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::Result;
use jiff::Timestamp;
use rustix::process::Signal;
use serde_json::Value;

use super::transcript_event::Entry;
use super::{Layout, Observed, OwnPaths, Payer, Request, Takeover, Terms};
use crate::system::sandbox::Shortfall;

pub trait Driver: Send + Sync {
    fn program(&self) -> &str;

    fn capabilities(&self) -> Capabilities;

    /// The person's command, if they have defined the agent by one.
    fn custom_command(&self) -> Option<&[String]> {
        None
    }

    /// The command for `request`. The caller gives it its folder, environment and input.
    fn launch(&self, request: &Request, terms: &Terms) -> Result<Launch>;

    /// A run that ends as soon as it has shown that it could work, and calls no model.
    fn probe(&self, _scratch: &Path) -> Result<Option<Launch>> {
        Ok(None)
    }

    /// What it needs for itself, if it runs in our sandbox unasked.
    fn sandbox_paths(&self) -> Option<OwnPaths> {
        None
    }

    /// A reader for the log of an earlier run, which kept the agent's own files in `home` if that
    /// is given.
    fn reader(&self, home: Option<&Path>) -> Box<dyn Session>;

    fn layout(&self) -> &'static Layout {
        &Layout::NONE
    }

    /// Why its own sandbox does not work on this machine, if that is so.
    fn probe_sandbox(&self) -> Option<Shortfall> {
        None
    }

    /// Where it keeps the person's login and conversations.
    fn own_files(&self) -> Vec<PathBuf> {
        vec![]
    }

    /// The arguments with which its program fails if it has no login, and calls no model.
    fn login_check(&self) -> Option<&'static [&'static str]> {
        None
    }

    /// What that check has printed.
    fn read_login(&self, _output: &str) -> Login {
        Login::default()
    }

    /// What would pay for a run, as far as its settings and variables show.
    fn payer(&self, _surroundings: &Surroundings) -> Option<Payer> {
        None
    }

    /// Whether `model` is sure to be one of its own.
    fn owns_model(&self, _model: &str) -> bool {
        false
    }

    /// Why `text` cannot be its settings, if that is so.
    fn settings_fault(&self, _text: &str) -> Option<String> {
        None
    }

    /// What must start a prompt for it to use a skill that it hides from the model.
    fn skill_command(&self, _skill: &str, _in_container: bool) -> Option<String> {
        None
    }

    /// The command line with which the person takes over. By default it is their shell.
    fn interactive(&self, takeover: &Takeover) -> Result<Vec<String>> {
        Ok(takeover.with(None))
    }

    /// An event of its log as a person would read it.
    fn narrate(&self, _event: &Value) -> Option<String> {
        None
    }

    fn transcript_folders(&self) -> Vec<PathBuf> {
        vec![]
    }

    /// Reads a line of its transcript or event stream. Results are large, so those of calls that
    /// are not `awaited` may be left out.
    fn read_transcript(&self, _line: &[u8], _awaited: &dyn Fn(&str) -> bool) -> Option<Entry> {
        None
    }
}

/// Where and how an agent would be started.
pub struct Surroundings<'a> {
    pub folder: &'a Path,
    pub args: &'a [String],
    /// Its variables, less those that are withheld.
    pub variable: &'a dyn Fn(&str) -> Option<String>,
}

#[derive(Default)]
pub struct Login {
    pub expires_at: Option<Timestamp>,
    /// Where its API key is from, if it runs on one.
    pub key_source: Option<String>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Capabilities {
    /// It reports events as it works, and how it has ended. Otherwise silence means nothing, and
    /// only its exit status is known.
    pub streams_events: bool,
    /// It reports dollars or tokens, so dollar caps can hold it.
    pub reports_usage: bool,
    /// It can be kept from changing anything.
    pub can_read_only: bool,
    /// It has a sandbox, though this machine may lack what that needs.
    pub has_sandbox: bool,
    /// Nothing else would hold it, so it runs without that only if the person says so.
    pub needs_sandbox: bool,
    /// A request to wrap up reaches it. Otherwise it must look for one.
    pub hears_wrap_up: bool,
    /// It cannot be told how hard to think.
    pub ignores_effort: bool,
    pub commits: Commits,
    pub models: ModelNames,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Commits {
    Yes,
    No,
    #[default]
    Unknown,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum ModelNames {
    /// Those of `routing.model_ladder`.
    Ladder,
    /// None of those.
    Own,
    #[default]
    Any,
}

pub struct Launch {
    pub command: Command,
    pub session: Box<dyn Session>,
}

/// Our side of the talk with one running agent. By default it only listens.
pub trait Session {
    fn start(&mut self, prompt: &str, input: &mut Input) {
        input.send(prompt);
        input.close();
    }

    /// Takes in one line of its standard output, and may answer.
    fn read(&mut self, line: &str, observed: &mut Observed, input: &mut Input);

    /// Takes in what it has written elsewhere than to its standard output.
    fn catch_up(&mut self, _observed: &mut Observed) {}

    /// Tells it that its time is almost up.
    fn wrap_up(&mut self, _message: &str, _input: &mut Input) {}

    /// The first signal with which to end it, or `None` after asking it through `input`.
    fn stop(&mut self, _input: &mut Input) -> Option<Signal> {
        Some(Signal::TERM)
    }

    /// Whether an exit with `status` and no result is how it answers a signal.
    fn was_signalled(&self, _observed: &Observed, _status: ExitStatus) -> bool {
        false
    }
}

/// What is to be written to an agent's standard input.
#[derive(Default)]
pub struct Input {
    pub pending: Vec<String>,
    pub is_closed: bool,
}

impl Input {
    pub fn send(&mut self, text: impl Into<String>) {
        self.pending.push(text.into());
    }

    pub fn close(&mut self) {
        self.is_closed = true;
    }
}
