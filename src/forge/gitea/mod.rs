//! Gitea and Forgejo, through their API.

mod feedback;
mod history;
mod issues;
mod login;
mod pulls;

use std::cell::OnceCell;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

pub use login::{answers_at, site, tea_url};

use super::api::Api;
use super::rest_issue::Label;
use super::{Location, User};
use crate::system::http;

const DRAFT_MARKS: [&str; 2] = ["WIP:", "[WIP]"];
/// Up to this many PRs or issues are asked for one by one, since a list can be long.
const FEW: usize = 3;

pub struct Gitea {
    api: Api,
    location: Location,
    login: OnceCell<String>,
}

#[derive(Deserialize)]
struct Pull {
    number: u64,
    html_url: String,
    state: String,
    draft: Option<bool>,
    title: String,
    body: Option<String>,
    head: Side,
    base: Side,
    created_at: Timestamp,
    merged: bool,
    merged_at: Option<Timestamp>,
    closed_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Side {
    /// The branch. Its `ref` changes once that is deleted.
    label: String,
    sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    full_name: String,
}

#[derive(Deserialize)]
struct Submitted {
    id: u64,
    user: Option<User>,
    state: String,
    body: String,
    commit_id: String,
    comments_count: u64,
    dismissed: bool,
}

#[derive(Deserialize)]
struct TimelineEvent {
    id: u64,
    #[serde(rename = "type")]
    kind: String,
    user: Option<User>,
    body: String,
    created_at: Timestamp,
    label: Option<Label>,
    old_title: String,
    new_title: String,
}

impl Gitea {
    pub fn at(location: &Location) -> Result<Self> {
        let authorization = login::authorization(location)?;
        let root = location.site.root.clone();
        let send = Box::new(move |method: &str, path: &str, body: Option<&Value>| {
            http::send(
                method,
                &format!("{root}/api/v1/{path}"),
                Some(&authorization),
                body,
                login::LIMIT,
            )
        });
        let api = Api::new(location.site.authority(), "limit=50", send);
        Ok(Self { api, location: location.clone(), login: OnceCell::new() })
    }

    fn url(&self, below: &str) -> String {
        format!("repos/{}/{below}", self.location.path)
    }

    /// `None` if it was deleted. A repository that the login cannot see is an error.
    fn find<T: DeserializeOwned>(&self, below: &str) -> Result<Option<T>> {
        let found = self.api.find(&self.url(below))?;
        if found.is_none() {
            self.api.get::<Value>(&format!("repos/{}", self.location.path))?;
        }
        Ok(found)
    }

    fn own_login(&self) -> Result<&str> {
        if let Some(login) = self.login.get() {
            return Ok(login);
        }
        let user: User = self.api.get("user")?;
        Ok(self.login.get_or_init(|| user.login))
    }

    /// Its total is only that of the page.
    fn timeline(&self, repository: &str, number: u64) -> Result<Vec<TimelineEvent>> {
        self.api.pages(&format!("repos/{repository}/issues/{number}/timeline"), |_, _| true)
    }
}
