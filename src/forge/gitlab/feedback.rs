//! Jobs, their logs, and reviews on GitLab.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::{GitLab, Note};
use crate::forge::api::escaped;
use crate::forge::{Check, CheckState, Comment, Feedback, Review, ci_log};
use crate::system::clock;

/// A review's summary is a plain comment. Only an event this near to it tells it from small talk.
const SAME_REVIEW_SECONDS: f64 = 60.0;

#[derive(Deserialize)]
struct WithPipeline {
    head_pipeline: Option<Pipeline>,
}

#[derive(Deserialize)]
struct Pipeline {
    project_id: u64,
    sha: String,
    #[serde(rename = "ref")]
    name: String,
}

#[derive(Deserialize)]
struct Status {
    id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
    description: Option<String>,
}

impl Feedback for GitLab {
    fn checks(&self, commit: &str, pr: Option<u64>) -> Result<Vec<Check>> {
        let pr =
            pr.map(|it| self.api.get::<WithPipeline>(&self.url(&format!("merge_requests/{it}"))));
        // It may run in a fork, or on a merge of the commit. Otherwise it is an older commit's.
        let pipeline = pr.transpose()?.and_then(|pr| pr.head_pipeline).filter(|pipeline| {
            pipeline.sha == commit
                || pipeline.name.starts_with("refs/merge-requests/")
                    && !pipeline.name.ends_with("/head")
        });
        let (project, commit) = match &pipeline {
            Some(pipeline) => (pipeline.project_id.to_string(), pipeline.sha.as_str()),
            None => (escaped(&self.location.path), commit),
        };
        let url = format!("projects/{project}/repository/commits/{commit}/statuses");
        let mut statuses: Vec<Status> = self.api.list(&url)?;
        statuses.sort_by_key(|status| status.id);
        let by_name = statuses.into_iter().map(|it| {
            let state = match it.status.as_str() {
                "success" | "skipped" => CheckState::Passed,
                "failed" | "canceled" | "manual" if it.allow_failure => CheckState::Passed,
                "failed" => CheckState::Failed,
                "canceled" => CheckState::Stopped,
                _ => CheckState::Pending,
            };
            let job = Some(format!("projects/{project}/jobs/{}", it.id));
            let summary = it.description.unwrap_or_default();
            (it.name.clone(), Check { name: it.name, state, summary, job })
        });
        Ok(by_name.collect::<BTreeMap<_, _>>().into_values().collect())
    }

    fn log(&self, _: &str, check: &Check) -> Result<Option<String>> {
        let log = check.job.as_ref().map(|job| self.api.text(&format!("{job}/trace")));
        Ok(log.transpose()?.flatten().map(|log| ci_log::excerpt(&log)))
    }

    /// Each comment in an unresolved thread is a review of its own.
    fn reviews(&self, number: u64, is_wanted: &dyn Fn(&Review) -> bool) -> Result<Vec<Review>> {
        let notes = self.notes(&self.url(&format!("merge_requests/{number}")))?;
        let sums_up_a_review = |note: &Note| {
            notes.iter().any(|event| {
                event.records(&["requested changes", "left review comments"])
                    && event.author() == note.author()
                    && clock::seconds_between(event.created_at, note.created_at).abs()
                        < SAME_REVIEW_SECONDS
            })
        };
        let asks_for_work = |note: &&Note| match note.resolvable {
            true => note.resolved != Some(true),
            false => !note.system && sums_up_a_review(note),
        };
        let reviews = notes.iter().filter(asks_for_work).map(|note| {
            let position = note.position.clone().unwrap_or_default();
            let comment = Comment {
                author: note.author().into(),
                path: position["new_path"].as_str().map(Into::into),
                line: position["new_line"].as_u64().or(position["old_line"].as_u64()),
                text: note.body.clone(),
            };
            Review {
                id: note.id.to_string(),
                author: comment.author.clone(),
                comments: vec![comment],
            }
        });
        Ok(reviews.filter(is_wanted).collect())
    }
}
