//! Bringing a worktree's work into the repository, and telling what would stay behind.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::{OVERSIZED, SCREENSHOTS, Worktree, move_branch, placeholder_excludes};
use crate::system::files;
use crate::text::names;
use crate::workspace::commits::Committer;
use crate::workspace::nested::{self, Nested};
use crate::workspace::stage::{Stage, Staged};
use crate::workspace::tree;

/// What has been done in a worktree. The repository has its objects.
pub struct Work {
    start: String,
    head: String,
    /// The other side of an unfinished merge.
    merging: Option<String>,
    /// Where the clone has the task's branch.
    tip: Option<String>,
    staged: Staged,
    /// It is just as [`Worktree::save`] left it: detached, with nothing changed.
    pub is_untouched: bool,
}

pub struct Saved {
    pub head: String,
    /// The branch could not follow, because it is checked out elsewhere or has moved.
    pub branch_lags: bool,
    /// The person signs commits, and signing failed.
    pub unsigned: bool,
}

impl Worktree {
    /// All that has been done since `start`, on whichever branch.
    pub fn collect(&self, branch: &str, start: &str) -> Result<Work> {
        let excludes = self.excludes_file()?;
        let stage = self.stage(start, &excludes);
        // Commits that cannot be read cost their history, and none of the files.
        let commit = |name: &str| match self.shares_git_state() {
            true => self.git.resolve(name),
            false => match self.clone.resolve(name) {
                Some(id) if id == start => Ok(Some(id)),
                Some(id) if stage.import(&[&id]).is_ok() => self.git.resolve(&id),
                _ => Ok(None),
            },
        };
        let head = commit("HEAD")?.map_or_else(|| self.head(), Ok)?;
        let merging = commit("MERGE_HEAD")?;
        let tips = Vec::from_iter([&head].into_iter().chain(&merging).map(String::as_str));
        let staged = Stage { tips: &tips, ..stage }.tree()?;
        let (tip, is_detached) = match self.shares_git_state() {
            true => (None, self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])?.is_none()),
            false => (commit(&format!("refs/heads/{branch}"))?, self.clone.is_detached()),
        };
        let is_untouched = is_detached
            && head == start
            && tip.as_ref().is_none_or(|tip| tip == start)
            && self.tree_of(start)? == staged.tree
            && self.oversized() == staged.oversized
            && self.screenshots() == staged.screenshots;
        Ok(Work { start: start.into(), head, merging, tip, staged, is_untouched })
    }

    /// A commit on `start` of what the folder holds now. Work in it may be going on.
    pub fn snapshot(&self, start: &str) -> Result<String> {
        let excludes = self.git_dir.join("yonabe-snapshot-excludes");
        fs::write(&excludes, self.all_excludes(&placeholder_excludes())?)?;
        let tree = self.stage(start, &excludes).tree()?.tree;
        tree::commit_of(&self.git, &tree, start)
    }

    /// Commits `work`, detaches the clone, and lets `branch` follow. The result descends from
    /// `pushed`, so no push needs force.
    pub fn save(
        &self,
        branch: &str,
        work: Work,
        pushed: Option<&str>,
        message: &str,
    ) -> Result<Saved> {
        let Work { start, head, merging, tip: own_tip, staged, .. } = work;
        let tip = self.git.branch_tip(branch)?;
        let committer = Committer::new(&self.git, self.rules.clone())?;
        let later = own_tip.or(tip.clone()).filter(|tip| *tip != head);
        let head = if let Some(later) = later
            && self.tree_of(&head)? == staged.tree
            && self.git.is_ancestor(&head, &later)?
        {
            // The agent committed on its branch and then looked at an older commit.
            let later = committer.redo(&start, &later)?;
            self.git.run(&["read-tree", "--reset", &head])?;
            self.git.run(&["read-tree", "--reset", "-u", &later])?;
            later
        } else {
            let mut parents = vec![committer.redo(&start, &head)?];
            for other in merging.into_iter().chain(pushed.map(String::from)) {
                if !self.git.is_ancestor(&other, &head)? {
                    parents.push(committer.redo(&start, &other)?);
                }
            }
            match parents.len() > 1 || self.tree_of(&parents[0])? != staged.tree {
                true => committer.commit(&staged.tree, &parents, message)?,
                false => parents.remove(0),
            }
        };
        self.git.run(&["update-ref", "--no-deref", "HEAD", &head])?;
        self.git.run(&["read-tree", "--reset", &head])?;
        self.set_aside(staged.oversized, &head)?;
        fs::write(self.git_dir.join(SCREENSHOTS), names::bytes(&staged.screenshots.join("\0")))?;
        if self.shares_git_state() {
            let unfinished = ["MERGE_HEAD", "CHERRY_PICK_HEAD", "REVERT_HEAD", "sequencer"];
            for name in unfinished.iter().chain(&["rebase-merge", "rebase-apply"]) {
                files::remove(&self.git_dir.join(name))?;
            }
        }
        self.reset_clone(&head, Some(branch), false)?;
        let follows = match &tip {
            Some(tip) if *tip == head => true,
            Some(tip) if *tip != start && !self.git.is_ancestor(tip, &head)? => false,
            _ => move_branch(&self.repo, branch, &head)?,
        };
        Ok(Saved { head, branch_lags: !follows, unsigned: committer.signing_failed.get() })
    }

    /// Whether the repository has all that it holds. It was saved at `head`, and began at `base`.
    pub fn is_spare(&self, branch: &str, head: &str, base: &str) -> Result<bool> {
        let work = self.collect(branch, head)?;
        let is_as_saved = work.head == head && work.staged.tree == self.tree_of(head)?;
        if !is_as_saved || !work.staged.oversized.is_empty() {
            return Ok(false);
        }
        // A stash, or another branch, that was made in the clone.
        let tips: String = self.clone.tips().0.iter().map(|id| format!("{id}\n")).collect();
        let git = self.repo.clone().with_objects_of(self.clone.git_dir());
        let first = [
            "rev-list",
            "--max-count=1",
            "--ignore-missing",
            "--stdin",
            "--not",
            "--all",
            "--reflog",
        ];
        let published = self.published_submodules(base)?;
        Ok((tips.is_empty() || git.run_with_input(&first, &tips)?.is_empty())
            && !Nested::all(&self.git).iter().any(|it| it.holds_work(&self.git, &published)))
    }

    /// The repositories in it with work that `head`, at which it was saved, could not hold.
    pub fn left_behind(&self, head: &str, base: &str) -> Result<Vec<String>> {
        let git = self
            .git
            .clone()
            .configured(format!("core.excludesFile={}", self.excludes_file()?.display()));
        let mut paths = git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        paths.retain(|path| path.ends_with('/'));
        for (_, path) in nested::gitlinks(&self.git, head)? {
            if let Some(nested) = Nested::at(&self.folder().join(names::path(&path)))
                && nested.holds_work(&self.git, &self.published_submodules(base)?)
            {
                paths.push(path);
            }
        }
        Ok(paths)
    }

    fn published_submodules(&self, base: &str) -> Result<Vec<String>> {
        Ok(nested::gitlinks(&self.git, base)?.into_iter().map(|(commit, _)| commit).collect())
    }

    fn tree_of(&self, commit: &str) -> Result<String> {
        self.git.run(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    fn stage<'a>(&'a self, start: &'a str, excludes: &'a Path) -> Stage<'a> {
        let max_file_bytes = self.rules.max_file_bytes;
        let screenshots = self.rules.screenshots.as_ref();
        Stage {
            git: &self.git,
            start,
            excludes: Some(excludes),
            max_file_bytes,
            screenshots,
            tips: &[],
        }
    }

    /// Notes the oversized files. A tracked one gets another name, or a checkout would replace it.
    fn set_aside(&self, mut paths: Vec<String>, head: &str) -> Result<()> {
        for path in &mut paths {
            if self.git.ask(&["cat-file", "-e", &format!("{head}:{path}")])?.is_some() {
                let aside = format!("{path}.too-large-{head:.7}");
                let [from, to] = [&*path, &aside].map(|it| self.folder().join(names::path(it)));
                fs::rename(from, to)?;
                self.git.check_out(head, &std::mem::replace(path, aside))?;
            }
        }
        paths.sort();
        Ok(fs::write(self.git_dir.join(OVERSIZED), names::bytes(&paths.join("\0")))?)
    }
}
