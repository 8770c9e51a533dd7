//! The forge that has, or is to get, a repository's PRs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::config::{Config, ForgeKind};
use crate::forge::{Forge, Location, Place, PrState, PullRequest};
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::task::Task;
use crate::text::message;
use crate::workspace::remotes::Remotes;

pub fn behind(config: &Config, git: &Git, remotes: &Remotes, pr: Option<&str>) -> Result<Location> {
    let base_urls = remotes.base.urls(git)?;
    let is_one = remotes.push == remotes.base;
    let project = Checkout::around(git.folder()).and_then(|it| config.project_of(&it));
    Location::of(&Place {
        folder: git.folder(),
        push_urls: if is_one { base_urls.clone() } else { remotes.push.urls(git)? },
        base_urls,
        default_repository: remotes.default_repository.as_deref(),
        pr,
        named: project.and_then(|project| project.forge),
        named_url: project.and_then(|project| project.forge_url.as_deref()),
    })
}

pub fn of_repository(config: &Config, repo: &Path) -> Result<Location> {
    let git = Git::at(repo);
    behind(config, &git, &required(Remotes::of(&git, None)?)?, None)
}

/// One repository on each forge that has a project, the repository here, or one of `more`.
pub fn in_use(config: &Config, more: impl IntoIterator<Item = PathBuf>) -> Vec<Location> {
    let projects = config.projects.keys().map(|name| config.folder_of(name));
    let others: BTreeSet<PathBuf> = more.into_iter().chain([".".into()]).collect();
    let mut found: Vec<Location> = vec![];
    for location in projects.chain(others).flat_map(|repo| of_repository(config, &repo)) {
        if location.site.kind != ForgeKind::None && found.iter().all(|it| it.site != location.site)
        {
            found.push(location);
        }
    }
    found
}

pub fn of(config: &Config, task: &Task) -> Result<Location> {
    behind(config, &Git::at(&task.repo), &remotes(task)?, task.pr().map(|pr| pr.url.as_str()))
}

pub fn remotes(task: &Task) -> Result<Remotes> {
    required(Remotes::of(&Git::at(&task.repo), task.branch().and_then(|it| it.pushed_to()))?)
}

fn required(remotes: Option<Remotes>) -> Result<Remotes> {
    remotes.with_context(|| {
        message!("the repository has no remote", "リポジトリにリモートがありません")
    })
}

/// The task's PR as its forge has it now. `None` if it is no longer open.
pub fn open_pr(config: &Config, task: &Task) -> Result<Option<(Box<dyn Forge>, PullRequest)>> {
    let Some((pr, branch)) = task.pr().zip(task.branch()) else { return Ok(None) };
    let forge = of(config, task)?.connect()?;
    let mut found = forge.of_branch(&branch.name, Some(pr.number()))?.into_iter();
    let open = found.find(|it| it.number == pr.number() && it.state == PrState::Open);
    Ok(open.map(|open| (forge, open)))
}
