//! A task's worktree. Whoever works in it has a private clone, and the runner its own view.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::clone::{Origin, Position, PrivateClone};
use super::clone_config::entry;
use super::commits::{self, CommitRules, Committer, FALLBACK_IDENTITY};
use super::nested::{self, Nested};
use super::stage::{Stage, Staged};
use super::submodules::{self, Keep};
use super::{Includes, git_dir};
use crate::agent;
use crate::exec::Environment;
use crate::system::files;
use crate::system::git::Git;
use crate::text::{message, names, tr};

/// Files of ours in the runner's git directory, which goes when the worktree goes.
const COMPLETE: &str = "yonabe-complete";
const HAS_CLONE: &str = "yonabe-has-clone";
const PREPARING: &str = "yonabe-preparing";
const SET_UP_WITH: &str = "yonabe-setup";
const NOT_THE_AGENTS: &str = "yonabe-excludes";
const OVERSIZED: &str = "yonabe-oversized";

pub struct Worktree {
    repo: Git,
    git: Git,
    git_dir: PathBuf,
    clone: PrivateClone,
    origin: OnceCell<Origin>,
    rules: CommitRules,
}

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

    pub fn folder(&self) -> &Path {
        self.git.folder()
    }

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
            let committer = Committer::new(&self.git, self.rules)?;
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
        self.move_branch(branch, &head)?;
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

    /// The files that were left out when it was last saved.
    pub fn oversized(&self) -> Vec<String> {
        self.own_file(OVERSIZED).split_terminator('\0').map(Into::into).collect()
    }

    pub fn is_set_up_with(&self, setup: &str) -> bool {
        fs::read_to_string(self.git_dir.join(SET_UP_WITH)).is_ok_and(|done| done == setup)
    }

    pub fn mark_set_up_with(&self, setup: &str) -> Result<()> {
        files::write_atomically(&self.git_dir.join(SET_UP_WITH), setup)
    }

    /// Makes the agent's git work in the sandbox, and its pushes fail.
    pub fn configure_for_agent(&self, environment: &mut Environment, scratch: &Path) -> Result<()> {
        let excludes = scratch.join("git-excludes");
        files::write_atomically(&excludes, self.all_excludes(&placeholder_excludes())?)?;

        let mut config = entry("core.excludesFile", &excludes.to_string_lossy());
        for remote in self.git.run(&["remote"])?.lines() {
            config += &entry(&format!("remote.{remote}.pushurl"), "/only-the-yonabe-runner-pushes");
        }
        if !commits::has_identity(&self.git)? {
            config.extend(FALLBACK_IDENTITY.map(|(key, value)| entry(key, value)));
        }
        let file = scratch.join("git-config");
        files::write_atomically(&file, config)?;
        // For this repository only, so that the project's own tests can still make and push theirs.
        let git_dir = literal_pattern(&self.clone.git_dir().to_string_lossy());
        let key = format!("includeIf.gitdir:{git_dir}.path");
        environment.set_git_config(key, file.to_string_lossy().into());
        Ok(())
    }

    /// Removes what a killed git or sandbox left. Call it only when none of our jobs runs.
    pub fn clear_debris(&self, branch: &str) -> Result<()> {
        git_dir::open_up(self.folder());
        let is_empty_file = |path: &Path| {
            fs::symlink_metadata(path).is_ok_and(|file| file.is_file() && file.len() == 0)
        };
        let git_placeholders = || agent::layouts(|layout| layout.git_placeholders);
        for lock in
            ["index.lock", "HEAD.lock", "ORIG_HEAD.lock"].into_iter().chain(git_placeholders())
        {
            files::remove(&self.git_dir.join(lock))?;
        }
        files::remove(&self.git_dir.join(format!("../../refs/heads/{branch}.lock")))?;
        // git's own lock file would be writable; the sandbox makes its placeholder read-only.
        let in_use = |file: fs::Metadata| {
            !file.permissions().readonly()
                && file
                    .modified()
                    .is_ok_and(|at| at.elapsed().is_ok_and(|age| age.as_millis() < 200))
        };
        for shared in git_placeholders().map(|name| self.git_dir.join("../..").join(name)) {
            if self.shares_git_state()
                && is_empty_file(&shared)
                && !fs::metadata(&shared).is_ok_and(in_use)
            {
                files::remove(&shared)?;
            }
        }
        let left: Vec<&str> = agent::layouts(|layout| layout.placeholders)
            .filter(|path| is_empty_file(&self.folder().join(path)))
            .collect();
        if !left.is_empty() {
            // `--others` lists none that is tracked, or that lies behind a link.
            for path in
                self.git.list(&[&["ls-files", "-z", "--others", "--"], &left[..]].concat())?
            {
                files::remove(&self.folder().join(path))?;
            }
        }
        Ok(())
    }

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
        let staged = stage.tree()?;
        let merging = commit("MERGE_HEAD")?;
        let (tip, is_detached) = match self.shares_git_state() {
            true => (None, self.git.ask(&["symbolic-ref", "--quiet", "HEAD"])?.is_none()),
            false => (commit(&format!("refs/heads/{branch}"))?, self.clone.is_detached()),
        };
        let is_untouched = is_detached
            && head == start
            && tip.as_ref().is_none_or(|tip| tip == start)
            && self.tree_of(start)? == staged.tree
            && self.oversized() == staged.oversized;
        Ok(Work { start: start.into(), head, merging, tip, staged, is_untouched })
    }

    /// A commit on `start` of what the folder holds now. Work in it may be going on.
    pub fn snapshot(&self, start: &str) -> Result<String> {
        let excludes = self.git_dir.join("yonabe-snapshot-excludes");
        fs::write(&excludes, self.all_excludes(&placeholder_excludes())?)?;
        let tree = self.stage(start, &excludes).tree()?.tree;
        super::tree::commit_of(&self.git, &tree, start)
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
        let committer = Committer::new(&self.git, self.rules)?;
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
            _ => self.move_branch(branch, &head)?,
        };
        Ok(Saved { head, branch_lags: !follows, unsigned: committer.signing_failed.get() })
    }

    /// Points a ref that only we write at `commit`, whatever lock a killed git left on it.
    pub fn keep(&self, name: &str, commit: &str) -> Result<()> {
        files::remove(&self.git_dir.join(format!("../../{name}.lock")))?;
        self.git.run(&["update-ref", name, commit]).map(drop)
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

    fn tree_of(&self, commit: &str) -> Result<String> {
        self.git.run(&["rev-parse", &format!("{commit}^{{tree}}")])
    }

    fn stage<'a>(&'a self, start: &'a str, excludes: &'a Path) -> Stage<'a> {
        let max_file_bytes = self.rules.max_file_bytes;
        Stage { git: &self.git, start, excludes: Some(excludes), max_file_bytes }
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

    /// False if it is checked out in any worktree.
    fn move_branch(&self, branch: &str, commit: &str) -> Result<bool> {
        // Up to 2.34, git refuses only for the worktree that it runs in.
        if git_dir::is_checked_out(&self.repo, branch)? {
            return Ok(false);
        }
        let moved = Git::output(&mut self.git.command(&[
            "branch",
            "--force",
            "--no-track",
            branch,
            commit,
        ]))?;
        if moved.stderr.contains("checked out") || moved.stderr.contains("used by worktree") {
            return Ok(false);
        }
        moved.or_error("git branch").map(|_| true)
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

/// Gives `git config --global` a file of its own to write, which includes the person's.
pub fn own_global_config(environment: &mut Environment, scratch: &Path) -> Result<()> {
    let usual =
        vec![files::config_home().join("git/config"), files::expand_home("~/.gitconfig".as_ref())];
    let theirs = std::env::var_os("GIT_CONFIG_GLOBAL").map_or(usual, |file| vec![file.into()]);
    let includes = theirs.iter().map(|file| entry("include.path", &file.to_string_lossy()));
    let file = scratch.join("git-global-config");
    files::write_atomically(&file, includes.collect::<String>())?;
    environment.set("GIT_CONFIG_GLOBAL", file);
    Ok(())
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
