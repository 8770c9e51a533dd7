//! What a task has once it has begun: its branch, and how far that is on its way to a PR.

use serde::{Deserialize, Serialize};

use super::criteria::FrozenTests;
use super::review::Review;
use crate::text::{Message, tr};

#[derive(Clone, Debug)]
pub struct Work {
    pub branch: Branch,
    pub landing: Landing,
    pub pr: Option<Pr>,
    pub frozen_tests: Option<FrozenTests>,
    /// Of its finished work. A reopened task gets a new one.
    pub review: Option<Review>,
    /// Whether its worktree and logs have been looked at since it was merged or cancelled.
    pub cleaned_up: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Branch {
    #[serde(rename = "branch")]
    pub name: String,
    /// The commit that its changes are measured from.
    pub base: String,
    /// The branch that the PR asks to merge into.
    pub target: String,
    pub default_branch: String,
    pub head: String,
    /// The local branch is behind `head` because the person had it checked out.
    #[serde(rename = "branch_lags")]
    pub lags: bool,
    pub pushed: Option<String>,
    /// The remote that has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub remote: Option<String>,
    /// Where the remote had the target when the task began.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target_tip: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Pr {
    pub url: String,
    pub state: PrState,
    /// The review that the next slices are to answer.
    pub feedback: Option<String>,
    pub follow_ups: u32,
    /// The ids of the reviews and comments that were taken up.
    pub seen_reviews: Vec<String>,
    /// The end of it that memory has been told of.
    pub learned: Option<PrState>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PrState {
    Open,
    Merged,
    Closed,
}

impl Work {
    pub fn on(branch: Branch) -> Self {
        Self {
            branch,
            landing: Landing::NotDue,
            pr: None,
            frozen_tests: None,
            review: None,
            cleaned_up: false,
        }
    }
}

impl Branch {
    pub fn has_commits(&self) -> bool {
        self.head != self.base
    }

    pub fn pushed_to(&self) -> Option<&str> {
        // The first release knew of no other.
        self.pushed.as_ref().map(|_| self.remote.as_deref().unwrap_or("origin"))
    }
}

impl Pr {
    pub fn new(url: String, state: PrState) -> Self {
        Self { url, state, feedback: None, follow_ups: 0, seen_reviews: vec![], learned: None }
    }
}

impl PrState {
    pub fn word(self) -> String {
        match self {
            Self::Open => tr!("open", "オープン"),
            Self::Merged => tr!("merged", "マージ済み"),
            Self::Closed => tr!("closed", "クローズ済み"),
        }
    }
}

/// How far the branch's head has come on its way to a PR.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Landing {
    #[default]
    NotDue,
    /// Still to be done; every tick tries, without the agent.
    Owed {
        error: Option<Message>,
    },
    Landed,
    /// The scan found something that must not be published.
    Held,
    /// The pre-push hook or the remote will not have these commits, however often we try.
    Refused {
        error: Message,
    },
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
