//! Issues on Gitea.

use anyhow::Result;

use super::{FEW, Gitea, TimelineEvent};
use crate::forge::api::escaped;
use crate::forge::rest_issue::RestIssue;
use crate::forge::{Issue, Issues, Labelling, login_of, same_label};

impl Issues for Gitea {
    fn issue(&self, number: u64) -> Result<Issue> {
        self.api.get::<RestIssue>(&self.url(&format!("issues/{number}")))?.into_issue()
    }

    fn closed_among(&self, numbers: &[u64]) -> Result<Vec<u64>> {
        let open: Vec<RestIssue> = match numbers.len() > FEW {
            true => self.api.list(&self.url("issues?state=open&type=issues"))?,
            false => vec![],
        };
        let mut closed = vec![];
        for number in numbers.iter().filter(|it| open.iter().all(|issue| issue.number != **it)) {
            if let Some(issue) = self.find::<RestIssue>(&format!("issues/{number}"))?
                && !issue.into_issue()?.is_open
            {
                closed.push(*number);
            }
        }
        Ok(closed)
    }

    fn labelled(&self, label: &str) -> Result<Vec<Issue>> {
        let url = self.url(&format!("issues?state=open&type=issues&labels={}", escaped(label)));
        Ok(RestIssue::with_label(self.api.list(&url)?, label))
    }

    fn labelling(&self, issue: &Issue, label: &str) -> Result<Option<Labelling>> {
        let events = self.timeline(&self.location.path, issue.number)?;
        // The body is 1 when the label is given, and empty when it is taken away.
        let gives_it = |event: &&TimelineEvent| {
            event.body == "1" && event.label.as_ref().is_some_and(|it| same_label(&it.name, label))
        };
        Ok(events.iter().rfind(gives_it).map(|given| Labelling {
            id: given.id.to_string(),
            by: login_of(&given.user),
            at: given.created_at,
            // An edit of the text leaves no event, so any later change may hide one.
            is_edited_since: issue.updated_at > given.created_at
                || events.iter().any(|it| it.kind == "change_title" && it.id > given.id),
        }))
    }
}
