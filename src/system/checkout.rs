//! Finding the repository around a folder without starting git, which hooks must not do.

use std::fs;
use std::path::{Path, PathBuf};

/// In a task's private clone, it names the git directory of the person's repository.
pub const ORIGIN_FILE: &str = "yonabe-origin";

#[derive(Clone, Debug, PartialEq)]
pub struct Checkout {
    /// The top of the working tree.
    pub root: PathBuf,
    /// The git directory that all worktrees of the repository share.
    pub common_dir: PathBuf,
}

impl Checkout {
    pub fn around(folder: &Path) -> Option<Self> {
        folder.canonicalize().ok()?.ancestors().find_map(Self::at)
    }

    /// One of the linked worktrees of the repository in `common_dir`, on a usual branch if any is.
    pub fn linked_to(common_dir: &Path) -> Option<PathBuf> {
        let git_dirs = fs::read_dir(common_dir.join("worktrees")).ok()?.flatten();
        let linked = git_dirs.filter_map(|entry| {
            let read = |name| fs::read_to_string(entry.path().join(name)).ok();
            let root =
                entry.path().join(read("gitdir")?.trim_end()).parent()?.canonicalize().ok()?;
            Some((read("HEAD") != fs::read_to_string(common_dir.join("HEAD")).ok(), root))
        });
        linked.min().map(|(_, root)| root)
    }

    pub fn at(root: &Path) -> Option<Self> {
        let dot_git = root.join(".git");
        let git_dir = match fs::read_to_string(&dot_git) {
            Ok(link) => root.join(link.strip_prefix("gitdir:")?.trim()),
            Err(_) => dot_git,
        };
        if !git_dir.join("HEAD").exists() {
            return None;
        }
        let shared = ["commondir", ORIGIN_FILE].map(|name| git_dir.join(name));
        let shared = shared.iter().find_map(|file| fs::read_to_string(file).ok());
        let shared = shared.unwrap_or_default();
        Some(Self {
            root: root.into(),
            common_dir: git_dir.join(shared.trim()).canonicalize().ok()?,
        })
    }

    /// Whether all of the repository's checkouts are linked ones.
    pub fn is_of_a_bare_repository(&self) -> bool {
        !self.common_dir.join("index").exists()
    }

    /// `false` for the folder that holds a bare repository, with the checkouts beside it.
    pub fn has_files(&self) -> bool {
        !(self.is_of_a_bare_repository() && self.common_dir.parent() == Some(&self.root))
    }

    /// The repository's first working tree, which outlives linked ones.
    pub fn main_root(&self) -> &Path {
        let beside_git = self.common_dir.parent().filter(|_| self.common_dir.ends_with(".git"));
        beside_git.unwrap_or(&self.root)
    }
}
