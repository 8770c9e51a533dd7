//! Opening and changing merge requests.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{GitLab, MergeRequest};
use crate::forge::api::escaped;
use crate::forge::{Merged, PrStatus, PullRequest, Pulls, split_draft};

const DRAFT_MARKS: [&str; 3] = ["Draft:", "[Draft]", "(Draft)"];

/// What starts a quick action such as `/merge`, or a reference to an issue.
static ORDER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^()(/\w)|(#|GL-|/issues/|/work_items/|\[issue:|\[work_item:)([\w.])")
        .expect("tested")
});

#[derive(Deserialize)]
struct Project {
    id: u64,
}

impl Pulls for GitLab {
    fn of_branch(&self, branch: &str, known: Option<u64>) -> Result<Vec<PullRequest>> {
        let fork = self.location.fork.as_ref().map(|path| self.project_id(path)).transpose()?;
        let url = self.url(&format!("merge_requests?state=all&source_branch={}", escaped(branch)));
        let ours = self.api.list::<MergeRequest>(&url)?.into_iter().filter(|it| {
            it.source_project_id == fork.or(Some(it.project_id)) || known == Some(it.iid)
        });
        let pull_request = |it: MergeRequest| {
            let (draft_mark, title) = split_draft(&it.title, &DRAFT_MARKS);
            PullRequest {
                number: it.iid,
                url: it.web_url,
                state: it.state,
                draft_mark: draft_mark.into(),
                title: title.into(),
                body: it.description.unwrap_or_default(),
                head: it.sha.unwrap_or_default(),
            }
        };
        Ok(ours.map(pull_request).collect())
    }

    fn statuses(&self, numbers: &[u64]) -> Result<Vec<PrStatus>> {
        let found = self.each::<MergeRequest>("merge_requests", numbers)?.into_iter();
        let status = |it: MergeRequest| PrStatus {
            number: it.iid,
            state: it.state,
            target: it.target_branch,
            merged: it.merged_at.zip(it.sha).map(|(at, head)| Merged { at, head }),
        };
        Ok(found.map(status).collect())
    }

    fn open_draft(&self, branch: &str, target: &str, title: &str, body: &str) -> Result<String> {
        let mut new = json!({
            "source_branch": branch,
            "target_branch": target,
            "title": format!("Draft: {title}"),
            "description": body,
        });
        let shared = &self.location.path;
        if self.location.fork.is_some() {
            new["target_project_id"] = self.project_id(shared)?.into();
        }
        let source = escaped(self.location.fork.as_ref().unwrap_or(shared));
        let url = format!("projects/{source}/merge_requests");
        Ok(self.api.write::<MergeRequest>("POST", &url, &new)?.web_url)
    }

    fn rewrite(&self, pr: &PullRequest, title: &str, body: &str) -> Result<()> {
        let title = format!("{}{title}", pr.draft_mark);
        self.change(pr.number, json!({"title": title, "description": body}))
    }

    fn retarget(&self, number: u64, target: &str) -> Result<()> {
        self.change(number, json!({"target_branch": target}))
    }

    fn reopen(&self, number: u64) -> Result<()> {
        self.change(number, json!({"state_event": "reopen"}))
    }

    fn comment(&self, number: u64, text: &str) -> Result<()> {
        let url = self.url(&format!("merge_requests/{number}/notes"));
        self.api.write::<Value>("POST", &url, &json!({"body": text})).map(drop)
    }

    fn defuse(&self, markdown: &str) -> String {
        defused(markdown)
    }
}

impl GitLab {
    fn project_id(&self, path: &str) -> Result<u64> {
        Ok(self.api.get::<Project>(&format!("projects/{}", escaped(path)))?.id)
    }

    fn change(&self, number: u64, change: Value) -> Result<()> {
        let url = self.url(&format!("merge_requests/{number}"));
        self.api.write::<Value>("PUT", &url, &change).map(drop)
    }
}

/// GitLab reads closing words inside code blocks too. An invisible character breaks them up.
fn defused(markdown: &str) -> String {
    ORDER.replace_all(markdown, "$1$3\u{2060}$2$4").into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_neither_merges_nor_closes() {
        let text = defused("### Goal\n/merge\nCloses #1, https://x/a/-/issues/2 and a/b");
        let expected = "### Goal\n^/merge\nCloses #^1, https://x/a/-/issues/^2 and a/b";
        assert_eq!(text.replace('\u{2060}', "^"), expected);
    }
}
