//! What others say about a pull request: reviews, comments on lines, and checks.

use anyhow::{Context, Result};
use serde::Serialize;
use serde_json::Value;

use super::{Repository, number_of, same_login};
use crate::text::message;

/// A review, or one of its comments on a line.
pub struct Remark {
    pub id: String,
    pub author: String,
    /// The review's state, or the comment's file and line.
    pub about: String,
    pub body: String,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Checks {
    pub passed: usize,
    pub pending: usize,
    /// Their names.
    pub failed: Vec<String>,
}

impl Remark {
    /// Whether it is a submitted review that is neither an approval nor dismissed.
    pub fn asks_for_work(&self) -> bool {
        ["CHANGES_REQUESTED", "COMMENTED"].contains(&self.about.as_str())
    }
}

impl Repository {
    pub fn reviews(&self, url: &str) -> Result<Vec<Remark>> {
        let remark = |review: &Value| Remark {
            id: format!("{}@{}", text(&review["id"]), text(&review["submittedAt"])),
            author: text(&review["author"]["login"]),
            about: text(&review["state"]),
            body: text(&review["body"]),
        };
        Ok(self.view(url, "reviews")?.iter().map(remark).collect())
    }

    /// The comments on lines that came with `reviews`.
    pub fn comments_of(&self, url: &str, reviews: &[Remark]) -> Result<Vec<Remark>> {
        const REVIEW: &str = "pull_request_review_id";
        let mut comments = self.pages(url, "/comments")?;
        // A comment has its review's number, and gh gives only the other of its two ids.
        let has_numbers = comments.iter().any(|comment| comment[REVIEW].is_number());
        let numbered = if has_numbers { self.pages(url, "/reviews")? } else { vec![] };
        comments.retain(|comment| {
            let own =
                numbered.iter().find(|it| it["node_id"].is_string() && it["id"] == comment[REVIEW]);
            reviews.iter().any(|review| match own {
                Some(own) => review.id.split('@').next() == own["node_id"].as_str(),
                None => same_login(&review.author, &text(&comment["user"]["login"])),
            })
        });
        let remark = |comment: &Value| Remark {
            id: comment["id"].to_string(),
            author: text(&comment["user"]["login"]),
            about: format!(
                "{}:{}",
                text(&comment["path"]),
                comment["line"].as_u64().or(comment["original_line"].as_u64()).unwrap_or(1)
            ),
            body: text(&comment["body"]),
        };
        Ok(comments.iter().map(remark).collect())
    }

    pub fn checks(&self, url: &str) -> Result<Checks> {
        let mut checks = Checks::default();
        // A check run has a name and a conclusion; a commit status has a context and a state.
        let mut runs = self.view(url, "statusCheckRollup")?;
        // The list keeps the runs that a later one has replaced.
        runs.sort_by_key(|run| text(&run["startedAt"]));
        let by_name = runs
            .iter()
            .map(|run| (["workflowName", "name", "context"].map(|key| text(&run[key])), run));
        for check in by_name.collect::<std::collections::BTreeMap<_, _>>().into_values() {
            match (text(&check["conclusion"]) + &text(&check["state"])).as_str() {
                "SUCCESS" | "NEUTRAL" | "SKIPPED" => checks.passed += 1,
                "" | "PENDING" | "EXPECTED" => checks.pending += 1,
                _ => checks.failed.push(text(&check["name"]) + &text(&check["context"])),
            }
        }
        Ok(checks)
    }

    fn pages(&self, url: &str, below: &str) -> Result<Vec<Value>> {
        let printed = self.rest(url, below, &["--paginate"], "")?;
        // Each page is a JSON array of its own.
        let pages = serde_json::Deserializer::from_str(&printed).into_iter::<Vec<Value>>();
        Ok(pages.collect::<Result<Vec<_>, _>>()?.concat())
    }

    fn view(&self, url: &str, field: &str) -> Result<Vec<Value>> {
        let printed = self.run(&["pr", "view", number_of(url), "--json", field], "")?;
        let pr: Value = serde_json::from_str(&printed).with_context(|| {
            message!("gh pr view printed no JSON", "gh pr view が JSON を出力しませんでした")
        })?;
        Ok(pr[field].as_array().cloned().unwrap_or_default())
    }
}

fn text(value: &Value) -> String {
    value.as_str().unwrap_or_default().into()
}
