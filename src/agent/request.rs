//! What an agent is asked to do.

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
    pub permission_mode: &'a str,
    pub extra_args: &'a [String],
    /// A private folder for files that the command line refers to.
    pub scratch: &'a Path,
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
