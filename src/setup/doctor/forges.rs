//! Whether the forges of the person's repositories can be used.

use super::{Finding, Health, fine};
use crate::config::{Config, ForgeKind};
use crate::forge::{Location, Program};
use crate::night::pull_requests::location;
use crate::text::{plain, redact, tr};

pub fn examine(config: &Config) -> Vec<Finding> {
    let (on_github, others): (Vec<_>, Vec<_>) =
        location::in_use(config, []).into_iter().partition(|it| it.site.kind == ForgeKind::Github);
    let needs_gh = !on_github.is_empty() || others.is_empty();
    let unchecked =
        config.projects.iter().filter(|it| it.1.issue_label.is_some() && it.1.check.is_none());
    let unchecked = unchecked.map(|(name, _)| {
        Health::Warning.found(
            "issues",
            tr!(
                "no labelled issue of {name} is queued",
                "{name} のラベル付きイシューは登録されません"
            ),
            tr!("set projects.{name}.check", "projects.{name}.check を設定してください"),
        )
    });
    // A login to one host says nothing of another.
    let host = on_github.first().map(|it| it.site.host.as_str());
    let more_hosts = on_github.iter().skip(1).map(|it| gh(Some(&it.site.host)));
    needs_gh
        .then(|| gh(host))
        .into_iter()
        .chain(more_hosts)
        .chain(others.iter().map(login))
        .chain(unchecked)
        .collect()
}

fn login(location: &Location) -> Finding {
    let host = &location.site.host;
    match location.connect().and_then(|forge| forge.login()) {
        Ok(login) => {
            fine("forge", tr!("logged in to {host} as {login}", "{host} に {login} でログイン済み"))
        }
        Err(error) => {
            let command = match location.site.kind {
                ForgeKind::Gitlab => format!("glab auth login --hostname {host}"),
                _ => "tea login add".into(),
            };
            Health::Warning.found(
                "forge",
                cause(&error),
                tr!("run `{command}`", "`{command}` を実行してください"),
            )
        }
    }
}

fn gh(host: Option<&str>) -> Finding {
    let only = host.into_iter().flat_map(|host| ["--hostname", host]);
    let status = Vec::from_iter(["auth", "status"].into_iter().chain(only));
    match Program::find("gh").map(|gh| gh.run(&status, "")) {
        Some(Ok(_)) => fine("gh", tr!("logged in", "ログイン済み")),
        Some(Err(error)) => Health::Warning.found(
            "gh",
            cause(&error),
            tr!("run `gh auth login`", "`gh auth login` を実行してください"),
        ),
        None => Health::Warning.found(
            "gh",
            tr!(
                "not installed, so branches on GitHub get no PR",
                "未インストールのため、GitHub のブランチに PR を作れません"
            ),
            tr!("install GitHub's `gh`", "GitHub の `gh` をインストールしてください"),
        ),
    }
}

fn cause(error: &anyhow::Error) -> String {
    plain::head(&redact::redact(&format!("{error:#}")), 400).into()
}
