//! Tasks: what was asked, how far it has come, and the rules for moving on.

pub mod backoff;
pub mod criteria;
pub mod draft;
pub mod import;
mod proof;
pub mod proposal;
pub mod queue;
pub mod schedule;
pub mod slices;
mod spec;
mod states;
pub mod view;
mod warning;

use std::path::PathBuf;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

pub use proof::{Proof, Strength};
pub use schedule::Schedule;
pub use spec::{Difficulty, Kind, Spec};
pub use states::{Outcome, Status, StopReason};
pub use warning::{Leak, Warning};

use crate::config::Config;
use crate::store::projects::ProjectId;
use crate::text::plain;

#[derive(Clone, Debug)]
pub struct Task {
    pub id: String,
    pub project: ProjectId,
    pub repo: PathBuf,
    pub created_at: Timestamp,
    pub status: Status,
    pub spec: Spec,
    pub progress: Progress,
}

impl Task {
    /// Whether its next slice is to write the acceptance tests, and nothing else.
    pub fn awaits_tests(&self) -> bool {
        self.spec.tests_first && self.progress.frozen_tests.is_none()
    }

    /// Whether a review has asked for fixes that have not been made yet.
    pub fn owes_fixes(&self) -> bool {
        self.progress.audit.as_ref().is_some_and(|audit| audit.round == criteria::Round::Due)
    }

    pub fn title(&self) -> String {
        plain::headline(&self.spec.goal, 72)
    }

    pub fn agent<'a>(&'a self, config: &'a Config) -> &'a str {
        self.spec.agent.as_deref().unwrap_or(&config.night.agent)
    }

    pub fn question(&self) -> Option<&str> {
        self.progress.handoff.as_ref()?.question.as_deref()
    }

    /// Whether a task that comes after it has nothing to build on.
    pub fn has_failed(&self) -> bool {
        match self.progress.pr.as_ref().map(|pr| pr.state) {
            Some(PrState::Closed) => true,
            Some(PrState::Merged) => false,
            _ => matches!(self.status, Status::Stopped | Status::Expired | Status::Cancelled),
        }
    }

    pub fn is_merged(&self) -> bool {
        self.progress.pr.as_ref().is_some_and(|pr| pr.state == PrState::Merged)
    }

    /// Whether its PR has ended in a way that memory has not been told of.
    pub fn owes_memory_its_pr(&self) -> bool {
        let ended =
            self.progress.pr.as_ref().map(|pr| pr.state).filter(|state| *state != PrState::Open);
        ended.is_some() && ended != self.progress.learned_pr
    }

    pub fn owes_landing(&self) -> bool {
        matches!(self.progress.landing, Landing::Owed { .. })
    }

    pub fn has_open_pr(&self) -> bool {
        self.progress.pr.as_ref().is_some_and(|pr| pr.state == PrState::Open)
    }

    /// The proof, if it is about the task's present head.
    pub fn current_proof(&self) -> Option<&Proof> {
        let head = &self.progress.work.as_ref()?.head;
        self.progress.proof.as_ref().filter(|proof| proof.commit == *head)
    }
}

impl Progress {
    pub fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }
}

/// All that happens to a task after it is queued.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    /// Real failures in a row.
    pub failures: u32,
    /// Slices in a row that changed nothing without failing.
    pub idle_slices: u32,
    /// Slices that count towards `max_slices`, since the person last reopened the task.
    pub counted_slices: u32,
    /// The number of the last slice that began.
    pub last_slice: u32,
    /// Whether that slice still has no outcome.
    pub slice_open: bool,
    /// `last_slice` when the person last reopened the task. Caps count from there.
    pub reopened_after_slice: u32,
    /// The tools whose denial made the last slice fail.
    pub denied: Vec<String>,
    pub stop: Option<StopReason>,
    pub handoff: Option<Handoff>,
    /// What the person has said since queueing, oldest first.
    pub notes: Vec<String>,
    /// The model to use because a weaker one could not run in our permission mode.
    pub raised_model: Option<String>,
    pub work: Option<Work>,
    pub claim: Option<Claim>,
    pub proof: Option<Proof>,
    pub warnings: Vec<Warning>,
    pub landing: Landing,
    pub pr: Option<Pr>,
    /// Why it last could not start when it was due, in the person's language.
    pub last_obstacle: Option<String>,
    /// It waits because the task that it comes after has failed.
    pub waits_for_earlier: bool,
    /// The review that the next slices are to answer.
    pub pr_feedback: Option<String>,
    pub follow_ups: u32,
    /// The ids of the reviews and comments that were taken up.
    pub seen_reviews: Vec<String>,
    /// The end of its PR that memory has been told of.
    pub learned_pr: Option<PrState>,
    /// Whether its worktree and logs have been looked at since it was merged or cancelled.
    pub cleaned_up: bool,
    pub frozen_tests: Option<criteria::FrozenTests>,
    /// The review of its finished work. A reopened task gets a new one.
    pub audit: Option<criteria::Audit>,
    pub self_review: Option<proposal::SelfReview>,
}

/// What one slice tells the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Handoff {
    pub reason: String,
    pub next_step: String,
    pub model: Option<String>,
    pub question: Option<String>,
}

/// A statement that the work is done. It proves nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Claim {
    pub summary: String,
    #[serde(default)]
    pub evidence: Vec<String>,
}

/// The task's branch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Work {
    pub branch: String,
    /// The commit that the branch's changes are measured from.
    pub base: String,
    /// The branch that the PR asks to merge into.
    pub target: String,
    pub default_branch: String,
    pub head: String,
    /// The local branch is behind `head` because the person had it checked out.
    pub branch_lags: bool,
    pub pushed: Option<String>,
}

/// How far `Work::head` has come on its way to a PR.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    #[default]
    NotDue,
    /// Still to be done; every tick tries, without the agent.
    Owed {
        error: Option<String>,
    },
    Landed,
    /// The scan found something that must not be published.
    Held,
    PushIsOff,
    NoRemote,
    NoGh,
    /// Pushed, but the remote is not on GitHub.
    NotGitHub,
    /// Pushed, but the repository allows no drafts, and we never open a ready PR.
    DraftsRefused,
    /// The task's PR was merged or closed, and we never open a second.
    PrEnded,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Pr {
    pub url: String,
    pub state: PrState,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum PrState {
    Open,
    Merged,
    Closed,
}
