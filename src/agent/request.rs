//! What an agent is asked to do.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub struct Request<'a> {
    pub job: Job<'a>,
    pub folder: &'a Path,
    pub prompt: &'a str,
    pub model: Option<&'a str>,
    pub effort: Effort,
}

pub enum Job<'a> {
    /// Change the folder, unattended.
    Work {
        /// The one folder outside it that the agent may write.
        outbox: &'a Path,
        /// For an arm of a study, which gets nothing of the person's but their login.
        isolation: Option<Isolation<'a>>,
    },
    /// Read the folder, change nothing, and answer in JSON.
    Read { schema: &'a Value },
    /// Answer the prompt, with no tools if that can be had, and none of anyone's hooks.
    Answer,
}

impl Job<'_> {
    pub fn isolation(&self) -> Option<&Isolation<'_>> {
        match self {
            Self::Work { isolation, .. } => isolation.as_ref(),
            _ => None,
        }
    }
}

/// All that one arm of a study has besides the repository.
pub struct Isolation<'a> {
    /// Each with its name.
    pub skills: Vec<(&'a str, &'a Path)>,
    /// The text of a settings file in the agent's own format.
    pub settings: Option<&'a str>,
    pub with_memory: bool,
    /// Folders that hold the hidden tests or the solution.
    pub unreadable: &'a [PathBuf],
}

/// What the settings, the ledger and the scope add to a request.
pub struct Terms<'a> {
    pub cap_usd: f64,
    pub sandbox: Confinement,
    pub allowed: &'a Allowed,
    /// How long one of its commands may take.
    pub command_minutes: f64,
    pub permission_mode: &'a str,
    pub extra_args: &'a [String],
    /// A private folder for files that the command line refers to.
    pub scratch: &'a Path,
}

/// What the agent's commands get beyond its folder. Its own program, with its hooks and servers,
/// gets none of the variables: it is not confined, and must not run what is in the caches.
#[derive(Default)]
pub struct Allowed {
    pub writable: Vec<PathBuf>,
    /// The files with a forge's token.
    pub unreadable: Vec<PathBuf>,
    pub domains: Vec<String>,
    pub variables: Vec<(&'static str, OsString)>,
    /// More, for when they have no network at all.
    pub offline_variables: Vec<(&'static str, OsString)>,
}

impl Terms<'_> {
    /// `has_own_network` tells that the person's settings for the agent give it some.
    pub fn variables(&self, has_own_network: bool) -> impl Iterator<Item = (&str, String)> {
        let Allowed { domains, variables, offline_variables, .. } = self.allowed;
        let is_offline = self.sandbox == Confinement::On && domains.is_empty() && !has_own_network;
        let all = variables.iter().chain(offline_variables.iter().filter(move |_| is_offline));
        all.map(|(name, value)| (*name, value.to_string_lossy().into()))
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Confinement {
    On,
    Off,
    /// Wanted, but this machine or agent has none.
    Unavailable,
}

/// The person goes on with a task themselves.
pub struct Takeover<'a> {
    pub folder: &'a Path,
    /// The conversation of the last slice.
    pub session: Option<&'a str>,
    pub model: Option<&'a str>,
    pub briefing: &'a str,
    /// A variable for our hooks, with its value.
    pub variable: (&'a str, &'a str),
    /// The person's own.
    pub args: &'a [String],
}

impl Takeover<'_> {
    /// The person's arguments after `program`, or with none after their shell.
    pub fn with(&self, program: Option<&str>) -> Vec<String> {
        let shell = || std::env::var("SHELL").unwrap_or("/bin/sh".into());
        [&[program.map_or_else(shell, Into::into)], self.args].concat()
    }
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
