//! A task's worktree. Whoever works in it has a private clone, and the runner its own view.

mod for_agent;
mod prepare;
mod save;

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
pub use for_agent::own_global_config;

use super::clone::{Origin, Position, PrivateClone};
use super::commits::CommitRules;
use super::git_dir;
use crate::agent;
use crate::system::files;
use crate::system::git::Git;
use crate::text::{message, names, tr};

/// Files of ours in the runner's git directory, which goes when the worktree goes.
const COMPLETE: &str = "yonabe-complete";
const HAS_CLONE: &str = "yonabe-has-clone";
const NOT_THE_AGENTS: &str = "yonabe-excludes";
const SCREENSHOTS: &str = "yonabe-screenshots";
const OVERSIZED: &str = "yonabe-oversized";

pub struct Worktree {
    repo: Git,
    git: Git,
    git_dir: PathBuf,
    clone: PrivateClone,
    origin: OnceCell<Origin>,
    rules: CommitRules,
}

/// This commit conflicts with the task's work.
#[derive(Debug, thiserror::Error)]
#[error("{}", tr!("commit {:.10} conflicts with the work", "コミット {:.10} と衝突します", self.0))]
pub struct Conflict(pub String);

impl Worktree {
    /// The worktree at `folder`, if it is whole.
    pub fn open(repo: &Git, folder: &Path) -> Option<Self> {
        let folder = folder.canonicalize().ok()?;
        let git_dir = git_dir::find(repo, &folder).filter(|found| found.join(COMPLETE).exists())?;
        let moved = git_dir.join(HAS_CLONE).exists().then(|| git_dir::unlink(&git_dir, &folder));
        let git_dir = moved.flatten().unwrap_or(git_dir);
        Some(Self {
            repo: repo.clone(),
            git: Git::pinned(&folder, &git_dir),
            git_dir,
            clone: PrivateClone::of(&folder),
            origin: OnceCell::new(),
            rules: CommitRules::NONE,
        })
    }

    pub fn under(self, rules: CommitRules) -> Self {
        Self { rules, ..self }
    }

    pub fn create(repo: &Git, folder: &Path, commit: &str) -> Result<Self> {
        // A folder that git has forgotten may hold work; one that was never completed holds none.
        if folder.exists()
            && git_dir::find(repo, folder).is_none()
            && fs::remove_dir(folder).is_err()
        {
            let aside =
                folder.with_added_extension(format!("orphan-{:06x}", fastrand::u32(..1 << 24)));
            fs::rename(folder, &aside).with_context(|| {
                message!("cannot move {} aside", "{} を退避できません", folder.display())
            })?;
        }
        let index = git_dir::add(repo, folder, commit)?.index_file();
        files::write_atomically(&index.with_file_name(COMPLETE), "")?;
        Self::open(repo, folder)
            .with_context(|| message!("the worktree is gone", "ワークツリーがありません"))
    }

    /// Deletes a worktree whose creation was cut short. It holds no work.
    pub fn discard_if_incomplete(repo: &Git, folder: &Path) -> Result<()> {
        let incomplete =
            git_dir::find(repo, folder).is_some_and(|git_dir| !git_dir.join(COMPLETE).exists());
        if incomplete { git_dir::discard(repo, folder) } else { Ok(()) }
    }

    /// Puts `paths` back as they are in `commit`.
    pub fn restore(&self, commit: &str, paths: &[String]) -> Result<()> {
        self.git.check_out(commit, &paths.join("\0"))?;
        self.reset_clone(&self.head()?, None, false)
    }

    /// Puts every tracked file back as it is in `commit`. The branch stays where it is.
    pub fn restore_all(&self, commit: &str) -> Result<()> {
        self.git.run(&["read-tree", "--reset", "-u", commit])?;
        self.reset_clone(&self.head()?, None, false)
    }

    /// Leaves a merge of `other` unfinished, with the files of `tree`, for whoever works here next.
    pub fn begin_merge(&self, branch: &str, tree: &str, other: &str) -> Result<()> {
        self.git.run(&["read-tree", "--reset", "-u", tree])?;
        self.reset_clone(&self.head()?, Some(branch), true)?;
        files::write_atomically(&self.clone.git_dir().join("MERGE_HEAD"), format!("{other}\n"))
    }

    pub fn folder(&self) -> &Path {
        self.git.folder()
    }

    /// The files that were left out when it was last saved.
    pub fn oversized(&self) -> Vec<String> {
        self.own_file(OVERSIZED).split_terminator('\0').map(Into::into).collect()
    }

    /// The same for the pictures that were taken for screenshots.
    pub fn screenshots(&self) -> Vec<String> {
        self.own_file(SCREENSHOTS).split_terminator('\0').map(Into::into).collect()
    }

    /// Points a ref that only we write at `commit`, whatever lock a killed git left on it.
    pub fn keep(&self, name: &str, commit: &str) -> Result<()> {
        files::remove(&self.git_dir.join(format!("../../{name}.lock")))?;
        self.git.run(&["update-ref", name, commit]).map(drop)
    }

    fn reset_clone(&self, commit: &str, branch: Option<&str>, is_attached: bool) -> Result<()> {
        let origin = match self.origin.get() {
            Some(origin) => origin,
            None => {
                let origin = Origin::of(&self.repo)?;
                self.origin.get_or_init(|| origin)
            }
        };
        let index = self.git.index_file();
        self.clone.reset(origin, &Position { commit, branch, is_attached, index: &index })?;
        match self.shares_git_state() {
            true => files::write_atomically(&self.git_dir.join(HAS_CLONE), ""),
            false => Ok(()),
        }
    }

    /// Whether it is still as the first release left it, with no clone.
    fn shares_git_state(&self) -> bool {
        git_dir::is_linked(&self.git_dir) && !self.git_dir.join(HAS_CLONE).exists()
    }

    fn head(&self) -> Result<String> {
        self.git.run(&["rev-parse", "HEAD"])
    }

    fn excludes_file(&self) -> Result<PathBuf> {
        let file = self.git_dir.join("yonabe-all-excludes");
        fs::write(&file, self.all_excludes("")?)
            .with_context(|| message!("cannot write {}", "{} に書き込めません", file.display()))?;
        Ok(file)
    }

    /// git takes one excludes file, so ours carries the person's along.
    fn all_excludes(&self, first: &str) -> Result<Vec<u8>> {
        let configured =
            self.git.ask(&["config", "--type=path", "core.excludesFile"])?.map(PathBuf::from);
        let theirs = fs::read(configured.unwrap_or(files::config_home().join("git/ignore")));
        let theirs = names::text(&theirs.unwrap_or_default());
        let theirs = theirs.trim_start_matches('\u{feff}');
        Ok(names::bytes(&format!("{first}{theirs}\n{}", self.own_file(NOT_THE_AGENTS))))
    }

    fn own_file(&self, name: &str) -> String {
        names::text(&fs::read(self.git_dir.join(name)).unwrap_or_default())
    }
}

/// False if the branch is checked out in any of the person's worktrees.
pub fn move_branch(repo: &Git, branch: &str, commit: &str) -> Result<bool> {
    // Up to 2.34, git refuses only for the worktree that it runs in.
    if git_dir::is_checked_out(repo, branch)? {
        return Ok(false);
    }
    let moved =
        Git::output(&mut repo.command(&["branch", "--force", "--no-track", branch, commit]))?;
    if moved.stderr.contains("checked out") || moved.stderr.contains("used by worktree") {
        return Ok(false);
    }
    moved.or_error("git branch").map(|_| true)
}

/// Patterns for what sandboxes put in a working folder. Those are never folders, so a real
/// `.vscode/` stays visible.
pub fn placeholder_excludes() -> String {
    agent::layouts(|layout| layout.placeholders)
        .map(|path| format!("/{path}\n!/{path}/\n"))
        .collect()
}

/// A git pattern that matches only `path`.
fn literal_pattern(path: &str) -> String {
    let escaped = |c: char| match c {
        '*' | '?' | '[' | '\\' | ' ' => format!("\\{c}"),
        '\n' => "?".into(),
        _ => c.into(),
    };
    path.chars().map(escaped).collect()
}
