//! GitLab, through glab.

mod feedback;
mod history;
mod issues;
mod pulls;

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::address::Address;
use super::api::{Api, escaped};
use super::{Location, PrState, Program, Refusal, Site};

/// How many PRs or issues one request names.
const BATCH: usize = 100;

pub struct GitLab {
    api: Api,
    location: Location,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    project_id: u64,
    source_project_id: Option<u64>,
    web_url: String,
    state: PrState,
    title: String,
    description: Option<String>,
    sha: Option<String>,
    source_branch: String,
    target_branch: String,
    author: Option<User>,
    created_at: Timestamp,
    merged_at: Option<Timestamp>,
    closed_at: Option<Timestamp>,
}

#[derive(Deserialize)]
struct User {
    username: String,
}

/// A comment, or with `system` GitLab's record of an event.
#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: Option<User>,
    system: bool,
    created_at: Timestamp,
    updated_at: Timestamp,
    #[serde(default)]
    resolvable: bool,
    resolved: Option<bool>,
    position: Option<Value>,
}

/// The name by which glab knows `site`, if the person has named it or logged in to it.
pub fn known_host(site: &Site) -> Option<&str> {
    let glab = Program::find("glab")?;
    let named = ["GITLAB_HOST", "GITLAB_URI", "GL_HOST"].into_iter().flat_map(std::env::var);
    let mut named = named.filter_map(|url| match url.contains("://") {
        true => Address::of(&url),
        false => Address::of(&format!("https://{url}")),
    });
    let has_login = |host: &&str| glab.has_token(&["config", "get", "token", "--host", host]);
    let logged_in = [site.authority(), &site.host].into_iter().find(has_login);
    logged_in.or(named.any(|address| address.host == site.host).then(|| site.authority()))
}

pub fn has_login(site: &Site) -> bool {
    let has_variable = site.host == "gitlab.com" && std::env::var_os("GITLAB_TOKEN").is_some();
    known_host(site).is_some() || has_variable && Program::find("glab").is_some()
}

impl GitLab {
    pub fn at(location: &Location) -> Result<Self> {
        let site = &location.site;
        let glab = Program::find("glab").ok_or(Refusal::NoGlab)?;
        let has_port = site.authority() != site.host;
        let host = has_port.then(|| known_host(site)).flatten().unwrap_or(site.authority());
        // `--hostname` takes no port.
        let glab = glab.with("GITLAB_HOST", host);
        let send = Box::new(move |method: &str, path: &str, body: Option<&Value>| {
            glab.request(method, path, body)
        });
        Ok(Self { api: Api::new(host, "per_page=100", send), location: location.clone() })
    }

    fn url(&self, below: &str) -> String {
        format!("projects/{}/{below}", escaped(&self.location.path))
    }

    /// Those of `numbers` in `list` that still exist.
    fn each<T: DeserializeOwned>(&self, list: &str, numbers: &[u64]) -> Result<Vec<T>> {
        let mut found = vec![];
        for batch in numbers.chunks(BATCH) {
            let named: Vec<String> = batch.iter().map(|it| format!("iids%5B%5D={it}")).collect();
            found.extend(self.api.list(&self.url(&format!("{list}?{}", named.join("&"))))?);
        }
        Ok(found)
    }

    /// Those of the PR or issue at `url`, oldest first.
    fn notes(&self, url: &str) -> Result<Vec<Note>> {
        self.api.list(&format!("{url}/notes?order_by=created_at&sort=asc"))
    }
}

impl Note {
    fn author(&self) -> &str {
        username(&self.author)
    }

    fn records(&self, events: &[&str]) -> bool {
        self.system && events.iter().any(|event| self.body.contains(event))
    }
}

fn username(user: &Option<User>) -> &str {
    user.as_ref().map_or("", |user| &user.username)
}
