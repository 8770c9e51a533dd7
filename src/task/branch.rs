//! A task's branch.

use serde::{Deserialize, Serialize};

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

impl Branch {
    pub fn has_commits(&self) -> bool {
        self.head != self.base
    }

    pub fn pushed_to(&self) -> Option<&str> {
        // The first release knew of no other.
        self.pushed.as_ref().map(|_| self.remote.as_deref().unwrap_or("origin"))
    }
}
