//! An experience: a state, the action taken in it, and how that turned out.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::heuristics::{error_line, prompt, risk};
use crate::text::grams::{self, Grams};
use crate::text::plain;

/// Below this cosine, an experience was found by its goal and not by its error.
const LOOKALIKE: f32 = 0.2;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Experience {
    pub timestamp: Timestamp,
    pub conversation: String,
    /// The same for all steps that answered one prompt.
    pub turn: i64,
    /// How many steps followed in its turn. A verdict on the turn is discounted by that.
    pub steps_after: u32,
    pub state: State,
    pub action: Action,
    pub outcome: Outcome,
    /// The discounted return.
    pub score: f64,
    /// A model's grade from -3 to 3, which `score` includes.
    pub grade: Option<f64>,
    /// It was learned along with recipes, which speak for it at a failure.
    pub is_in_recipes: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct State {
    pub prompt: String,
    pub files: Vec<String>,
    pub error: Option<String>,
    /// Whatever else an imported state held.
    #[serde(flatten)]
    pub more: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Action {
    pub tool_name: String,
    pub summary: String,
    /// Judged on the whole action, of which `summary` may be only the start.
    pub risky: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// `None` is unknown.
    pub success: Option<bool>,
    pub evidence: Option<Evidence>,
    /// The command that gave the evidence.
    pub command: Option<String>,
    pub user_feedback: Option<String>,
    pub follow_up_needed: Option<bool>,
    pub error_summary: Option<String>,
    /// The action only showed how things stood, as running the tests does. That is no advice.
    pub probe: bool,
    /// Its slice edited its own tests or check, so nothing can count in its favour.
    pub unrewarded: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// After it, `command` passed where it had failed.
    Repaired,
    /// It passed in place of `command`.
    Replaced,
    Praised,
    CheckPassed,
    Merged,
    Failed,
    /// After it, `command` failed as before.
    DidNotHelp,
    Rejected,
    Interrupted,
    Corrected,
    CheckFailed,
    Retried,
    Closed,
}

impl Experience {
    /// Whether it worked or failed, if that is worth telling anyone.
    pub fn advice(&self) -> Option<bool> {
        self.outcome.success.filter(|_| !self.outcome.probe)
    }

    /// Whether somebody else wrote it down, so that we know no more than it says.
    pub fn is_imported(&self) -> bool {
        self.turn == 0 && self.outcome.evidence.is_none()
    }

    /// The file that it changed, if we have seen it do so.
    pub fn file(&self) -> Option<&str> {
        let is_change = !self.is_imported() && !["Bash", ""].contains(&&*self.action.tool_name);
        self.action.summary.split(": ").next().filter(|_| is_change)
    }

    /// Whether it answered an error that only looks like `error`, in a way that fits no other:
    /// `pip install pyyaml` is no help when `redis` is missing, while `uv sync` may be.
    pub fn is_for_a_lookalike_of(&self, error: &str) -> bool {
        let Some(earlier) = &self.state.error else { return false };
        let lost = error_line::lost_particulars(earlier, error);
        let [ours, theirs] = [earlier, error].map(|line| Grams::of(&error_line::normalised(line)));
        let summary = self.action.summary.to_lowercase();
        ours.cosine(&theirs) >= LOOKALIKE
            && lost.iter().any(|name| self.action.tool_name != "Bash" || summary.contains(name))
    }

    /// The texts by which it is found.
    pub fn cues(&self) -> Vec<String> {
        let State { prompt, files, error, more } = &self.state;
        let goal = (!prompt::is_empty_talk(prompt)).then(|| prompt::gist(prompt));
        let with_files = (prompt::leans_on_context(prompt) && !files.is_empty())
            .then(|| with_file_names(prompt, files));
        let own_error = self.outcome.error_summary.as_ref().filter(|_| !self.outcome.probe);
        let errors = error.iter().chain(own_error).map(|error| error_line::normalised(error));
        let more = prompt::gist(&more.values().map(words_of).collect::<Vec<_>>().join(" "));
        let mut cues: Vec<String> =
            goal.into_iter().chain(with_files).chain(errors).chain([more]).collect();
        cues.retain(|cue| cue.contains(char::is_alphanumeric));
        cues.sort();
        cues.dedup();
        cues
    }
}

impl Action {
    /// Whether it may be recommended, if it has worked.
    pub fn may_be_given(&self) -> bool {
        let evades = self.tool_name == "Bash" && risk::evades(&self.summary);
        !(self.risky || evades || risk::is_risky_summary(&self.tool_name, &self.summary))
    }

    /// Equal for actions that count as one when they are compared.
    pub fn key(&self) -> i64 {
        grams::stable_hash(&[&self.tool_name, &plain::one_line(&self.summary)])
    }

    pub fn label(&self) -> String {
        match (self.tool_name.as_str(), self.summary.as_str()) {
            ("", one) | (one, "") => one.into(),
            (tool, summary) => format!("{tool}: {summary}"),
        }
    }
}

/// Names a prompt or an error line, for finding out what followed an injection for it.
pub fn cue_id(text: &str) -> i64 {
    grams::stable_hash(&[&error_line::normalised(&prompt::gist(text))])
}

pub fn with_file_names(text: &str, files: &[String]) -> String {
    let names = files.iter().filter_map(|file| file.rsplit('/').next());
    [text].into_iter().chain(names).collect::<Vec<_>>().join(" ")
}

fn words_of(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(words_of).collect::<Vec<_>>().join(" "),
        Value::Object(fields) => fields.values().map(words_of).collect::<Vec<_>>().join(" "),
        _ => String::new(),
    }
}
