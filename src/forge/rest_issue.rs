//! An issue as GitHub and Gitea both write it.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::{Issue, same_label};
use crate::text::message;

#[derive(Deserialize)]
pub struct RestIssue {
    pub number: u64,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    updated_at: Timestamp,
    labels: Option<Vec<Label>>,
    /// Their lists of issues have the PRs too.
    pull_request: Option<Value>,
}

#[derive(Deserialize)]
pub struct Label {
    pub name: String,
}

impl RestIssue {
    pub fn into_issue(self) -> Result<Issue> {
        let Self { number, html_url: url, title, updated_at, .. } = self;
        ensure!(
            self.pull_request.is_none(),
            message!("{url} is a pull request, not an issue", "{url} はイシューではなく PR です")
        );
        let body = self.body.unwrap_or_default();
        Ok(Issue { number, url, title, body, is_open: self.state == "open", updated_at })
    }

    /// Asked for a label that it does not have, Gitea lists every issue.
    pub fn with_label(issues: Vec<Self>, label: &str) -> Vec<Issue> {
        let has_it = |it: &Self| it.labels.iter().flatten().any(|it| same_label(&it.name, label));
        issues.into_iter().filter(has_it).filter_map(|issue| issue.into_issue().ok()).collect()
    }
}
