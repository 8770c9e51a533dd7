//! What the person asked for.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::criteria::Criterion;
use super::{Issue, Schedule};
use crate::agent::Effort;
use crate::system::digest;
use crate::text::plain;

/// The project's defaults are frozen here, so a later change to the repository cannot move them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Spec {
    pub goal: String,
    pub dod: Option<String>,
    pub verify: Option<String>,
    pub check: Option<String>,
    pub setup: Option<String>,
    /// A glob for the JUnit XML that the check leaves.
    pub junit: Option<String>,
    /// A glob for the screenshots that it leaves.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub artifacts: Option<String>,
    /// Tests that may fail before and after.
    pub known_failing: Vec<String>,
    pub base: Option<String>,
    pub agent: Option<String>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    pub kind: Option<Kind>,
    pub difficulty: Option<Difficulty>,
    pub plan: Option<String>,
    pub priority: i64,
    pub after: Option<String>,
    /// A commit of the person's uncommitted work, to start from in place of the tip of `base`.
    pub snapshot: Option<String>,
    /// The checkout that it was queued in, if the repository is bare and so has no first one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub checkout: Option<PathBuf>,
    /// The item of plan.md that it was queued for.
    pub item: Option<String>,
    pub schedule: Schedule,
    pub criteria: Vec<Criterion>,
    pub tests_first: bool,
    /// It is the weekly self-review, which no slice's agent does.
    pub is_self_review: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub issue: Option<Issue>,
    /// No agent starts if the check passes on the base.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub if_failing: bool,
    /// The id of the recurring task that queued it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurring: Option<String>,
}

impl Spec {
    /// Whether the goal is only its issue's title, and so not the person's words.
    pub fn is_named_by_its_issue(&self) -> bool {
        self.issue.as_ref().is_some_and(|issue| issue.headline() == self.goal)
    }

    /// The goal for a prompt, which quotes the issue apart.
    pub fn goal_for_the_agent(&self) -> &str {
        if self.is_named_by_its_issue() {
            "Resolve the issue that is quoted below."
        } else {
            &self.goal
        }
    }

    /// Stands for what the agent will be told to do, and for how its work will be judged.
    pub fn plan_digest(&self) -> String {
        let issue = self.issue.as_ref().map(|issue| &issue.body);
        let Self { goal, plan, criteria, dod, verify, check, setup, .. } = self;
        let excuses = (&self.known_failing, self.is_refactor());
        digest::of(&(goal, issue, plan, criteria, dod, verify, check, setup, excuses))
    }

    pub fn is_refactor(&self) -> bool {
        self.kind.as_ref().is_some_and(|kind| kind.is("refactor"))
    }

    /// Whether work would be judged the same under `other`.
    pub fn judges_like(&self, other: &Self) -> bool {
        let terms = |spec: &Self| {
            let Self { check, setup, junit, known_failing, kind, .. } = spec.clone();
            (check, setup, junit, known_failing, kind)
        };
        terms(self) == terms(other)
    }
}

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Serialize,
    Deserialize,
    schemars::JsonSchema,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Difficulty {
    Routine,
    Clear,
    Normal,
    Hard,
}

impl Difficulty {
    pub fn harder(self) -> Self {
        match self {
            Self::Routine => Self::Clear,
            Self::Clear => Self::Normal,
            Self::Normal | Self::Hard => Self::Hard,
        }
    }
}

/// One word that names the work. Any word will do; `plan`, `review` and `refactor` have effects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Kind(String);

impl Kind {
    pub fn new(word: &str) -> Option<Self> {
        let word = plain::fold(word);
        let word = match word.as_str() {
            "設計" | "計画" | "planning" => "plan",
            "レビュー" | "レビュー対応" => "review",
            "リファクタ" | "リファクタリング" | "refactoring" => "refactor",
            other => other,
        };
        let is_word = (1..=64).contains(&word.len())
            && word.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
        is_word.then(|| Self(word.into()))
    }

    pub fn is(&self, word: &str) -> bool {
        Self::new(word).as_ref() == Some(self)
    }
}

impl std::fmt::Display for Kind {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.0.fmt(out)
    }
}
