//! The service that has a repository's pull requests, CI and issues. A GitLab merge request is a
//! pull request here.

pub mod address;
mod api;
mod ci_log;
mod gitea;
mod github;
mod gitlab;
mod locate;
mod location;
mod program;
mod records;
mod rest_issue;
mod template;

use anyhow::Result;
use jiff::Timestamp;

pub use api::RateLimited;
pub use locate::Place;
pub use location::{Location, Site};
pub use program::Program;
pub use records::*;
pub use template::{place_for_a_description, template};

use crate::text::tr;

/// One repository on a forge. Every list is whole: a page that fails is an error.
pub trait Forge: Pulls + Feedback + Issues + History {}

impl<T: Pulls + Feedback + Issues + History> Forge for T {}

pub trait Pulls {
    /// The open PRs from our `branch`, the `known` one, and other ended ones if they come free.
    fn of_branch(&self, branch: &str, known: Option<u64>) -> Result<Vec<PullRequest>>;

    /// In one request, or a few. A PR that was deleted is left out.
    fn statuses(&self, numbers: &[u64]) -> Result<Vec<PrStatus>>;

    /// Returns its URL.
    fn open_draft(&self, branch: &str, target: &str, title: &str, body: &str) -> Result<String>;

    /// A draft stays a draft, and a ready PR ready.
    fn rewrite(&self, pr: &PullRequest, title: &str, body: &str) -> Result<()>;

    /// Takes it out of draft. On most forges, that is a mark in its title.
    fn mark_ready(&self, pr: &PullRequest) -> Result<()> {
        self.rewrite(&PullRequest { draft_mark: String::new(), ..pr.clone() }, &pr.title, &pr.body)
    }

    fn retarget(&self, number: u64, target: &str) -> Result<()>;

    fn reopen(&self, number: u64) -> Result<()>;

    fn comment(&self, number: u64, text: &str) -> Result<()>;

    /// `markdown`, changed so that this forge takes no order from what it quotes.
    fn defuse(&self, markdown: &str) -> String {
        markdown.into()
    }
}

pub trait Feedback {
    /// The last run of each check on `commit`, which may be the head of `pr`.
    fn checks(&self, commit: &str, pr: Option<u64>) -> Result<Vec<Check>>;

    /// The telling part of its log. `None` if the forge has none.
    fn log(&self, commit: &str, check: &Check) -> Result<Option<String>>;

    /// The submitted reviews that comment or ask for changes, oldest first. `is_wanted` sees them
    /// before their comments are read.
    fn reviews(&self, number: u64, is_wanted: &dyn Fn(&Review) -> bool) -> Result<Vec<Review>>;
}

pub trait Issues {
    fn issue(&self, number: u64) -> Result<Issue>;

    /// Those of `numbers` that are closed.
    fn closed_among(&self, numbers: &[u64]) -> Result<Vec<u64>>;

    /// The open issues that have `label`.
    fn labelled(&self, label: &str) -> Result<Vec<Issue>>;

    /// The last time that `issue` was given `label`.
    fn labelling(&self, issue: &Issue, label: &str) -> Result<Option<Labelling>>;
}

/// The account that yonabe uses, across all repositories of the host.
pub trait History {
    fn login(&self) -> Result<String>;

    /// At least its PRs whose `event` lies between `from` and `until`.
    fn authored(&self, event: Event, from: Timestamp, until: Timestamp) -> Result<Vec<Authored>>;
}

/// Why no PR can be opened, however often we try.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error("{}", tr!(
        "the remote is on no forge that yonabe knows; name one with `forge` in the project's \
         settings",
        "リモートのフォージを判別できません。プロジェクト設定の `forge` で指定してください"
    ))]
    NoForge,
    #[error("{}", tr!("{} is not installed", "{} がインストールされていません", self.program()))]
    NoGh,
    #[error("{}", tr!("{} is not installed", "{} がインストールされていません", self.program()))]
    NoGlab,
    #[error("{}", tr!(
        "the repository does not allow draft pull requests",
        "このリポジトリではドラフト PR を使えません"
    ))]
    DraftsRefused,
}

impl Refusal {
    fn program(&self) -> &str {
        if matches!(self, Self::NoGlab) { "glab" } else { "gh" }
    }
}

/// GitHub's two APIs name an app with and without `[bot]`, and Copilot by two names.
pub fn same_login(a: &str, b: &str) -> bool {
    let bare = |login: &str| {
        let login = login.trim().trim_start_matches('@').trim_end_matches("[bot]").to_lowercase();
        if login == "copilot-pull-request-reviewer" { "copilot".into() } else { login }
    };
    !a.is_empty() && bare(a) == bare(b)
}

/// Labels are compared as GitHub compares them.
fn same_label(a: &str, b: &str) -> bool {
    a.to_lowercase() == b.to_lowercase()
}

/// The mark with which `title` is a draft's, and the rest of it.
fn split_draft<'a>(title: &'a str, marks: &[&str]) -> (&'a str, &'a str) {
    let starts =
        |mark: &&&str| title.get(..mark.len()).is_some_and(|it| it.eq_ignore_ascii_case(mark));
    let rest = marks.iter().find(starts).map_or(title, |mark| title[mark.len()..].trim_start());
    title.split_at(title.len() - rest.len())
}
