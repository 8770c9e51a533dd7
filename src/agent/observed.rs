//! What we learn from a run, in terms that do not depend on the vendor.

use std::collections::BTreeSet;

use jiff::Timestamp;

use super::{Cost, Ending, QuotaWindow, Tokens};
use crate::text::plain;

/// Far more than is stored in the end, so that a secret which this cuts in two is not.
const KEPT_CHARS: usize = 20_000;

/// Filled in line by line as an agent works.
#[derive(Debug, Default)]
pub struct Observed {
    pub session_id: Option<String>,
    pub permission_mode: Option<String>,
    pub last_message: String,
    pub stderr: String,
    /// Set once the agent has given its result.
    pub ending: Option<Ending>,
    pub cost: Option<Cost>,
    /// Only from an agent that reports no cost.
    pub tokens: Option<Tokens>,
    /// The tools that it was not allowed to use.
    pub denied: Vec<String>,
    /// A usage limit that is in force, with its reset if that is known.
    pub limit: Option<Option<Timestamp>>,
    /// Usage has passed the subscription and is being billed, until this reset if known.
    pub overage: Option<Option<Timestamp>>,
    /// Quota figures that nobody has taken yet.
    pub quota: Vec<QuotaWindow>,
    /// The one model that the limit or the overage is about.
    pub limited_model: Option<String>,
    /// Where its API key is from, if it runs on one.
    pub key_source: Option<String>,
    /// It has given figures that only a subscription has.
    pub is_on_subscription: bool,
    /// It has used no tool yet. Only an agent that does not report a usage limit sets this.
    pub is_idle: bool,
    /// None of its tools is running. The same.
    pub awaits_model: bool,
    pub conduct: Conduct,
    /// The answer to a run that was given a schema.
    pub structured: Option<serde_json::Value>,
}

/// How it went about its work, for a study.
#[derive(Debug, Default)]
pub struct Conduct {
    pub model: Option<String>,
    pub tokens: Option<Tokens>,
    /// One id for each response of the model.
    pub responses: BTreeSet<String>,
    /// By their own names. `None` until it has named all that it has.
    pub skills: Option<BTreeSet<String>>,
    pub skills_used: BTreeSet<String>,
    /// Those that it has tried to load, in vain.
    pub skills_failed: BTreeSet<String>,
    /// Each line of shell that it ran, or tried to.
    pub commands: Vec<String>,
    /// The input of each call that it was not allowed to make.
    pub denied_inputs: Vec<String>,
}

impl Conduct {
    /// Notes each skill whose `SKILL.md` a command or a path names.
    pub(super) fn note_reading(&mut self, text: &str) {
        self.skills_used.extend(skills_named_in(text));
    }
}

pub(super) fn skills_named_in(text: &str) -> impl Iterator<Item = String> {
    let before = text.match_indices("/SKILL.md").map(|(at, _)| &text[..at]);
    before.filter_map(|path| path.rsplit('/').next()).map(Into::into)
}

impl Observed {
    /// As far as its events show.
    pub fn is_billed(&self) -> Option<bool> {
        let is_billed = self.key_source.is_some() || self.overage.is_some();
        (is_billed || self.is_on_subscription).then_some(is_billed)
    }

    /// The limit at which it cannot go on.
    pub fn hard_limit(&self) -> Option<Option<Timestamp>> {
        self.limit.filter(|_| self.overage.is_none())
    }

    pub(super) fn append_message(&mut self, line: &str) {
        append(&mut self.last_message, line);
    }

    pub fn append_stderr(&mut self, line: &str) {
        append(&mut self.stderr, line);
    }
}

fn append(text: &mut String, line: &str) {
    text.push_str(line);
    text.push('\n');
    if text.len() > 5 * KEPT_CHARS {
        *text = plain::tail(text, KEPT_CHARS).into_owned();
    }
}
