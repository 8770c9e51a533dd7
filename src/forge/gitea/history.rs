//! The person's own PRs across a Gitea's repositories.

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::{DRAFT_MARKS, Gitea, Pull, Repository, Submitted};
use crate::forge::api::escaped;
use crate::forge::{Authored, Event, History, PastReview, login_of, split_draft};
use crate::text::when;

const BOTS: [&str; 2] = ["gitea-actions", "forgejo-actions"];

#[derive(Deserialize)]
struct Found {
    number: u64,
    repository: Repository,
    created_at: Timestamp,
    pull_request: Merge,
}

#[derive(Deserialize)]
struct Merge {
    merged_at: Option<Timestamp>,
}

impl History for Gitea {
    fn login(&self) -> Result<String> {
        self.own_login().map(Into::into)
    }

    fn authored(&self, event: Event, from: Timestamp, until: Timestamp) -> Result<Vec<Authored>> {
        // It can only be narrowed by the last change.
        let since = escaped(&when::whole_second(from));
        let url = format!("repos/issues/search?type=pulls&state=all&created=true&since={since}");
        let found = self.api.list::<Found>(&url)?.into_iter().filter(|it| {
            let at = match event {
                Event::Created => Some(it.created_at),
                Event::Merged => it.pull_request.merged_at,
            };
            at.is_some_and(|at| (from..=until).contains(&at))
        });
        found.map(|it| self.read(&it.repository.full_name, it.number, event)).collect()
    }
}

impl Gitea {
    fn read(&self, repository: &str, number: u64, event: Event) -> Result<Authored> {
        let url = format!("repos/{repository}/pulls/{number}");
        let Pull { html_url, head, created_at, merged_at, closed_at, .. } = self.api.get(&url)?;
        let mut pr = Authored {
            url: html_url,
            branch: head.label,
            created_at,
            ready_at: created_at,
            merged_at,
            closed_at,
            reviews: vec![],
        };
        if matches!(event, Event::Created) {
            return Ok(pr);
        }
        let is_draft = |title: &str| !split_draft(title, &DRAFT_MARKS).0.is_empty();
        let mut events = self.timeline(repository, number)?.into_iter();
        let readied = events.find(|it| is_draft(&it.old_title) && !is_draft(&it.new_title));
        pr.ready_at = readied.map_or(created_at, |event| event.created_at);
        for review in self.api.list::<Submitted>(&format!("{url}/reviews"))? {
            let author = login_of(&review.user);
            if author != self.own_login()?
                && !["PENDING", "REQUEST_REVIEW"].contains(&&*review.state)
            {
                let is_bot = BOTS.contains(&&*author);
                pr.reviews.push(PastReview { author, is_bot, version: Some(review.commit_id) });
            }
        }
        Ok(pr)
    }
}
