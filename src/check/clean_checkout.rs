//! A checkout of one commit with nothing that an agent left lying around.

use std::path::Path;

use anyhow::Result;

use crate::system::git::Git;
use crate::workspace::{Includes, Worktree, worktree};

/// Removed again when dropped.
pub struct CleanCheckout<'a> {
    repo: &'a Git,
    git: Git,
}

impl<'a> CleanCheckout<'a> {
    pub fn create(repo: &'a Git, folder: &Path, commit: &str, includes: &Includes) -> Result<Self> {
        let checkout = Self { repo, git: worktree::add(repo, folder, commit)?.0 };
        includes.copy_into(checkout.folder())?;
        Ok(checkout)
    }

    pub fn folder(&self) -> &Path {
        self.git.folder()
    }

    /// Replaces `paths` with their versions in `commit`.
    pub fn take_from(&self, commit: &str, paths: &[&str]) -> Result<()> {
        self.git.check_out(commit, &paths.join("\0"))
    }
}

impl Drop for CleanCheckout<'_> {
    fn drop(&mut self) {
        // What stays is removed before the next checkout at this path.
        let _ = Worktree::discard(self.repo, self.folder());
    }
}
