//! Issues on GitHub.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::{GitHub, PAGE_INFO, in_repository};
use crate::forge::api::escaped;
use crate::forge::rest_issue::{Label, RestIssue};
use crate::forge::{Issue, Issues, Labelling, User, login_of, same_label};

#[derive(Deserialize)]
struct Status {
    number: u64,
    state: String,
}

/// One that gives a label, or else a new title.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Event {
    id: String,
    created_at: Timestamp,
    actor: Option<User>,
    label: Option<Label>,
}

impl Issues for GitHub {
    fn issue(&self, number: u64) -> Result<Issue> {
        self.api.get::<RestIssue>(&self.url(&format!("issues/{number}")))?.into_issue()
    }

    fn closed_among(&self, numbers: &[u64]) -> Result<Vec<u64>> {
        let found = self.each::<Status>("issue", numbers, "number state")?.into_iter();
        Ok(found.filter(|issue| issue.state == "CLOSED").map(|issue| issue.number).collect())
    }

    fn labelled(&self, label: &str) -> Result<Vec<Issue>> {
        let url = self.url(&format!("issues?state=open&labels={}", escaped(label)));
        Ok(RestIssue::with_label(self.api.list(&url)?, label))
    }

    fn labelling(&self, issue: &Issue, label: &str) -> Result<Option<Labelling>> {
        let mut variables = self.variables();
        variables["number"] = issue.number.into();
        let selection = format!(
            "issue(number: $number) {{ timelineItems(itemTypes: [LABELED_EVENT, \
             RENAMED_TITLE_EVENT], first: 100, after: $endCursor) {{ {PAGE_INFO} nodes {{ ... on \
             LabeledEvent {{ id createdAt actor {{ login }} label {{ name }} }} ... on \
             RenamedTitleEvent {{ id createdAt }} }} }} }}"
        );
        let query = in_repository(", $number: Int!, $endCursor: String", &selection);
        let events: Vec<Event> =
            self.nodes(&query, variables.clone(), "/repository/issue/timelineItems")?;
        let gives_it =
            |event: &&Event| event.label.as_ref().is_some_and(|it| same_label(&it.name, label));
        let Some(given) = events.iter().rfind(gives_it) else { return Ok(None) };
        let query = in_repository(", $number: Int!", "issue(number: $number) { lastEditedAt }");
        let edited = self.ask::<Timestamp>(&query, &variables, "/repository/issue/lastEditedAt")?;
        let renamed = events.iter().filter(|it| it.label.is_none()).map(|it| it.created_at);
        Ok(Some(Labelling {
            id: given.id.clone(),
            by: login_of(&given.actor),
            at: given.created_at,
            is_edited_since: renamed.chain(edited).any(|at| at >= given.created_at),
        }))
    }
}
