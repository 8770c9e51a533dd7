//! What is known of an open PR between ticks: how it fits its base, its CI, and its repair.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Branch, Claim, Proof, Warning};
use crate::forge::{Check, CheckState, Comment, Merged};
use crate::text::Message;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Upkeep {
    /// The branch that the forge would merge it into.
    pub target: Option<String>,
    pub merged: Option<Merged>,
    /// The task that it comes after, if that one's PR was closed and this is still for its branch.
    pub closed_parent: Option<String>,
    /// The URLs of the issues of other tasks, whose PRs were merged into this one.
    pub more_issues: Vec<String>,
    /// When its CI and reviews were last asked for.
    pub asked_at: Option<Timestamp>,
    pub incoming: Option<Incoming>,
    /// The PR's text says that the check fails on the merged result.
    pub warns_of_merge: bool,
    pub ci: Option<Ci>,
    /// The slices spent on repairs since the person last reopened the task.
    pub repairs: u32,
    /// While there is one, nothing is pushed.
    pub repair: Option<Box<Repair>>,
    /// A head that a repair found nothing to change in.
    pub left_as_is: Option<String>,
    /// What reviewers have asked. Each is known by its place, from 1.
    pub remarks: Vec<Remark>,
    /// The task is cancelled, and the PR does not say so yet.
    pub owes_notice: bool,
    /// The head at which the person marked the PR as ready for review.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub marked_ready: Option<String>,
}

/// Commits that the PR lacks.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Incoming {
    /// The PR's head, which may have commits of the person's.
    pub head: String,
    /// The branch that has them, and its tip.
    pub branch: String,
    pub commit: String,
    pub source: Source,
    pub fit: Fit,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// The branch that the PR is for has moved on.
    Base,
    /// None: somebody has pushed to the PR, and its head is still to be proven.
    Pushed,
    /// The task that this one comes after has new commits.
    Parent,
    /// Its branch was rewritten, and this commit of it is in the PR.
    RewrittenParent(String),
    /// That task was merged, and this commit of it is in the PR. A squash keeps none.
    MergedParent(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fit {
    /// They merge, and the check is still to run.
    Untried {
        error: Option<Message>,
    },
    Conflicts(Vec<String>),
    /// With the failing tests, and the check's output.
    Fails {
        tests: Vec<String>,
        output: String,
    },
    /// The check passes, and no longer needs the change.
    Unproven,
    Holds,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Ci {
    pub commit: String,
    pub passed: usize,
    pub pending: usize,
    pub failed: Vec<(Check, Blame)>,
}

/// Whose failure a check's is.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Blame {
    Task,
    Base,
    /// It failed where the task began, and passes on the base as it is now.
    OldBase,
    /// It is still running on the base.
    Undecided,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Repair {
    /// What is to be merged in.
    pub incoming: Option<Incoming>,
    /// The branch has those commits by now.
    pub is_merged: bool,
    /// Each failed check's name and log.
    pub logs: Vec<(String, String)>,
    pub before: Before,
}

/// What a repair that fails goes back to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Before {
    pub branch: Branch,
    /// Where the person had the local branch.
    pub local_tip: Option<String>,
    pub is_verified: bool,
    pub proof: Option<Proof>,
    pub claim: Option<Claim>,
    pub warnings: Vec<Warning>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Remark {
    pub comment: Comment,
    /// The task's head when the follow-up began.
    pub commit: String,
    /// `None` until the follow-up has finished.
    pub answer: Option<Answer>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Answer {
    /// The agent's words.
    pub reply: Option<String>,
    /// Whether the follow-up changed the comment's file, or for a review's own text any file.
    pub has_changed: bool,
}

impl Upkeep {
    /// For when another commit has been pushed.
    pub fn forget_the_head(&mut self) {
        self.incoming = None;
        self.ci = None;
        self.asked_at = None;
        self.warns_of_merge = false;
    }

    /// Whether the incoming commits belong in the PR itself. A base that has merely moved does not.
    pub fn must_carry(&self) -> bool {
        let mut failed = self.ci.iter().flat_map(|ci| &ci.failed);
        self.incoming.as_ref().is_some_and(|incoming| {
            incoming.source != Source::Base || failed.any(|(_, blame)| *blame == Blame::OldBase)
        })
    }

    /// The failed checks that a change to the task's code could mend.
    pub fn own_failures(&self) -> Vec<&Check> {
        let ci = self.ci.iter().filter(|ci| Some(&ci.commit) != self.left_as_is.as_ref());
        let failed = ci.flat_map(|ci| &ci.failed);
        let own = failed.filter(|it| it.1 == Blame::Task && it.0.state == CheckState::Failed);
        own.map(|(check, _)| check).collect()
    }
}

impl Ci {
    pub fn failed_names(&self) -> Vec<&str> {
        self.failed.iter().map(|(check, _)| check.name.as_str()).collect()
    }
}

impl Incoming {
    /// A commit from which both sides come, though the history does not show it.
    pub fn hidden_base(&self) -> Option<&str> {
        match &self.source {
            Source::RewrittenParent(commit) | Source::MergedParent(commit) => Some(commit),
            _ => None,
        }
    }
}

impl Branch {
    /// Measures its changes from `incoming`, which it now has.
    pub fn rebase_on(&mut self, incoming: &Incoming) {
        self.base = incoming.commit.clone();
        self.target = incoming.branch.clone();
        self.target_tip = Some(incoming.commit.clone());
    }
}

impl Fit {
    pub const UNTRIED: Self = Self::Untried { error: None };
}
