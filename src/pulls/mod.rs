//! Pull requests, through gh.

mod feedback;
mod remote;
pub mod search;
mod template;

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;

pub use feedback::Checks;
pub use template::{place_for_a_description, template};

use crate::system::gh::Gh;
use crate::text::{message, tr};

/// The GitHub repository behind a git remote.
pub struct Repository {
    gh: Gh,
    /// `HOST/OWNER/NAME`. With `None`, the URL names no host and gh must work it out.
    slug: Option<String>,
    /// The owner of the fork that has our branches, if they are in one.
    fork: Option<String>,
    known_pr: Option<String>,
}

/// What tells where a PR goes. Of several URLs, the first that names a host counts.
pub struct Place<'a> {
    pub base_urls: Vec<String>,
    pub push_urls: Vec<String>,
    /// `OWNER/NAME`, in place of the base's.
    pub default_repository: Option<&'a str>,
    /// The URL of the PR, if there is one already.
    pub pr: Option<&'a str>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
struct Owner {
    login: String,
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
    head_repository_owner: Option<Owner>,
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
    pub fn at(folder: &Path, place: &Place) -> Option<Self> {
        let [base, push] = [&place.base_urls, &place.push_urls]
            .map(|urls| urls.iter().find_map(|url| remote::slug(url)));
        let host = base.as_ref().and_then(|slug| Some(slug.split_once('/')?.0));
        let named = host.zip(place.default_repository).map(|(host, name)| format!("{host}/{name}"));
        let of_pr = place.pr.and_then(|url| remote::slug(url.rsplit_once("/pull/")?.0));
        let slug = of_pr.or(named).or(base);
        let [owner, pusher] = [&slug, &push].map(|slug| slug.as_ref()?.split('/').nth(1));
        let fork = pusher.filter(|pusher| owner.is_some_and(|owner| !same_login(owner, pusher)));
        let fork = fork.map(Into::into);
        Some(Self { gh: Gh::at(folder)?, slug, fork, known_pr: place.pr.map(Into::into) })
    }

    /// The PRs from our `branch`, in any state, newest first.
    pub fn of_branch(&self, branch: &str) -> Result<Vec<PullRequest>> {
        self.ensure_github()?;
        let fields = "url,state,title,body,headRefOid,isCrossRepository,headRepositoryOwner";
        let listed =
            self.run(&["pr", "list", "--head", branch, "--state", "all", "--json", fields], "")?;
        let all: Vec<PullRequest> = serde_json::from_str(&listed).with_context(|| {
            message!("gh pr list printed no JSON", "gh pr list が JSON を出力しませんでした")
        })?;
        let is_ours = |pr: &PullRequest| match (&self.fork, &pr.head_repository_owner) {
            _ if self.known_pr.as_ref() == Some(&pr.url) => true,
            (Some(fork), Some(owner)) => same_login(fork, &owner.login),
            (fork, _) => pr.is_cross_repository == fork.is_some(),
        };
        Ok(all.into_iter().filter(is_ours).collect())
    }

    /// Opens a draft and returns its URL.
    pub fn open_draft(
        &self,
        branch: &str,
        target: &str,
        title: &str,
        body: &str,
    ) -> Result<String> {
        let head = self.fork.as_ref().map_or(branch.into(), |owner| format!("{owner}:{branch}"));
        let args = [
            "pr",
            "create",
            "--draft",
            "--head",
            &head,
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

/// GitHub's two APIs name an app with and without `[bot]`, and Copilot by two names.
pub fn same_login(a: &str, b: &str) -> bool {
    let bare = |login: &str| {
        let login = login.trim_start_matches('@').trim_end_matches("[bot]").to_lowercase();
        login.replace("copilot-pull-request-reviewer", "copilot")
    };
    bare(a) == bare(b)
}

fn number_of(url: &str) -> &str {
    url.rsplit('/').next().unwrap_or(url)
}
