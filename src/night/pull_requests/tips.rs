//! Where a repository's remotes have their branches now.

use anyhow::Result;

use super::location;
use crate::system::git::Git;
use crate::task::{Branch, Task};
use crate::workspace::remotes::{Remote, RemoteHeads, Remotes};

pub struct Tips {
    pub repo: Git,
    pub remotes: Remotes,
    shared: RemoteHeads,
    own: RemoteHeads,
}

impl Tips {
    pub fn of(task: &Task) -> Result<Self> {
        let repo = Git::at(&task.repo);
        let remotes = location::remotes(task)?;
        let shared = remotes.base.heads(&repo)?;
        let is_one = remotes.push == remotes.base;
        let own = if is_one { shared.clone() } else { remotes.push.heads(&repo)? };
        Ok(Self { repo, remotes, shared, own })
    }

    /// That of a task's branch.
    pub fn own(&self, branch: &str) -> Option<&str> {
        self.own.tip(branch)
    }

    /// That of a branch which PRs are for.
    pub fn shared(&self, branch: &str) -> Option<&str> {
        self.shared.tip(branch)
    }

    /// The head of the PR, unless the task has commits that are not pushed yet.
    pub fn head_of(&self, branch: &Branch) -> Result<Option<String>> {
        match self.own(&branch.name) {
            _ if branch.pushed.as_ref() != Some(&branch.head) => Ok(None),
            Some(tip) if tip == branch.head => Ok(Some(tip.into())),
            _ => self.fetch_own(&branch.name),
        }
    }

    pub fn fetch_own(&self, branch: &str) -> Result<Option<String>> {
        self.fetched(&self.remotes.push, branch, self.own(branch))
    }

    pub fn fetch_shared(&self, branch: &str) -> Result<Option<String>> {
        self.fetched(&self.remotes.base, branch, self.shared(branch))
    }

    /// `tip`, once the repository here has it.
    fn fetched(&self, remote: &Remote, branch: &str, tip: Option<&str>) -> Result<Option<String>> {
        let Some(tip) = tip else { return Ok(None) };
        match self.repo.resolve(&remote.tracking(branch))?.filter(|known| known == tip) {
            None => remote.fetch(&self.repo, branch).map(Some),
            known => Ok(known),
        }
    }
}
