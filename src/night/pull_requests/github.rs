//! The GitHub repository that has, or is to get, a task's PR.

use anyhow::{Context, Result};

use crate::pulls::{Place, Repository};
use crate::system::git::Git;
use crate::task::Task;
use crate::text::tr;
use crate::workspace::remotes::Remotes;

/// `None` if gh is not installed.
pub fn behind(git: &Git, remotes: &Remotes, pr: Option<&str>) -> Result<Option<Repository>> {
    let base_urls = remotes.base.urls(git)?;
    let is_one = remotes.push == remotes.base;
    let place = Place {
        push_urls: if is_one { base_urls.clone() } else { remotes.push.urls(git)? },
        base_urls,
        default_repository: remotes.default_repository.as_deref(),
        pr,
    };
    Ok(Repository::at(git.folder(), &place))
}

pub fn of(task: &Task) -> Result<Repository> {
    let git = Git::at(&task.repo);
    let remotes = Remotes::of(&git, task.branch().and_then(|branch| branch.pushed_to()))?
        .with_context(|| tr!("the repository has no remote", "リポジトリにリモートがありません"))?;
    behind(&git, &remotes, task.pr().map(|pr| pr.url.as_str()))?
        .with_context(|| tr!("gh is not installed", "gh がインストールされていません"))
}
