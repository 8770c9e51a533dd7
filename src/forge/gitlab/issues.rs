//! Issues on GitLab.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::{GitLab, User, username};
use crate::forge::api::escaped;
use crate::forge::rest_issue::Label;
use crate::forge::{Issue, Issues, Labelling, same_label};

#[derive(Deserialize)]
struct Listed {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    state: String,
    updated_at: Timestamp,
    labels: Vec<String>,
}

#[derive(Deserialize)]
struct LabelEvent {
    id: u64,
    user: Option<User>,
    created_at: Timestamp,
    /// Null once the label is deleted.
    label: Option<Label>,
    action: String,
}

impl Issues for GitLab {
    fn issue(&self, number: u64) -> Result<Issue> {
        Ok(self.api.get::<Listed>(&self.url(&format!("issues/{number}")))?.into())
    }

    fn closed_among(&self, numbers: &[u64]) -> Result<Vec<u64>> {
        let found = self.each::<Listed>("issues", numbers)?.into_iter();
        Ok(found.filter(|issue| issue.state == "closed").map(|issue| issue.iid).collect())
    }

    fn labelled(&self, label: &str) -> Result<Vec<Issue>> {
        let url = self.url(&format!("issues?state=opened&labels={}", escaped(label)));
        // `None` and `Any` are not read as names.
        let has_it = |issue: &Listed| issue.labels.iter().any(|name| same_label(name, label));
        Ok(self.api.list(&url)?.into_iter().filter(has_it).map(Into::into).collect())
    }

    fn labelling(&self, issue: &Issue, label: &str) -> Result<Option<Labelling>> {
        let url = self.url(&format!("issues/{}", issue.number));
        let events: Vec<LabelEvent> = self.api.list(&format!("{url}/resource_label_events"))?;
        let given = events.into_iter().filter(|event| {
            event.action == "add"
                && event.label.as_ref().is_some_and(|it| same_label(&it.name, label))
        });
        let Some(given) = given.max_by_key(|event| event.id) else { return Ok(None) };
        // An edit that also ticks a box leaves only the note for that.
        let edits =
            ["changed the description", "changed title", "marked the checklist", "marked the task"];
        let is_edited_since = self
            .notes(&url)?
            .iter()
            .any(|note| note.records(&edits) && note.updated_at >= given.created_at);
        Ok(Some(Labelling {
            id: given.id.to_string(),
            by: username(&given.user).into(),
            at: given.created_at,
            is_edited_since,
        }))
    }
}

impl From<Listed> for Issue {
    fn from(issue: Listed) -> Self {
        Self {
            number: issue.iid,
            url: issue.web_url,
            title: issue.title,
            body: issue.description.unwrap_or_default(),
            is_open: issue.state != "closed",
            updated_at: issue.updated_at,
        }
    }
}
