//! Opening and changing PRs on GitHub.

use anyhow::{Context, Result};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};

use super::GitHub;
use crate::forge::address::Link;
use crate::forge::{Merged, PrState, PrStatus, PullRequest, Pulls, Refusal, User, same_login};
use crate::text::message;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Listed {
    url: String,
    state: PrState,
    title: String,
    body: String,
    #[serde(default)]
    head_ref_oid: String,
    #[serde(default)]
    is_cross_repository: bool,
    head_repository_owner: Option<User>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Status {
    number: u64,
    state: PrState,
    base_ref_name: String,
    merged_at: Option<Timestamp>,
    head_ref_oid: Option<String>,
}

impl Pulls for GitHub {
    fn of_branch(&self, branch: &str, known: Option<u64>) -> Result<Vec<PullRequest>> {
        let fields = "url,state,title,body,headRefOid,isCrossRepository,headRepositoryOwner";
        let list =
            ["list", "--head", branch, "--state", "all", "--limit", "1000", "--json", fields];
        let all: Vec<Listed> = serde_json::from_str(&self.pr(&list, "")?).with_context(|| {
            message!("gh pr list printed no JSON", "gh pr list が JSON を出力しませんでした")
        })?;
        let ours = all.into_iter().filter_map(|pr| {
            let number = Link::of(&pr.url)?.number;
            let is_ours = match (self.location.fork_owner(), &pr.head_repository_owner) {
                (Some(fork), Some(owner)) => same_login(fork, &owner.login),
                (fork, _) => pr.is_cross_repository == fork.is_some(),
            };
            let Listed { url, state, title, body, head_ref_oid: head, .. } = pr;
            let draft_mark = String::new();
            (is_ours || known == Some(number)).then_some(PullRequest {
                number,
                url,
                state,
                draft_mark,
                title,
                body,
                head,
            })
        });
        Ok(ours.collect())
    }

    fn statuses(&self, numbers: &[u64]) -> Result<Vec<PrStatus>> {
        let fields = "number state baseRefName mergedAt headRefOid";
        let found = self.each("pullRequest", numbers, fields)?.into_iter();
        let status = |it: Status| PrStatus {
            number: it.number,
            state: it.state,
            target: it.base_ref_name,
            merged: it.merged_at.zip(it.head_ref_oid).map(|(at, head)| Merged { at, head }),
        };
        Ok(found.map(status).collect())
    }

    fn open_draft(&self, branch: &str, target: &str, title: &str, body: &str) -> Result<String> {
        let head = self.location.head(branch);
        let create = ["create", "--draft", "--head", &head, "--base", target];
        let args = [&create[..], &["--title", title, "--body-file", "-"]].concat();
        // gh has no exit code for that refusal.
        let printed = self.pr(&args, body).map_err(|error| {
            let said = error.to_string().to_lowercase();
            let has_no_drafts = said.contains("draft pull requests are not supported");
            if has_no_drafts { Refusal::DraftsRefused.into() } else { error }
        })?;
        let url = printed.lines().rfind(|line| line.starts_with("http")).map(Into::into);
        url.with_context(|| {
            message!("gh pr create printed no URL", "gh pr create が URL を出力しませんでした")
        })
    }

    fn rewrite(&self, pr: &PullRequest, title: &str, body: &str) -> Result<()> {
        let number = pr.number.to_string();
        let edited = self.pr(&["edit", &number, "--title", title, "--body-file", "-"], body);
        // `pr edit` also reads projects, which fails with an older gh or a narrow token.
        let patch =
            |error| self.patch(pr.number, json!({"title": title, "body": body})).or(Err(error));
        edited.map(drop).or_else(patch)
    }

    fn mark_ready(&self, pr: &PullRequest) -> Result<()> {
        self.pr(&["ready", &pr.number.to_string()], "").map(drop)
    }

    fn retarget(&self, number: u64, target: &str) -> Result<()> {
        self.patch(number, json!({"base": target}))
    }

    fn reopen(&self, number: u64) -> Result<()> {
        self.pr(&["reopen", &number.to_string()], "").map(drop)
    }

    fn comment(&self, number: u64, text: &str) -> Result<()> {
        let url = self.url(&format!("issues/{number}/comments"));
        self.api.write::<Value>("POST", &url, &json!({"body": text})).map(drop)
    }
}

impl GitHub {
    fn pr(&self, args: &[&str], input: &str) -> Result<String> {
        let slug = format!("{}/{}", self.location.site.host, self.location.path);
        self.gh.run(&[&["pr"], args, &["-R", &slug]].concat(), input)
    }

    fn patch(&self, number: u64, change: Value) -> Result<()> {
        self.api.write::<Value>("PATCH", &self.url(&format!("pulls/{number}")), &change).map(drop)
    }
}
