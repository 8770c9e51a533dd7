//! Opening and changing PRs on Gitea.

use anyhow::Result;
use serde_json::{Value, json};

use super::{DRAFT_MARKS, FEW, Gitea, Pull, Side};
use crate::forge::api::escaped;
use crate::forge::{Merged, PrState, PrStatus, PullRequest, Pulls, Refusal, split_draft};

impl Pulls for Gitea {
    fn of_branch(&self, branch: &str, known: Option<u64>) -> Result<Vec<PullRequest>> {
        let mut pulls = Vec::from_iter(known.map(|it| self.pull(it)).transpose()?.flatten());
        if pulls.iter().all(|pull| pull.state() != PrState::Open) {
            let name = |side: &Side| side.repo.as_ref().map(|it| it.full_name.to_lowercase());
            let fork = self.location.fork.as_ref().map(|path| path.to_lowercase());
            pulls.extend(self.own_open_pulls()?.into_iter().filter(|pull| {
                pull.head.label == branch && name(&pull.head) == fork.clone().or(name(&pull.base))
            }));
        }
        let pull_request = |pull: Pull| {
            let (draft_mark, title) = split_draft(&pull.title, &DRAFT_MARKS);
            PullRequest {
                number: pull.number,
                state: pull.state(),
                draft_mark: draft_mark.into(),
                title: title.into(),
                url: pull.html_url,
                body: pull.body.unwrap_or_default(),
                head: pull.head.sha,
            }
        };
        Ok(pulls.into_iter().map(pull_request).collect())
    }

    fn statuses(&self, numbers: &[u64]) -> Result<Vec<PrStatus>> {
        let mut pulls = if numbers.len() > FEW { self.own_open_pulls()? } else { vec![] };
        for number in numbers {
            if pulls.iter().all(|pull| pull.number != *number) {
                pulls.extend(self.pull(*number)?);
            }
        }
        let status = |it: Pull| PrStatus {
            number: it.number,
            state: it.state(),
            target: it.base.label,
            merged: it.merged_at.map(|at| Merged { at, head: it.head.sha }),
        };
        Ok(pulls.into_iter().map(status).collect())
    }

    fn open_draft(&self, branch: &str, target: &str, title: &str, body: &str) -> Result<String> {
        let new = json!({
            "head": self.location.head(branch),
            "base": target,
            "title": format!("WIP: {title}"),
            "body": body,
        });
        let pull: Pull = self.api.write("POST", &self.url("pulls"), &new)?;
        // A server can be set up with other marks, and says so only now.
        if pull.draft == Some(false) {
            self.change(pull.number, json!({"state": "closed"}))?;
            return Err(Refusal::DraftsRefused.into());
        }
        Ok(pull.html_url)
    }

    fn rewrite(&self, pr: &PullRequest, title: &str, body: &str) -> Result<()> {
        self.change(pr.number, json!({"title": format!("{}{title}", pr.draft_mark), "body": body}))
    }

    fn retarget(&self, number: u64, target: &str) -> Result<()> {
        self.change(number, json!({"base": target}))
    }

    fn reopen(&self, number: u64) -> Result<()> {
        self.change(number, json!({"state": "open"}))
    }

    fn comment(&self, number: u64, text: &str) -> Result<()> {
        let url = self.url(&format!("issues/{number}/comments"));
        self.api.write::<Value>("POST", &url, &json!({"body": text})).map(drop)
    }
}

impl Gitea {
    fn pull(&self, number: u64) -> Result<Option<Pull>> {
        self.find(&format!("pulls/{number}"))
    }

    /// The list cannot be narrowed to a branch.
    fn own_open_pulls(&self) -> Result<Vec<Pull>> {
        self.api.list(&self.url(&format!("pulls?state=open&poster={}", escaped(self.own_login()?))))
    }

    fn change(&self, number: u64, change: Value) -> Result<()> {
        self.api.write::<Value>("PATCH", &self.url(&format!("pulls/{number}")), &change).map(drop)
    }
}

impl Pull {
    fn state(&self) -> PrState {
        match self.state.as_str() {
            _ if self.merged => PrState::Merged,
            "closed" => PrState::Closed,
            _ => PrState::Open,
        }
    }
}
