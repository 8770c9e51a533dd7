//! Submodules, and other repositories inside a worktree. Their settings are not the person's, so we
//! go by their objects, refs and files, and start no git in them.

use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use super::clone::PrivateClone;
use crate::system::checkout::Checkout;
use crate::system::git::Git;

pub struct Nested {
    git_dir: PathBuf,
    /// `None` for a bare one, or a submodule that has been taken out.
    folder: Option<PathBuf>,
}

impl Nested {
    pub fn at(folder: &Path) -> Option<Self> {
        let own = Checkout::around(folder).filter(|found| found.root == folder)?;
        Some(Self { git_dir: own.common_dir, folder: Some(own.root) })
    }

    /// All in the worktree of `git`, be they ignored or not.
    pub fn all(git: &Git) -> Vec<Self> {
        let top = git.folder();
        let walk = |root: PathBuf, skipped: &'static str| {
            let entries = WalkDir::new(root).min_depth(1).follow_root_links(false).into_iter();
            let entries = entries.filter_entry(move |entry| entry.file_name() != skipped).flatten();
            entries.filter(|entry| entry.file_type().is_dir()).map(|entry| entry.into_path())
        };
        // A bare one with a remote is some tool's cache, and a tracked one is data for tests.
        let is_own_and_bare = |folder: &Path| {
            let head = folder.join("HEAD");
            head.is_file()
                && folder.join("objects").is_dir()
                && !PrivateClone::at(folder).has_a_remote()
                && git
                    .run(&["ls-files", "--", &head.to_string_lossy()])
                    .is_ok_and(|it| it.is_empty())
        };
        let found =
            walk(top.into(), ".git").filter_map(|folder| match folder.join(".git").exists() {
                true => Self::at(&folder),
                false => is_own_and_bare(&folder).then_some(Self { git_dir: folder, folder: None }),
            });
        let mut all: Vec<Self> = found.collect();
        // The first release kept submodules beside the index.
        for modules in [top.join(".git/modules"), git.index_file().with_file_name("modules")] {
            let git_dirs = walk(modules, "objects").filter(|path| path.join("objects").is_dir());
            all.extend(git_dirs.map(|git_dir| Self { git_dir, folder: None }));
        }
        all
    }

    /// Whether it has changed files, or commits that none of its remotes has. `published` are more
    /// commits that are known to be elsewhere. What cannot be read may hold work.
    pub fn holds_work(&self, git: &Git, published: &[String]) -> bool {
        self.has_own_commits(git, published).unwrap_or(true) || self.is_dirty(git).unwrap_or(true)
    }

    fn has_own_commits(&self, git: &Git, published: &[String]) -> Result<bool> {
        if self.git_dir.join("reftable").exists() {
            return Ok(true);
        }
        let clone = PrivateClone::at(&self.git_dir);
        let (mut own, fetched) = clone.tips();
        own.extend(clone.logged_commits());
        let known = fetched.iter().chain(published).map(|id| format!("^{id}\n"));
        let range: String = own.iter().map(|id| format!("{id}\n")).chain(known).collect();
        let git = git.clone().with_objects_of(&self.git_dir);
        let git = git.with("GIT_SHALLOW_FILE", self.git_dir.join("shallow"));
        let first =
            ["rev-list", "--max-count=1", "--missing=allow-any", "--ignore-missing", "--stdin"];
        Ok(!own.is_empty() && !git.run_with_input(&first, &range)?.is_empty())
    }

    fn is_dirty(&self, git: &Git) -> Result<bool> {
        let Some(folder) = &self.folder else { return Ok(false) };
        let scratch = tempfile::tempdir()?;
        let git = git.in_folder(folder).with_objects_of(&self.git_dir);
        let git = git.with("GIT_INDEX_FILE", scratch.path().join("index"));
        if let Some(head) = PrivateClone::at(&self.git_dir).resolve("HEAD") {
            git.run(&["read-tree", &head])?;
        }
        Ok(!git.run(&["ls-files", "--modified", "--others", "--exclude-standard"])?.is_empty())
    }
}

/// The submodules of `commit`, each as its commit and its path.
pub fn gitlinks(git: &Git, commit: &str) -> Result<Vec<(String, String)>> {
    let entries = git.list(&["ls-tree", "-r", "-d", "-z", commit])?;
    let links = entries.iter().filter_map(|it| it.strip_prefix("160000 commit ")?.split_once('\t'));
    Ok(links.map(|(commit, path)| (commit.into(), path.into())).collect())
}
