//! Pull requests, through gh.

mod feedback;
mod remote;
pub mod search;
mod template;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

pub use feedback::Checks;
pub use template::template;

use crate::system::gh::Gh;
use crate::system::git::Git;
use crate::text::{message, tr};

/// The GitHub repository behind a git remote.
pub struct Repository {
    gh: Gh,
    /// `HOST/OWNER/NAME`. With `None`, the URL names no host and gh must work it out.
    slug: Option<String>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PullRequest {
    pub url: String,
    /// `OPEN`, `MERGED` or `CLOSED`.
    pub state: String,
    pub title: String,
    pub body: String,
    pub head_ref_oid: String,
    is_cross_repository: bool,
}

/// Why no PR can be opened, however often we try.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{}", tr!("the remote is not on GitHub", "リモートが GitHub ではありません"))]
    NotGitHub,
    #[error("{}", tr!(
        "the repository does not allow draft pull requests",
        "このリポジトリではドラフト PR を使えません"
    ))]
    NoDrafts,
}

impl Repository {
    /// `None` if gh is not installed.
    pub fn behind(repo: &Path, remote: &str) -> Result<Option<Self>> {
        let Some(gh) = Gh::at(repo) else { return Ok(None) };
        let git = Git::at(repo);
        // The URL as written comes first: `insteadOf` may turn it into a mirror's.
        let urls = [
            git.config(&format!("remote.{remote}.url"))?,
            git.ask(&["remote", "get-url", remote])?,
        ];
        Ok(Some(Self { gh, slug: urls.into_iter().flatten().find_map(|url| remote::slug(&url)) }))
    }

    /// This repository's PRs from `branch`, in any state, newest first.
    pub fn of_branch(&self, branch: &str) -> Result<Vec<PullRequest>> {
        self.ensure_github()?;
        let fields = "url,state,title,body,headRefOid,isCrossRepository";
        let listed =
            self.run(&["pr", "list", "--head", branch, "--state", "all", "--json", fields], "")?;
        let all: Vec<PullRequest> = serde_json::from_str(&listed).with_context(|| {
            message!("gh pr list printed no JSON", "gh pr list が JSON を出力しませんでした")
        })?;
        Ok(all.into_iter().filter(|pr| !pr.is_cross_repository).collect())
    }

    /// Opens a draft and returns its URL.
    pub fn open_draft(
        &self,
        branch: &str,
        target: &str,
        title: &str,
        body: &str,
    ) -> Result<String> {
        let args = [
            "pr",
            "create",
            "--draft",
            "--head",
            branch,
            "--base",
            target,
            "--title",
            title,
            "--body-file",
            "-",
        ];
        let printed = self.run(&args, body)?;
        Ok(printed
            .lines()
            .rfind(|line| line.starts_with("http"))
            .with_context(|| {
                message!("gh pr create printed no URL", "gh pr create が URL を出力しませんでした")
            })?
            .into())
    }

    pub fn rewrite(&self, url: &str, title: &str, body: &str) -> Result<()> {
        let edited =
            self.run(&["pr", "edit", number_of(url), "--title", title, "--body-file", "-"], body);
        // `pr edit` also reads projects, which fails with an older gh or a narrow token.
        let change = serde_json::json!({"title": title, "body": body}).to_string();
        edited
            .or_else(|error| {
                self.rest(url, "", &["--method", "PATCH", "--input", "-"], &change).or(Err(error))
            })
            .map(drop)
    }

    pub fn reopen(&self, url: &str) -> Result<()> {
        self.run(&["pr", "reopen", number_of(url)], "").map(drop)
    }

    /// Calls the REST endpoint of the PR at `url`, or the one at `below` under it.
    fn rest(&self, url: &str, below: &str, args: &[&str], input: &str) -> Result<String> {
        let parts = url.split_once("://").and_then(|(_, rest)| rest.split_once('/'));
        let (host, path) = parts.with_context(|| {
            message!("{url} is not a PR's URL", "{url} は PR の URL ではありません")
        })?;
        let path = format!("repos/{}{below}", path.replace("/pull/", "/pulls/"));
        self.gh.run(&[&["api", &path, "--hostname", host], args].concat(), input)
    }

    /// Keeps gh from sending requests to a host that the person never told it about.
    fn ensure_github(&self) -> Result<()> {
        let Some((host, _)) = self.slug.as_deref().and_then(|slug| slug.split_once('/')) else {
            return Ok(());
        };
        let known = host.contains("github") || self.gh.knows(host);
        if known { Ok(()) } else { Err(Refusal::NotGitHub.into()) }
    }

    fn run(&self, args: &[&str], input: &str) -> Result<String> {
        let repository = self.slug.iter().flat_map(|slug| ["-R", slug]);
        let args: Vec<&str> = args.iter().copied().chain(repository).collect();
        // gh has no exit code for either refusal.
        self.gh.run(&args, input).map_err(|error| match error.to_string().to_lowercase() {
            said if said.contains("none of the git remotes") => Refusal::NotGitHub.into(),
            said if said.contains("draft pull requests are not supported") => {
                Refusal::NoDrafts.into()
            }
            _ => error,
        })
    }
}

/// GitHub's two APIs name an app with and without `[bot]`.
pub fn same_login(a: &str, b: &str) -> bool {
    let bare = |login: &str| login.trim_start_matches('@').trim_end_matches("[bot]").to_lowercase();
    bare(a) == bare(b)
}

fn number_of(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}
