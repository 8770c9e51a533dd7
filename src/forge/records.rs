//! What a forge tells us, in the same shape for each.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::same_login;
use crate::text::tr;

#[derive(Clone, Debug)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    pub state: PrState,
    /// What makes it a draft, where the title does that. `title` is without it.
    pub(super) draft_mark: String,
    pub title: String,
    pub body: String,
    pub head: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PrState {
    #[serde(alias = "OPEN", alias = "opened", alias = "locked")]
    Open,
    #[serde(alias = "MERGED")]
    Merged,
    #[serde(alias = "CLOSED")]
    Closed,
}

pub struct PrStatus {
    pub number: u64,
    pub state: PrState,
    /// The branch that it asks to merge into.
    pub target: String,
    pub merged: Option<Merged>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Merged {
    pub at: Timestamp,
    /// The PR's last commit.
    pub head: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    /// What it says of itself, besides its log.
    pub summary: String,
    /// What leads to its log, in the forge's own terms.
    pub(super) job: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckState {
    Passed,
    Pending,
    Failed,
    /// It was cancelled, or needs somebody's approval. No change to the code helps.
    Stopped,
}

pub struct Review {
    pub id: String,
    pub author: String,
    /// Its own text, and then its comments on lines.
    pub comments: Vec<Comment>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Comment {
    pub author: String,
    /// `None` for a review's own text.
    pub path: Option<String>,
    pub line: Option<u64>,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Issue {
    pub number: u64,
    pub url: String,
    pub title: String,
    pub body: String,
    pub is_open: bool,
    pub updated_at: Timestamp,
}

pub struct Labelling {
    pub id: String,
    pub by: String,
    pub at: Timestamp,
    /// Whether the title or the text has changed since, or may have.
    pub is_edited_since: bool,
}

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Created,
    Merged,
}

/// A PR of the person's. For `Event::Created`, its reviews and `ready_at` may be left out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Authored {
    pub url: String,
    pub branch: String,
    pub created_at: Timestamp,
    /// When it first stopped being a draft.
    pub ready_at: Timestamp,
    pub merged_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    /// Those that others submitted.
    pub(super) reviews: Vec<PastReview>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct PastReview {
    pub author: String,
    pub is_bot: bool,
    /// What names the commit that was reviewed. `None` once a force push has removed it.
    pub version: Option<String>,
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

impl Check {
    pub fn is_red(&self) -> bool {
        matches!(self.state, CheckState::Failed | CheckState::Stopped)
    }
}

impl Review {
    pub(super) fn new(id: String, author: String, text: String) -> Self {
        let own = Comment { author: author.clone(), path: None, line: None, text };
        Self { id, author, comments: vec![own] }
    }

    pub(super) fn add(&mut self, path: String, line: Option<u64>, text: String) {
        self.comments.push(Comment { author: self.author.clone(), path: Some(path), line, text });
    }
}

impl Comment {
    /// Such as `src/cart.py:12`.
    pub fn place(&self) -> Option<String> {
        let path = self.path.as_ref()?;
        Some(self.line.map_or(path.clone(), |line| format!("{path}:{line}")))
    }
}

impl Authored {
    /// The distinct commits that others reviewed. With `bots`, those logins and the forge's own
    /// bots are left out.
    pub fn review_rounds(&self, bots: Option<&[String]>) -> usize {
        let counted = self.reviews.iter().filter(|review| {
            bots.is_none_or(|bots| {
                !review.is_bot && !bots.iter().any(|bot| same_login(bot, &review.author))
            })
        });
        counted.map(|review| &review.version).collect::<BTreeSet<_>>().len()
    }
}

/// An account, as each API gives it. A deleted one may be null.
#[derive(Clone, Default, Deserialize)]
pub(super) struct User {
    pub login: String,
}

pub(super) fn login_of(user: &Option<User>) -> String {
    user.clone().unwrap_or_default().login
}
