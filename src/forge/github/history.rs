//! The person's own PRs across repositories, from GitHub's search.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::json;

use super::{GitHub, PAGE_INFO, Page};
use crate::forge::{Authored, Event, History, PastReview, User, login_of};
use crate::text::message;

/// Search gives no more, whatever it counts.
const MAX_RESULTS: usize = 1000;
const DAY_SECONDS: i64 = 86_400;
const REVIEWS: &str = "nodes { state commit { oid } author { __typename login } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Found {
    id: String,
    url: String,
    head_ref_name: String,
    created_at: Timestamp,
    merged_at: Option<Timestamp>,
    closed_at: Option<Timestamp>,
    author: Option<User>,
    reviews: Option<Page<Review>>,
    timeline_items: Option<Page<Readied>>,
}

#[derive(Deserialize)]
struct Review {
    state: String,
    commit: Option<Commit>,
    author: Option<Actor>,
}

#[derive(Deserialize)]
struct Commit {
    oid: String,
}

#[derive(Default, Deserialize)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: Option<String>,
    login: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Readied {
    created_at: Timestamp,
}

impl History for GitHub {
    fn login(&self) -> Result<String> {
        Ok(self.api.get::<User>("user")?.login)
    }

    fn authored(&self, event: Event, from: Timestamp, until: Timestamp) -> Result<Vec<Authored>> {
        let midnight = |at: Timestamp| at.as_second().div_euclid(DAY_SECONDS) * DAY_SECONDS;
        let mut ranges = vec![(midnight(from), midnight(until) + DAY_SECONDS)];
        let mut found = BTreeMap::new();
        let query = format!(
            "query($q: String!, $endCursor: String) {{ search(query: $q, type: ISSUE, first: 50, \
             after: $endCursor) {{ issueCount {PAGE_INFO} nodes {{ ... on PullRequest {{ id url \
             headRefName createdAt mergedAt closedAt author {{ login }} reviews(first: 100) {{ \
             {PAGE_INFO} {REVIEWS} }} timelineItems(itemTypes: [READY_FOR_REVIEW_EVENT], first: \
             1) {{ nodes {{ ... on ReadyForReviewEvent {{ createdAt }} }} }} }} }} }} }}"
        );
        while let Some((start, end)) = ranges.pop() {
            let terms = format!("is:pr author:@me {event}:{}", range(start, end)?);
            let mut cursor = None;
            loop {
                let page: Page<Found> = self
                    .ask(&query, &json!({"q": terms, "endCursor": cursor}), "/search")?
                    .context(self.api.unreadable("graphql"))?;
                if page.issue_count.is_some_and(|count| count > MAX_RESULTS) {
                    let middle = middle(start, end)?;
                    ranges.extend([(middle, end), (start, middle)]);
                    break;
                }
                cursor = page.next(cursor.as_deref())?;
                found.extend(page.nodes.into_iter().flatten().map(|pr| (pr.url.clone(), pr)));
                if cursor.is_none() {
                    break;
                }
            }
        }
        found.into_values().map(|pr| self.with_all_reviews(pr)).collect()
    }
}

impl GitHub {
    fn with_all_reviews(&self, pr: Found) -> Result<Authored> {
        let cursor = pr.reviews.as_ref().map(|page| page.next(None)).transpose()?.flatten();
        let mut reviews: Vec<Review> =
            pr.reviews.into_iter().flat_map(|page| page.nodes).flatten().collect();
        if let Some(cursor) = cursor {
            let query = format!(
                "query($id: ID!, $endCursor: String) {{ node(id: $id) {{ ... on PullRequest {{ \
                 reviews(first: 100, after: $endCursor) {{ {PAGE_INFO} {REVIEWS} }} }} }} }}"
            );
            let variables = json!({"id": pr.id, "endCursor": cursor});
            reviews.extend(self.nodes(&query, variables, "/node/reviews")?);
        }
        let own = login_of(&pr.author);
        let submitted = reviews.into_iter().filter(|review| review.state != "PENDING");
        let reviews = submitted.map(|review| {
            let Actor { kind, login: author } = review.author.unwrap_or_default();
            let is_bot = kind.is_some_and(|kind| kind == "Bot");
            PastReview { author, is_bot, version: review.commit.map(|commit| commit.oid) }
        });
        let readied = pr.timeline_items.into_iter().flat_map(|page| page.nodes).flatten().next();
        Ok(Authored {
            url: pr.url,
            branch: pr.head_ref_name,
            created_at: pr.created_at,
            ready_at: readied.map_or(pr.created_at, |event| event.created_at),
            merged_at: pr.merged_at,
            closed_at: pr.closed_at,
            reviews: reviews.filter(|review| own.is_empty() || review.author != own).collect(),
        })
    }
}

/// Where to split a range that has too many results: at midnight, if it has more than a day.
fn middle(start: i64, end: i64) -> Result<i64> {
    let step = if end - start > DAY_SECONDS { DAY_SECONDS } else { 1 };
    let middle = start + (end - start) / step / 2 * step;
    ensure!(
        middle > start,
        message!(
            "GitHub counts more than {MAX_RESULTS} PRs in one second",
            "GitHub によると 1 秒間の PR が {MAX_RESULTS} 件を超えています"
        )
    );
    Ok(middle)
}

/// From `start` to just before `end`, which are Unix seconds. Both ends of a search range count.
fn range(start: i64, end: i64) -> Result<String> {
    let form = if start % DAY_SECONDS == 0 && end % DAY_SECONDS == 0 {
        "%Y-%m-%d"
    } else {
        "%Y-%m-%dT%H:%M:%SZ"
    };
    Ok(format!(
        "{}..{}",
        Timestamp::from_second(start)?.strftime(form),
        Timestamp::from_second(end - 1)?.strftime(form)
    ))
}
