//! Every vendor format: flags, streams, hooks and settings. Wire types stay inside this module.

pub mod ask;
pub mod claude;
mod codex;
mod observed;
pub mod probe;
#[cfg(test)]
mod properties;
pub mod reading;
pub mod transcript_event;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use observed::{
    Conduct, Cost, CostBasis, Ending, Fault, FaultKind, Observed, QuotaWindow, Span, Tokens,
};

use crate::system::job::Signal;
use crate::system::process;

/// Set by an agent that started us; the one that we start is not its child.
pub const OUTER_AGENT: [&str; 3] = ["CLAUDECODE", "CLAUDE_PID", "CLAUDE_CODE_SESSION_ID"];

/// Where in a repository the agents look for skills.
pub const SKILL_FOLDERS: [&str; 4] =
    [".claude/skills", ".claude/commands", ".agents/skills", ".codex/skills"];
/// Variables that change which model answers, or how.
pub const MODEL_VARIABLES: [&str; 6] = [
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
    "MAX_THINKING_TOKENS",
];

/// A coding agent's command line.
#[derive(Clone, Debug, PartialEq)]
pub enum Agent {
    Claude,
    Codex,
    /// Any other program: it runs in the worktree with the prompt on standard input.
    Custom(Vec<String>),
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Effort {
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    pub fn one_more(self) -> Option<Self> {
        match self {
            Self::Low => Some(Self::Medium),
            Self::Medium => Some(Self::High),
            Self::High => Some(Self::Xhigh),
            Self::Xhigh => Some(Self::Max),
            Self::Max => None,
        }
    }
}

/// What an unattended run is asked to be.
pub struct Headless<'a> {
    pub model: Option<&'a str>,
    pub effort: Effort,
    pub permission_mode: &'a str,
    pub sandbox: Confinement,
    pub budget_usd: f64,
    /// The one folder outside the worktree that the agent may write.
    pub outbox: &'a Path,
    /// A private folder for files that the command line refers to.
    pub scratch: &'a Path,
    pub yonabe: &'a Path,
    pub extra_args: &'a [String],
}

/// All that one arm of a study has besides the repository.
pub struct Isolation<'a> {
    /// The copy in which it works.
    pub folder: &'a Path,
    /// Each with its name.
    pub skills: Vec<(&'a str, &'a Path)>,
    /// The text of a settings file in the agent's own format.
    pub settings: Option<&'a str>,
    pub with_memory: bool,
    /// Folders that hold the hidden tests or the solution.
    pub unreadable: &'a [PathBuf],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confinement {
    On,
    Off,
    /// Wanted, but this machine or agent has none.
    Unavailable,
}

impl Agent {
    /// `command` is the entry of that name under `[agents]`, which wins over a built-in agent.
    pub fn named(name: &str, command: Option<&[String]>) -> Option<Self> {
        match (command, name) {
            (Some(command), _) => Some(Self::Custom(command.into())),
            (None, "claude") => Some(Self::Claude),
            (None, "codex") => Some(Self::Codex),
            (None, _) => None,
        }
    }

    pub fn program(&self) -> &str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Custom(command) => &command[0],
        }
    }

    /// Whether it reports events as it works. Of other programs we know only the exit status, so
    /// silence means nothing and dollar caps cannot apply.
    pub fn streams_events(&self) -> bool {
        !matches!(self, Self::Custom(_))
    }

    pub fn can_sandbox(&self) -> bool {
        match self {
            Self::Claude => claude::sandbox::available(),
            // It brings its own.
            Self::Codex => true,
            Self::Custom(_) => false,
        }
    }

    /// Variables that would bill an API account instead of the subscription.
    pub fn api_key_variables(&self) -> &'static [&'static str] {
        match self {
            Self::Codex => &["ANTHROPIC_API_KEY", "CODEX_API_KEY", "OPENAI_API_KEY"],
            _ => &["ANTHROPIC_API_KEY"],
        }
    }

    /// Those of them that a run must not get.
    pub fn withheld_keys(&self, use_api_key: bool) -> &'static [&'static str] {
        if use_api_key { &[] } else { self.api_key_variables() }
    }

    /// Takes them from `command`, and names those that were set.
    pub fn withhold_keys(&self, command: &mut Command, use_api_key: bool) -> Vec<&'static str> {
        let mut names = self.withheld_keys(use_api_key).to_vec();
        names.retain(|name| std::env::var_os(name).is_some());
        for name in &names {
            command.env_remove(name);
        }
        names
    }

    /// The command for an unattended run. The caller gives it a folder and the prompt on stdin.
    pub fn headless(&self, run: &Headless) -> Result<Command> {
        let mut command = process::command(self.program());
        match self {
            Self::Claude => claude::headless::configure(&mut command, run)?,
            Self::Codex => codex::configure(&mut command, run),
            Self::Custom(words) => {
                command
                    .args(&words[1..])
                    .args(run.extra_args)
                    .env("YONABE_EFFORT", run.effort.to_string());
                command.envs(run.model.map(|model| ("YONABE_MODEL", model)));
            }
        }
        Ok(command)
    }

    /// The same for an arm of a study, with the blank record of what it will do.
    pub fn isolated(&self, run: &Headless, isolation: &Isolation) -> Result<(Command, Observed)> {
        let mut command = process::command(self.program());
        let mut observed = Observed::default();
        match self {
            Self::Claude => claude::isolated::configure(&mut command, run, isolation)?,
            Self::Codex => {
                observed.codex_home =
                    Some(codex::isolated::configure(&mut command, run, isolation)?)
            }
            Self::Custom(_) => anyhow::bail!("only claude and codex can be isolated"),
        }
        Ok((command, observed))
    }

    /// The file at the top of a repository from which it takes instructions.
    pub fn instructions_file(&self) -> &'static str {
        if *self == Self::Codex { "AGENTS.md" } else { "CLAUDE.md" }
    }

    /// Why `text` cannot be its settings, if that is so.
    pub fn settings_fault(&self, text: &str) -> Option<String> {
        match self {
            Self::Codex => text.parse::<toml::Table>().err().map(|error| error.message().into()),
            _ => serde_json::from_str::<serde_json::Map<_, _>>(text)
                .err()
                .map(|error| error.to_string()),
        }
    }

    /// The first signal with which to end it. On INT, Claude Code still reports its cost.
    pub fn stop_signal(&self) -> Signal {
        if *self == Self::Claude { Signal::INT } else { Signal::TERM }
    }

    /// Takes in one line of its standard output.
    pub fn read(&self, line: &str, observed: &mut Observed) {
        match self {
            Self::Claude => claude::stream::read(line, observed),
            Self::Codex => codex::stream::read(line, observed),
            Self::Custom(_) => observed.append_message(line),
        }
    }

    /// Takes in what it has written elsewhere than to its standard output.
    pub fn catch_up(&self, observed: &mut Observed) {
        if *self == Self::Codex {
            codex::rollout::catch_up(observed);
        }
    }

    /// How a run that we did not cut off has ended.
    pub fn ending(&self, observed: &Observed, status: ExitStatus) -> Ending {
        use std::os::unix::process::ExitStatusExt;
        // A shell reports a signal as 128 plus its number.
        let signal = status.signal().or(status.code().map(|code| code - 128));
        let stopped =
            [Signal::HUP, Signal::INT, Signal::KILL, Signal::TERM].map(|stop| Some(stop.as_raw()));
        let complaint = observed.complaint(status);
        match &observed.ending {
            Some(ending) => ending.clone(),
            None if let Some(resets_at) = observed.limit => Ending::UsageLimit { resets_at },
            None if stopped.contains(&signal) => Ending::Interrupted,
            // Codex answers a signal with exit code 1 and no last event.
            None if *self == Self::Codex
                && observed.session_id.is_some()
                && status.code() == Some(1) =>
            {
                Ending::Interrupted
            }
            None if !self.streams_events() && status.success() => Ending::Finished,
            None if !self.streams_events() || observed.session_id.is_some() => {
                Ending::Failed(complaint)
            }
            None => Ending::Fault(Fault::new(FaultKind::Launch, &complaint)),
        }
    }
}

/// A line of any agent's log as a person would read it. `None` for bookkeeping.
pub fn narrate(line: &str) -> Option<String> {
    match serde_json::from_str::<serde_json::Value>(line) {
        Ok(event) if event["type"].is_string() => {
            claude::stream::narrate(&event).or_else(|| codex::stream::narrate(&event))
        }
        _ => Some(line.into()),
    }
}

/// Whether `name` can be passed as a model without being taken for a flag or anything else.
pub fn is_model_name(name: &str) -> bool {
    name.len() <= 200
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/@[]".contains(c))
}

/// Whether an agent's shell, and not the person's, runs this process.
pub fn is_our_caller() -> bool {
    let marks = [
        "CLAUDECODE",
        "CLAUDE_CODE_CHILD_SESSION",
        "CLAUDE_PID",
        "CODEX_THREAD_ID",
        "CODEX_SANDBOX",
    ];
    marks.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// The conversation whose shell runs this process.
pub fn calling_session() -> Option<String> {
    std::env::var("CLAUDE_CODE_SESSION_ID").ok()
}

fn unix_seconds(value: &serde_json::Value) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(value.as_f64()? as i64).ok()
}
