//! Statuses, their logs, and reviews on Gitea.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Deserialize;

use super::{Gitea, Submitted};
use crate::forge::{Check, CheckState, Feedback, Review, ci_log, login_of};

#[derive(Deserialize)]
struct Status {
    id: u64,
    context: String,
    status: String,
    description: String,
    target_url: String,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(alias = "workflow_runs")]
    jobs: Option<Vec<Job>>,
}

/// Or a run of jobs.
#[derive(Deserialize)]
struct Job {
    id: u64,
    html_url: String,
}

#[derive(Deserialize)]
struct OnALine {
    path: String,
    /// The line in the new file, or else 0.
    position: u64,
    original_position: u64,
    body: String,
}

impl Feedback for Gitea {
    fn checks(&self, commit: &str, _: Option<u64>) -> Result<Vec<Check>> {
        // The combined status counts only its own page, so the last of each is picked here.
        let mut statuses: Vec<Status> =
            self.api.list(&self.url(&format!("commits/{commit}/statuses")))?;
        statuses.sort_by_key(|status| status.id);
        let last = statuses.into_iter().map(|status| (status.context.clone(), status));
        Ok(last.collect::<BTreeMap<_, _>>().into_values().map(check_of).collect())
    }

    /// Gitea 1.25 lists a commit's runs only to the repository's owners, and older ones to nobody.
    fn log(&self, commit: &str, check: &Check) -> Result<Option<String>> {
        let Some(page) = &check.job else { return Ok(None) };
        // Asked for no page, these lists are whole.
        let list = |below: String| {
            let found = self.api.find_if_allowed::<Listed>(&self.url(&below))?;
            anyhow::Ok(found.and_then(|it| it.jobs).unwrap_or_default())
        };
        let runs = list(format!("actions/runs?head_sha={commit}"))?;
        let is_its = |run: &&Job| {
            job_page(&run.html_url).is_some_and(|it| page.starts_with(&format!("{it}/")))
        };
        let Some(run) = runs.iter().find(is_its) else { return Ok(None) };
        let jobs = list(format!("actions/runs/{}/jobs", run.id))?;
        let job = jobs.iter().find(|job| job_page(&job.html_url) == Some(page));
        let log = job.map(|job| self.api.text(&self.url(&format!("actions/jobs/{}/logs", job.id))));
        Ok(log.transpose()?.flatten().map(|log| ci_log::excerpt(&log)))
    }

    fn reviews(&self, number: u64, is_wanted: &dyn Fn(&Review) -> bool) -> Result<Vec<Review>> {
        let url = self.url(&format!("pulls/{number}/reviews"));
        let mut reviews = vec![];
        for it in self.api.list::<Submitted>(&url)? {
            let asks_for_work = ["REQUEST_CHANGES", "COMMENT"].contains(&it.state.as_str());
            let mut review = Review::new(it.id.to_string(), login_of(&it.user), it.body);
            if !asks_for_work || it.dismissed || !is_wanted(&review) {
                continue;
            }
            if it.comments_count > 0 {
                for comment in self.api.list::<OnALine>(&format!("{url}/{}/comments", it.id))? {
                    let line = [comment.position, comment.original_position]
                        .into_iter()
                        .find(|it| *it > 0);
                    review.add(comment.path, line, comment.body);
                }
            }
            reviews.push(review);
        }
        Ok(reviews)
    }
}

fn check_of(status: Status) -> Check {
    let state = match status.status.as_str() {
        "pending" => CheckState::Pending,
        "failure" | "error" if status.description == "Has been cancelled" => CheckState::Stopped,
        "failure" | "error" => CheckState::Failed,
        _ => CheckState::Passed,
    };
    // The same job has another ending on a PR than on its base.
    let endings = [" (pull_request)", " (pull_request_target)", " (push)"];
    let name = endings.iter().find_map(|it| status.context.strip_suffix(it));
    Check {
        name: name.unwrap_or(&status.context).into(),
        state,
        job: job_page(&status.target_url).map(Into::into),
        summary: status.description,
    }
}

/// Such as `3/jobs/0`, for a page of the server's own CI.
fn job_page(url: &str) -> Option<&str> {
    url.split_once("/actions/runs/").map(|(_, page)| page)
}
