//! A checkout of one commit with nothing that an agent left lying around.

use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::system::git::Git;
use crate::workspace::{Includes, Worktree, worktree};

/// Removed again when dropped.
pub struct CleanCheckout<'a> {
    repo: &'a Git,
    git: Git,
    includes: &'a Includes,
}

impl<'a> CleanCheckout<'a> {
    pub fn create(
        repo: &'a Git,
        folder: &Path,
        commit: &str,
        includes: &'a Includes,
    ) -> Result<Self> {
        let checkout = Self { repo, git: worktree::add(repo, folder, commit)?.0, includes };
        includes.copy_for_a_check(checkout.folder())?;
        Ok(checkout)
    }

    pub fn folder(&self) -> &Path {
        self.git.folder()
    }

    /// What no commit holds, be it ignored or not. A folder ends with a slash.
    pub fn untracked(&self) -> Result<Vec<String>> {
        self.git.list(&["ls-files", "-z", "--others", "--directory"])
    }

    /// Goes to `commit`. Of what is untracked, only `kept` and cargo's build cache stay.
    pub fn switch_to(&self, commit: &str, kept: &[String]) -> Result<()> {
        // Cargo goes by the sources' times, and git gives each file that it writes a new one.
        let is_build_cache = |path: &Path| path.join(".rustc_info.json").is_file();
        for path in self.untracked()?.iter().filter(|path| !kept.contains(path)) {
            let path = self.folder().join(path.trim_end_matches('/'));
            if !is_build_cache(&path) {
                files::remove(&path)?;
            }
        }
        self.git.run(&["checkout", "--quiet", "--force", "--detach", commit])?;
        self.includes.copy_for_a_check(self.folder())
    }
}

impl Drop for CleanCheckout<'_> {
    fn drop(&mut self) {
        // What stays is removed before the next checkout at this path.
        let _ = Worktree::discard(self.repo, self.folder());
    }
}
