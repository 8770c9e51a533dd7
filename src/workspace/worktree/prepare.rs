//! Getting a worktree ready for a slice, in a way that can be undone.

use std::collections::BTreeSet;
use std::fs;

use anyhow::Result;

use super::{Conflict, NOT_THE_AGENTS, Worktree, literal_pattern, move_branch};
use crate::system::files;
use crate::text::names;
use crate::workspace::Includes;
use crate::workspace::commits::Committer;
use crate::workspace::submodules::{self, Keep};

const PREPARING: &str = "yonabe-preparing";
const SET_UP_WITH: &str = "yonabe-setup";

impl Worktree {
    /// Checks out `start` with `others` merged in, and moves `branch` there unless the person has
    /// it checked out. Returns the commit. From here to [`Self::finish_preparing`], no change is
    /// anybody's work.
    pub fn enter(&self, branch: &str, start: &str, others: &[String]) -> Result<String> {
        files::write_atomically(&self.git_dir.join(PREPARING), "")?;
        self.git.run(&["checkout", "--quiet", "--detach", start])?;
        for other in others {
            if self.git.is_ancestor(other, start)? {
                continue;
            }
            let committer = Committer::new(&self.git, self.rules.clone())?;
            let merge = ["merge", "--quiet", "--ff", "--no-edit", "--no-gpg-sign", other];
            if let Err(error) = committer.git().run(&merge) {
                return Err(if self.git.ask(&["merge", "--abort"])?.is_some() {
                    Conflict(other.clone()).into()
                } else {
                    error
                });
            }
            let merged = committer.redo(start, &self.head()?)?;
            self.git.run(&["update-ref", "--no-deref", "HEAD", &merged])?;
        }
        let head = self.head()?;
        move_branch(&self.repo, branch, &head)?;
        self.reset_clone(&head, Some(branch), true)?;
        Ok(head)
    }

    /// Keeps what was copied in, made or changed by setup out of all later commits.
    pub fn finish_preparing(&self, branch: &str) -> Result<()> {
        self.git.run(&["reset", "--quiet", "--hard"])?;
        // An agent's own program runs git there, outside any sandbox.
        self.reset_clone(&self.head()?, Some(branch), true)?;
        let mut patterns: BTreeSet<String> =
            self.own_file(NOT_THE_AGENTS).lines().map(Into::into).collect();
        let mut untracked = self.git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        let oversized = self.oversized();
        untracked.retain(|path| !oversized.contains(path));
        if !untracked.is_empty() {
            patterns.extend(untracked.iter().map(|path| format!("/{}", literal_pattern(path))));
            files::write_atomically(
                &self.git_dir.join(NOT_THE_AGENTS),
                names::bytes(&Vec::from_iter(patterns).join("\n")),
            )?;
        }
        files::remove(&self.git_dir.join(PREPARING))
    }

    /// Goes back to `commit` if preparing failed or was killed.
    pub fn undo_preparing(&self, commit: &str) -> Result<()> {
        if !self.git_dir.join(PREPARING).exists() {
            return Ok(());
        }
        self.git.run(&["checkout", "--quiet", "--force", "--detach", commit])?;
        let excludes = format!("core.excludesFile={}", self.excludes_file()?.display());
        let mut clean =
            ["-c", &excludes, "clean", "--quiet", "--force", "-d"].map(String::from).to_vec();
        clean.extend(
            self.oversized().iter().map(|it| format!("--exclude=/{}", literal_pattern(it))),
        );
        self.git.run(&clean)?;
        self.reset_clone(commit, None, false)?;
        files::remove(&self.git_dir.join(PREPARING))
    }

    pub fn fill_submodules(&self, includes: &Includes) -> Result<()> {
        submodules::fill(includes.checkout(), &self.git, "HEAD", Keep::Work)
    }

    pub fn is_set_up_with(&self, setup: &str) -> bool {
        fs::read_to_string(self.git_dir.join(SET_UP_WITH)).is_ok_and(|done| done == setup)
    }

    pub fn mark_set_up_with(&self, setup: &str) -> Result<()> {
        files::write_atomically(&self.git_dir.join(SET_UP_WITH), setup)
    }
}
