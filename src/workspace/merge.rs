//! Merging two commits without a checkout.

use anyhow::Result;

use super::CommitRules;
use super::commits::Committer;
use super::git_dir;
use crate::system::git::Git;
use crate::text::names;

pub struct Merge {
    /// Where there are conflicts, it has their markers.
    pub tree: String,
    pub conflicts: Vec<String>,
    parents: [String; 2],
}

impl Merge {
    /// `hidden_base` is a commit of `ours` whose changes `theirs` has without the commit itself, as
    /// after a squash.
    pub fn of(repo: &Git, ours: &str, theirs: &str, hidden_base: Option<&str>) -> Result<Self> {
        let common = repo.run(&["merge-base", "--all", ours, theirs])?;
        let bases: Vec<&str> = common.lines().chain(hidden_base).collect();
        let bases = repo.run(&[&["merge-base", "--independent"], &bases[..]].concat())?;
        // `merge-tree` could do without these folders, but needs git 2.40.
        let scratch = tempfile::tempdir()?;
        let folder = scratch.path().join("files");
        std::fs::create_dir(&folder)?;
        let git = Git::pinned(&folder, &git_dir::common_dir(repo)?)
            .with("GIT_INDEX_FILE", scratch.path().join("index"))
            .with("GIT_LFS_SKIP_SMUDGE", "1");
        git.run(&["read-tree", ours])?;
        // Without these files, git would not know the merge drivers.
        let attributes = git.run(&["ls-files", "-z", "--", ":(glob)**/.gitattributes"])?;
        git.run_with_input(&["checkout-index", "-u", "-z", "--stdin"], &attributes)?;
        let bases: Vec<&str> = bases.lines().collect();
        let merge = [&["merge-recursive"], &bases[..], &["--", ours, theirs]].concat();
        let merged = Git::output(&mut git.command(&merge))?;
        let conflicts = git.list(&["diff-files", "-z", "--name-only", "--diff-filter=U"])?;
        if conflicts.is_empty() {
            merged.or_error("git merge-recursive")?;
        }
        // git takes our side's files to be there already.
        for path in
            conflicts.iter().filter(|it| folder.join(names::path(it)).symlink_metadata().is_err())
        {
            git.ask(&["checkout-index", "--stage=2", "--", path])?;
        }
        let take = ["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
        git.run_with_input(
            &take,
            &conflicts.iter().map(|it| format!("{it}\0")).collect::<String>(),
        )?;
        Ok(Self {
            tree: git.run(&["write-tree"])?,
            conflicts,
            parents: [ours.into(), theirs.into()],
        })
    }

    /// A commit for a check alone, which is never signed.
    pub fn for_a_trial(&self, repo: &Git) -> Result<String> {
        let repo = repo.clone().configured("commit.gpgSign=false".into());
        self.commit(&repo, CommitRules::NONE, "A merge to check")
    }

    /// In the person's name. No ref points at it.
    pub fn commit(&self, repo: &Git, rules: CommitRules, message: &str) -> Result<String> {
        let [ours, theirs] = &self.parents;
        if repo.is_ancestor(theirs, ours)? {
            return Ok(ours.clone());
        }
        Committer::new(repo, rules)?.commit(&self.tree, &self.parents, message)
    }
}
