//! The person's own merge requests across projects.

use anyhow::Result;
use jiff::Timestamp;

use super::{GitLab, MergeRequest, Note, User, username};
use crate::forge::api::escaped;
use crate::forge::{Authored, Event, History, PastReview};
use crate::text::when;

impl History for GitLab {
    fn login(&self) -> Result<String> {
        Ok(self.api.get::<User>("user")?.username)
    }

    fn authored(&self, event: Event, from: Timestamp, until: Timestamp) -> Result<Vec<Authored>> {
        let [after, before] = [from, until].map(|at| escaped(&when::whole_second(at)));
        let terms = match event {
            Event::Created => format!("state=all&created_after={after}"),
            Event::Merged => format!("state=merged&updated_after={after}"),
        };
        let url = format!("merge_requests?scope=created_by_me&created_before={before}&{terms}");
        let with_notes = |pr: MergeRequest| {
            let is_measured = matches!(event, Event::Merged)
                && pr.merged_at.is_some_and(|at| (from..=until).contains(&at));
            let url = format!("projects/{}/merge_requests/{}", pr.project_id, pr.iid);
            Ok(authored(pr, &if is_measured { self.notes(&url)? } else { vec![] }))
        };
        self.api.list(&url)?.into_iter().map(with_notes).collect()
    }
}

/// A review has no commit here, so each push begins a new version.
fn authored(pr: MergeRequest, notes: &[Note]) -> Authored {
    let mut version = 0;
    let mut reviews = vec![];
    for note in notes {
        let author = note.author();
        if note.body.starts_with("added ") && note.records(&[" commit"]) {
            version += 1;
        } else if author != username(&pr.author)
            && (note.resolvable || note.records(&["approved this", "requested changes"]))
        {
            let is_a_token = ["project_", "group_"].iter().any(|it| author.starts_with(it))
                && author.contains("_bot");
            reviews.push(PastReview {
                author: author.into(),
                is_bot: is_a_token
                    || author.starts_with("service_account_")
                    || author == "GitLabDuo",
                version: Some(version.to_string()),
            });
        }
    }
    let readied = notes.iter().find(|note| note.records(&["as **ready**"]));
    Authored {
        url: pr.web_url,
        branch: pr.source_branch,
        created_at: pr.created_at,
        ready_at: readied.map_or(pr.created_at, |note| note.created_at),
        merged_at: pr.merged_at,
        closed_at: pr.closed_at,
        reviews,
    }
}
