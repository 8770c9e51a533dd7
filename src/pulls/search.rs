//! The person's own PRs across repositories, from GitHub's search.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::system::gh::Gh;
use crate::text::message;

/// Search gives no more, whatever it counts.
const MAX_RESULTS: usize = 1000;
const DAY_SECONDS: i64 = 86_400;
const REVIEWS: &str = "\
    totalCount pageInfo { hasNextPage endCursor } nodes { state submittedAt commit { oid } \
    author { __typename login } }";

#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Event {
    Created,
    Merged,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Authored {
    id: String,
    pub url: String,
    pub head_ref_name: String,
    pub created_at: Timestamp,
    pub merged_at: Option<Timestamp>,
    pub closed_at: Option<Timestamp>,
    author: Option<Actor>,
    reviews: Option<Page<Review>>,
    timeline_items: Option<Page<Readied>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    issue_count: Option<usize>,
    page_info: Option<PageInfo>,
    nodes: Vec<Option<T>>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Review {
    state: String,
    /// Null once a force push has removed it.
    commit: Option<Commit>,
    /// Null for a deleted account.
    author: Option<Actor>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Commit {
    oid: String,
}

#[derive(Clone, Serialize, Deserialize)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: Option<String>,
    login: String,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Readied {
    created_at: Timestamp,
}

impl Authored {
    /// The distinct commits that others reviewed. With `bots`, those logins and GitHub's own bots
    /// are left out.
    pub fn review_rounds(&self, bots: Option<&[String]>) -> usize {
        let is_left_out = |actor: &Actor| {
            let is_bot = |bots: &[String]| {
                actor.kind.as_deref() == Some("Bot")
                    || bots.iter().any(|bot| super::same_login(bot, &actor.login))
            };
            self.author.as_ref().is_some_and(|author| author.login == actor.login)
                || bots.is_some_and(is_bot)
        };
        let reviews = self.reviews.iter().flat_map(|page| page.nodes.iter().flatten());
        let counted = reviews.filter(|review| {
            review.state != "PENDING" && !review.author.as_ref().is_some_and(is_left_out)
        });
        let commits = counted.map(|review| review.commit.as_ref().map(|commit| &commit.oid));
        commits.collect::<std::collections::BTreeSet<_>>().len()
    }

    /// When it first stopped being a draft.
    pub fn ready_at(&self) -> Timestamp {
        let first = self.timeline_items.iter().flat_map(|page| page.nodes.iter().flatten()).next();
        first.map_or(self.created_at, |event| event.created_at)
    }
}

impl<T> Page<T> {
    /// The cursor of the next page, if there is one. `last` is that of this page.
    fn next(&self, last: Option<&str>) -> Result<Option<String>> {
        let Some(info) = self.page_info.as_ref().filter(|info| info.has_next_page) else {
            return Ok(None);
        };
        ensure!(
            info.end_cursor.is_some() && info.end_cursor.as_deref() != last,
            "GitHub gave no way to the next page"
        );
        Ok(info.end_cursor.clone())
    }
}

/// All whose `event` falls on the UTC days of `from` to `until`. A page that fails is an error.
pub fn authored(gh: &Gh, event: Event, from: Timestamp, until: Timestamp) -> Result<Vec<Authored>> {
    let midnight = |at: Timestamp| at.as_second().div_euclid(DAY_SECONDS) * DAY_SECONDS;
    let mut ranges = vec![(midnight(from), midnight(until) + DAY_SECONDS)];
    let mut found = BTreeMap::new();
    let query = format!(
        "query($q: String!, $endCursor: String) {{ search(query: $q, type: ISSUE, first: 50, \
         after: $endCursor) {{ issueCount pageInfo {{ hasNextPage endCursor }} nodes {{ ... on \
         PullRequest {{ id url headRefName createdAt mergedAt closedAt author {{ login }} \
         reviews(first: 100) {{ {REVIEWS} }} timelineItems(itemTypes: [READY_FOR_REVIEW_EVENT], \
         first: 1) {{ nodes {{ ... on ReadyForReviewEvent {{ createdAt }} }} }} }} }} }} }}"
    );
    while let Some((start, end)) = ranges.pop() {
        let terms = format!("q=is:pr author:@me {event}:{}", range(start, end)?);
        let mut cursor = None;
        loop {
            let page: Page<Authored> = ask(gh, &query, &terms, cursor.as_deref(), "/data/search")?;
            if page.issue_count.is_some_and(|count| count > MAX_RESULTS) {
                let step = if end - start > DAY_SECONDS { DAY_SECONDS } else { 1 };
                let middle = start + (end - start) / step / 2 * step;
                ensure!(
                    middle > start,
                    message!(
                        "GitHub counts more than {MAX_RESULTS} PRs in one second",
                        "GitHub によると 1 秒間の PR が {MAX_RESULTS} 件を超えています"
                    )
                );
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
    found.into_values().map(|pr| with_all_reviews(gh, pr)).collect()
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

fn with_all_reviews(gh: &Gh, mut pr: Authored) -> Result<Authored> {
    let query = format!(
        "query($id: ID!, $endCursor: String) {{ node(id: $id) {{ ... on PullRequest {{ \
         reviews(first: 100, after: $endCursor) {{ {REVIEWS} }} }} }} }}"
    );
    if let Some(reviews) = &mut pr.reviews {
        let mut cursor = reviews.next(None)?;
        while let Some(after) = cursor {
            let page: Page<Review> =
                ask(gh, &query, &format!("id={}", pr.id), Some(&after), "/data/node/reviews")?;
            cursor = page.next(Some(&after))?;
            reviews.nodes.extend(page.nodes);
        }
    }
    Ok(pr)
}

fn ask<T: DeserializeOwned>(
    gh: &Gh,
    query: &str,
    variable: &str,
    cursor: Option<&str>,
    part: &str,
) -> Result<T> {
    let fields = [format!("query={query}"), variable.into()]
        .into_iter()
        .chain(cursor.map(|cursor| format!("endCursor={cursor}")));
    let fields: Vec<String> = fields.collect();
    let args: Vec<&str> = ["api", "graphql"]
        .into_iter()
        .chain(fields.iter().flat_map(|field| ["-f", field]))
        .collect();
    let answer: Value = serde_json::from_str(&gh.run(&args, "")?)
        .with_context(|| message!("gh printed no JSON", "gh が JSON を出力しませんでした"))?;
    ensure!(
        answer["errors"][0].is_null(),
        message!("GitHub answered: {}", "GitHub の応答: {}", answer["errors"][0]["message"])
    );
    let page = answer.pointer(part).with_context(|| {
        message!("GitHub's answer has no results", "GitHub の応答に結果がありません")
    })?;
    serde_path_to_error::deserialize(page)
        .with_context(|| message!("GitHub's answer cannot be read", "GitHub の応答を読めません"))
}
