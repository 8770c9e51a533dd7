//! What a task has once it has begun: its branch, and how far that is on its way to a PR.

use serde::{Deserialize, Serialize};

use super::branch::Branch;
use super::criteria::FrozenTests;
use super::review::Review;
use super::upkeep::Upkeep;
use crate::forge::PrState;
use crate::text::Message;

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

#[derive(Clone, Debug)]
pub struct Pr {
    pub url: String,
    pub state: PrState,
    /// The review that the next slices are to answer.
    pub feedback: Option<String>,
    pub follow_ups: u32,
    /// The ids of the reviews that were taken up.
    pub seen_reviews: Vec<String>,
    /// The end of it that memory has been told of.
    pub learned: Option<PrState>,
    pub upkeep: Upkeep,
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

impl Pr {
    pub fn new(url: String, state: PrState) -> Self {
        Self {
            url,
            state,
            feedback: None,
            follow_ups: 0,
            seen_reviews: vec![],
            learned: None,
            upkeep: Upkeep::default(),
        }
    }

    pub fn number(&self) -> u64 {
        self.url.rsplit('/').next().and_then(|number| number.parse().ok()).unwrap_or_default()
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
    /// The first release did not push without gh.
    NoGh,
    NoGlab,
    /// Pushed, but the remote is on no forge that we know.
    #[serde(rename = "not_git_hub")]
    NoForge,
    /// Pushed, but the repository allows no drafts, and we never open a ready PR.
    DraftsRefused,
    /// The task's PR was merged or closed, and we never open a second.
    PrEnded,
}
