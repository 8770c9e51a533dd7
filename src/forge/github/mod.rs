//! GitHub and GitHub Enterprise, through gh.

mod feedback;
mod history;
mod issues;
mod pulls;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::Api;
use super::{Location, Program, Refusal};
use crate::text::message;

/// How many PRs or issues one query names.
const BATCH: usize = 100;
const PAGE_INFO: &str = "pageInfo { hasNextPage endCursor }";

pub struct GitHub {
    gh: Program,
    api: Api,
    location: Location,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    issue_count: Option<usize>,
    page_info: Option<PageInfo>,
    nodes: Vec<Option<T>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

/// Whether the person has named `host` to gh, or logged in to it.
pub fn knows(host: &str) -> bool {
    Program::find("gh").is_some_and(|gh| {
        std::env::var("GH_HOST").is_ok_and(|named| named == host)
            || gh.has_token(&["auth", "token", "--hostname", host])
    })
}

impl GitHub {
    pub fn at(location: &Location) -> Result<Self> {
        let host = &location.site.host;
        let gh = Program::find("gh").ok_or(Refusal::NoGh)?.with("GH_HOST", host);
        let sender = gh.clone();
        let send = Box::new(move |method: &str, path: &str, body: Option<&Value>| {
            sender.request(method, path, body)
        });
        Ok(Self { gh, api: Api::new(host, "per_page=100", send), location: location.clone() })
    }

    fn url(&self, below: &str) -> String {
        format!("repos/{}/{below}", self.location.path)
    }

    /// The part of the answer at `pointer`. `None` if something on the way there is null.
    fn ask<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: &Value,
        pointer: &str,
    ) -> Result<Option<T>> {
        let answer = self.api.query("graphql", &json!({"query": query, "variables": variables}))?;
        for error in answer["errors"].as_array().into_iter().flatten() {
            ensure!(error["type"] != "RATE_LIMITED", self.api.rate_limited());
            // One deleted PR or issue must not hide the others.
            let is_gone = error["type"] == "NOT_FOUND" && error["path"][1].is_string();
            if !is_gone {
                bail!(message!("GitHub answered: {}", "GitHub の応答: {}", error["message"]));
            }
        }
        ensure!(answer["data"].is_object(), self.api.unreadable("graphql"));
        let part = answer["data"].pointer(pointer).filter(|part| !part.is_null());
        let part = part.map(serde_path_to_error::deserialize).transpose();
        part.with_context(|| self.api.unreadable("graphql"))
    }

    /// The nodes of all pages of a query that takes `$endCursor`.
    fn nodes<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<Vec<T>> {
        let mut nodes = vec![];
        while let Some(page) = self.ask::<Page<T>>(query, &variables, pointer)? {
            let next = page.next(variables["endCursor"].as_str())?;
            nodes.extend(page.nodes.into_iter().flatten());
            let Some(cursor) = next else { return Ok(nodes) };
            variables["endCursor"] = cursor.into();
        }
        ensure!(variables["endCursor"].is_null(), self.api.unreadable("graphql"));
        Ok(nodes)
    }

    /// The `fields` of each `kind` (`pullRequest` or `issue`) that still exists.
    fn each<T: DeserializeOwned>(
        &self,
        kind: &str,
        numbers: &[u64],
        fields: &str,
    ) -> Result<Vec<T>> {
        let mut found = vec![];
        for batch in numbers.chunks(BATCH) {
            let parts =
                batch.iter().map(|it| format!("n{it}: {kind}(number: {it}) {{ {fields} }} "));
            let query = in_repository("", &parts.collect::<String>());
            let answer: Option<std::collections::BTreeMap<String, Option<T>>> =
                self.ask(&query, &self.variables(), "/repository")?;
            found.extend(answer.context(self.api.unreadable("graphql"))?.into_values().flatten());
        }
        Ok(found)
    }

    /// Those that [`in_repository`] needs.
    fn variables(&self) -> Value {
        let (owner, name) = self.location.path.split_once('/').unwrap_or_default();
        json!({"owner": owner, "name": name})
    }
}

/// A query with `more` variables, each after a comma.
fn in_repository(more: &str, selection: &str) -> String {
    format!(
        "query($owner: String!, $name: String!{more}) {{ repository(owner: $owner, name: $name) \
         {{ {selection} }} }}"
    )
}

impl<T> Page<T> {
    /// The cursor of the next page, if there is one. `last` is that of this page.
    fn next(&self, last: Option<&str>) -> Result<Option<String>> {
        let Some(info) = self.page_info.as_ref().filter(|info| info.has_next_page) else {
            return Ok(None);
        };
        ensure!(
            info.end_cursor.is_some() && info.end_cursor.as_deref() != last,
            message!("GitHub gave no way to the next page", "GitHub の次のページに進めません")
        );
        Ok(info.end_cursor.clone())
    }
}
