//! An issue that the person names, by its URL or its number.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::forge::Location;
use crate::forge::address::Link;
use crate::night::pull_requests::location;
use crate::task::Issue;
use crate::text::{ProblemKind, plain, tr};

/// The issue, and the repository that its task is for: `repo`, or the one here, or for a URL the
/// project that has that issue.
pub fn read_named(config: &Config, repo: Option<&str>, typed: &str) -> Result<(Issue, PathBuf)> {
    let here = config.folder_of(repo.unwrap_or("."));
    let (location, number, folder) = match Link::of(typed).filter(|link| link.is_issue) {
        Some(link) => {
            let (location, folder) = find(config, here, repo.is_some(), &link)?;
            (location, link.number, folder)
        }
        None => {
            let number = plain::fold(typed).trim_start_matches('#').parse().map_err(|_| {
                ProblemKind::Input.error(
                    tr!(
                        "--issue: `{typed}` is not an issue",
                        "--issue: `{typed}` はイシューではありません"
                    ),
                    tr!("give its number, or its URL", "番号か URL を指定してください"),
                )
            })?;
            let location = location::of_repository(config, &here).with_context(|| {
                tr!("--issue: cannot find the forge", "--issue: フォージが見つかりません")
            })?;
            (location, number, here)
        }
    };
    let path = &location.path;
    let issue = location.connect().and_then(|forge| forge.issue(number)).with_context(|| {
        tr!("cannot read issue {number} of {path}", "{path} のイシュー {number} を読めません")
    })?;
    if !issue.is_open {
        return Err(ProblemKind::State.error(
            tr!("{} is closed", "{} はクローズされています", issue.url),
            tr!("reopen it first", "先に再オープンしてください"),
        ));
    }
    Ok((Issue::frozen(&issue.url, &issue.title, &issue.body), folder))
}

/// A repository that the person has `chosen` may take an issue of another on its forge.
fn find(config: &Config, here: PathBuf, chosen: bool, link: &Link) -> Result<(Location, PathBuf)> {
    let projects = config.projects.keys().filter(|_| !chosen).map(|name| config.folder_of(name));
    let has_it = |folder: PathBuf| {
        let ours = location::of_repository(config, &folder).ok()?;
        let theirs = ours.beside(link)?;
        (chosen || theirs.path.eq_ignore_ascii_case(&ours.path)).then_some((theirs, folder))
    };
    [here].into_iter().chain(projects).find_map(has_it).ok_or_else(|| {
        let name = format!("{}/{}", link.repository.host, link.repository.path);
        ProblemKind::Input.error(
            tr!(
                "the issue belongs to {name}, which is neither this repository nor a project",
                "このイシューは {name} のもので、\
                 このリポジトリでも登録済みのプロジェクトでもありません"
            ),
            tr!(
                "run this in a clone of it, or name a repository on the same forge with --repo",
                "そのクローンで実行するか、同じフォージのリポジトリを --repo で指定してください"
            ),
        )
    })
}
