//! Checks, their logs, and reviews on GitHub.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::{GitHub, PAGE_INFO, in_repository};
use crate::forge::{Check, CheckState, Feedback, Review, User, ci_log, login_of};

#[derive(Deserialize)]
struct Submitted {
    id: u64,
    node_id: String,
    user: Option<User>,
    state: String,
    body: Option<String>,
    submitted_at: Option<String>,
}

#[derive(Deserialize)]
struct OnALine {
    pull_request_review_id: Option<u64>,
    path: String,
    line: Option<u64>,
    original_line: Option<u64>,
    body: String,
}

impl Feedback for GitHub {
    fn checks(&self, commit: &str, _: Option<u64>) -> Result<Vec<Check>> {
        let selection = format!(
            "object(oid: $commit) {{ ... on Commit {{ statusCheckRollup {{ contexts(first: 100, \
             after: $endCursor) {{ {PAGE_INFO} nodes {{ ... on CheckRun {{ databaseId name \
             conclusion title summary checkSuite {{ workflowRun {{ workflow {{ name }} }} }} }} \
             ... on StatusContext {{ context state description }} }} }} }} }} }}"
        );
        let query = in_repository(", $commit: GitObjectID!, $endCursor: String", &selection);
        let mut variables = self.variables();
        variables["commit"] = commit.into();
        let mut runs: Vec<Value> =
            self.nodes(&query, variables, "/repository/object/statusCheckRollup/contexts")?;
        // The list keeps the runs that a later one has replaced.
        runs.sort_by_key(|run| run["databaseId"].as_u64());
        let by_name = runs.iter().map(|run| {
            let workflow = &run["checkSuite"]["workflowRun"]["workflow"]["name"];
            let check = check_of(run, workflow.is_string());
            ((workflow.as_str(), check.name.clone()), check)
        });
        Ok(by_name.collect::<BTreeMap<_, _>>().into_values().collect())
    }

    fn log(&self, _: &str, check: &Check) -> Result<Option<String>> {
        let Some(job) = &check.job else { return Ok(None) };
        let log = self.api.text(&self.url(&format!("actions/jobs/{job}/logs")))?;
        Ok(log.map(|log| ci_log::excerpt(&log)))
    }

    fn reviews(&self, number: u64, is_wanted: &dyn Fn(&Review) -> bool) -> Result<Vec<Review>> {
        let submitted: Vec<Submitted> =
            self.api.list(&self.url(&format!("pulls/{number}/reviews")))?;
        let mut reviews: BTreeMap<u64, Review> = submitted
            .into_iter()
            .filter(|it| ["CHANGES_REQUESTED", "COMMENTED"].contains(&it.state.as_str()))
            .map(|it| {
                // Stores have this form of the id.
                let id = format!("{}@{}", it.node_id, it.submitted_at.unwrap_or_default());
                (it.id, Review::new(id, login_of(&it.user), it.body.unwrap_or_default()))
            })
            .filter(|(_, review)| is_wanted(review))
            .collect();
        if !reviews.is_empty() {
            for it in self.api.list::<OnALine>(&self.url(&format!("pulls/{number}/comments")))? {
                if let Some(review) = it.pull_request_review_id.and_then(|id| reviews.get_mut(&id))
                {
                    review.add(it.path, it.line.or(it.original_line), it.body);
                }
            }
        }
        Ok(reviews.into_values().collect())
    }
}

/// A check run has a name and a conclusion; a commit status has a context and a state.
fn check_of(run: &Value, is_a_job: bool) -> Check {
    let text = |keys: &[&str]| {
        keys.iter().filter_map(|key| run[key].as_str()).collect::<Vec<_>>().join("\n")
    };
    let state = match text(&["conclusion", "state"]).as_str() {
        "SUCCESS" | "NEUTRAL" | "SKIPPED" => CheckState::Passed,
        "" | "PENDING" | "EXPECTED" => CheckState::Pending,
        "FAILURE" | "ERROR" | "TIMED_OUT" => CheckState::Failed,
        _ => CheckState::Stopped,
    };
    Check {
        name: text(&["name", "context"]),
        state,
        summary: text(&["title", "summary", "description"]),
        job: run["databaseId"].as_u64().filter(|_| is_a_job).map(|id| id.to_string()),
    }
}
