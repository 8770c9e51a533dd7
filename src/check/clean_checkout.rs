//! A checkout of one commit with nothing that an agent left lying around.

use std::path::Path;

use anyhow::Result;

use crate::system::files;
use crate::system::git::Git;
use crate::text::names;
use crate::workspace::clone::{Origin, Position, PrivateClone};
use crate::workspace::submodules::{self, Keep};
use crate::workspace::{Includes, changes, git_dir};

/// Removed again when dropped.
pub struct CleanCheckout<'a> {
    repo: Git,
    git: Git,
    origin: Origin,
    includes: &'a Includes,
}

impl<'a> CleanCheckout<'a> {
    pub fn create(repo: &Git, folder: &Path, commit: &str, includes: &'a Includes) -> Result<Self> {
        let origin = Origin::of(repo)?;
        let git = git_dir::add(repo, folder, commit)?;
        let checkout = Self { repo: repo.clone(), git, origin, includes };
        checkout.complete(commit)?;
        Ok(checkout)
    }

    pub fn folder(&self) -> &Path {
        self.git.folder()
    }

    /// What no commit holds, be it ignored or not. A folder ends with a slash.
    pub fn untracked(&self) -> Result<Vec<String>> {
        self.git.list(&["ls-files", "-z", "--others", "--directory"])
    }

    /// The part of that which a commit of everything would take.
    pub fn unignored(&self) -> Result<Vec<String>> {
        let flags = ["--others", "--directory", "--no-empty-directory", "--exclude-standard"];
        self.git.list(&[&["ls-files", "-z"][..], &flags].concat())
    }

    /// Goes to `commit`. Of what is untracked, cargo's build cache stays. With `installs`, so do
    /// those folders and Python's caches of unchanged files.
    pub fn switch_to(&self, commit: &str, installs: Option<&[String]>) -> Result<()> {
        // Cargo goes by the sources' times, and git gives each file that it writes a new one.
        let is_kept = |path: &str| {
            self.folder().join(path).join(".rustc_info.json").is_file()
                || installs.is_some_and(|installs| {
                    installs.iter().any(|install| install == path) || path.ends_with("__pycache__/")
                })
        };
        git_dir::open_up(self.folder());
        for path in self.untracked()?.iter().filter(|path| !is_kept(path)) {
            files::remove(&self.folder().join(names::path(path.trim_end_matches('/'))))?;
        }
        // Python goes by size and whole seconds, which two versions of a file may share.
        for change in changes::between(&self.git, "HEAD", commit)? {
            let source = self.folder().join(names::path(&change.path));
            let cache = source.with_file_name("__pycache__");
            // A link may lead to the person's own files.
            if files::resolve(&cache) != cache {
                continue;
            }
            let stem = source.file_stem().unwrap_or_default().as_encoded_bytes();
            for compiled in std::fs::read_dir(&cache).into_iter().flatten().flatten() {
                if compiled.file_name().as_encoded_bytes().starts_with(stem) {
                    files::remove(&compiled.path())?;
                }
            }
            // Left empty, it would keep a package alive that git is about to remove.
            let _ = std::fs::remove_dir(cache);
        }
        self.git.run(&["checkout", "--quiet", "--force", "--detach", commit])?;
        self.complete(commit)
    }

    fn complete(&self, commit: &str) -> Result<()> {
        let index = &self.git.index_file();
        let position = Position { commit, branch: None, is_attached: false, index };
        PrivateClone::of(self.folder()).reset(&self.origin, &position)?;
        submodules::fill(self.includes.checkout(), &self.git, commit, Keep::Nothing)?;
        self.includes.copy_for_a_check(self.folder())
    }
}

impl Drop for CleanCheckout<'_> {
    fn drop(&mut self) {
        // What stays is removed before the next checkout at this path.
        let _ = git_dir::discard(&self.repo, self.folder());
    }
}
