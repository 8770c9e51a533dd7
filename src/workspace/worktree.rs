//! A task's worktree. Between slices it is detached, so the person can check out the branch.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use super::base;
use crate::agent;
use crate::exec::Environment;
use crate::system::checkout::Checkout;
use crate::system::files;
use crate::system::git::Git;
use crate::text::{message, tr};

/// Files of ours in the worktree's git directory, which goes when the worktree goes.
const COMPLETE: &str = "yonabe-complete";
const PREPARING: &str = "yonabe-preparing";
const SET_UP_WITH: &str = "yonabe-setup";
const NOT_THE_AGENTS: &str = "yonabe-excludes";

const FALLBACK_IDENTITY: [(&str, &str); 2] =
    [("user.name", "yonabe"), ("user.email", "yonabe@localhost")];

pub struct Worktree {
    git: Git,
    git_dir: PathBuf,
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
        let git_dir =
            git_dir_of(repo, &folder).filter(|git_dir| git_dir.join(COMPLETE).exists())?;
        Some(Self { git: Git::pinned(&folder, &git_dir), git_dir })
    }

    pub fn create(repo: &Git, folder: &Path, commit: &str) -> Result<Self> {
        // A folder that git has forgotten may hold work; one that was never completed holds none.
        if folder.exists() && git_dir_of(repo, folder).is_none() && fs::remove_dir(folder).is_err()
        {
            let aside =
                folder.with_added_extension(format!("orphan-{:06x}", fastrand::u32(..1 << 24)));
            fs::rename(folder, &aside).with_context(|| {
                message!("cannot move {} aside", "{} を退避できません", folder.display())
            })?;
        }
        let (git, git_dir) = add(repo, folder, commit)?;
        files::write_atomically(&git_dir.join(COMPLETE), "")?;
        Ok(Self { git, git_dir })
    }

    /// Deletes a worktree. `git worktree prune` would also forget the person's own, on a drive that
    /// is not mounted, and `git worktree remove` refuses a half-made one.
    pub fn discard(repo: &Git, folder: &Path) -> Result<()> {
        ensure!(
            folder.is_absolute(),
            message!("{} is not an absolute path", "{} は絶対パスではありません", folder.display())
        );
        let git_dir = git_dir_of(repo, folder);
        files::remove(folder)?;
        git_dir.map_or(Ok(()), |git_dir| files::remove(&git_dir))
    }

    /// Deletes a worktree whose creation was cut short. It holds no work.
    pub fn discard_if_incomplete(repo: &Git, folder: &Path) -> Result<()> {
        let incomplete =
            git_dir_of(repo, folder).is_some_and(|git_dir| !git_dir.join(COMPLETE).exists());
        if incomplete { Self::discard(repo, folder) } else { Ok(()) }
    }

    /// Puts `paths` back as they are in `commit`.
    pub fn restore(&self, commit: &str, paths: &[String]) -> Result<()> {
        self.git.check_out(commit, &paths.join("\0"))
    }

    /// Puts every tracked file back as it is in `commit`. The branch stays where it is.
    pub fn restore_all(&self, commit: &str) -> Result<()> {
        self.git.run(&["read-tree", "--reset", "-u", commit]).map(drop)
    }

    pub fn folder(&self) -> &Path {
        self.git.folder()
    }

    /// Checks out `start` with `others` merged in, on `branch` unless that is checked out
    /// elsewhere. Returns the commit. From here to [`Self::finish_preparing`], no change is
    /// anybody's work.
    pub fn enter(&self, branch: &str, start: &str, others: &[String]) -> Result<String> {
        files::write_atomically(&self.git_dir.join(PREPARING), "")?;
        self.git.run(&["checkout", "--quiet", "--detach", start])?;
        for other in others {
            if self.git.is_ancestor(other, start)? {
                continue;
            }
            let mut merge = identity(&self.git)?;
            merge.extend(
                ["merge", "--quiet", "--ff", "--no-edit", "--no-gpg-sign", other].map(String::from),
            );
            if let Err(error) = self.git.run(&merge) {
                return Err(if self.git.ask(&["merge", "--abort"])?.is_some() {
                    Conflict(other.clone()).into()
                } else {
                    error
                });
            }
        }
        let head = self.head()?;
        if self.move_branch(branch, &head)? {
            self.git.run(&["symbolic-ref", "HEAD", &format!("refs/heads/{branch}")])?;
        }
        Ok(head)
    }

    /// Keeps what was copied in, made or changed by setup out of all later commits.
    pub fn finish_preparing(&self) -> Result<()> {
        self.git.run(&["reset", "--quiet", "--hard"])?;
        let mut patterns: BTreeSet<String> = self.own_excludes().lines().map(Into::into).collect();
        let untracked = self.git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        if !untracked.is_empty() {
            patterns.extend(untracked.iter().map(|path| format!("/{}", literal_pattern(path))));
            files::write_atomically(
                &self.git_dir.join(NOT_THE_AGENTS),
                Vec::from_iter(patterns).join("\n"),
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
        self.git.run(&["-c", &self.excludes_setting()?, "clean", "--quiet", "--force", "-d"])?;
        files::remove(&self.git_dir.join(PREPARING))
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
        files::write_atomically(&excludes, placeholder_excludes() + &self.all_excludes()?)?;

        let quoted = |text: &str| {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
        };
        let mut config =
            format!("[core]\nexcludesFile = {}\n", quoted(&excludes.to_string_lossy()));
        if let Some(remote) = base::remote(&self.git)? {
            config += &format!(
                "[remote {}]\npushurl = /only-the-yonabe-runner-pushes\n",
                quoted(&remote)
            );
        }
        if !identity(&self.git)?.is_empty() {
            config.extend(
                FALLBACK_IDENTITY
                    .map(|(key, value)| format!("[{} = {value}\n", key.replace('.', "]\n"))),
            );
        }
        let file = scratch.join("git-config");
        files::write_atomically(&file, config)?;
        // For this repository only, so that the project's own tests can still make and push theirs.
        let key =
            format!("includeIf.gitdir:{}.path", literal_pattern(&self.git_dir.to_string_lossy()));
        environment.set_git_config(key, file.to_string_lossy().into());
        Ok(())
    }

    /// Removes what a killed git or sandbox left. Call it only when none of our jobs runs.
    pub fn clear_debris(&self, branch: &str) -> Result<()> {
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
            if is_empty_file(&shared) && !fs::metadata(&shared).is_ok_and(in_use) {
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

    /// Commits whatever changed, detaches, and lets `branch` follow. It works on any branch that
    /// the agent may have switched to, without moving that one.
    ///
    /// `start` is where the slice began. The result descends from `pushed`, so no push needs force.
    pub fn save(
        &self,
        branch: &str,
        start: &str,
        pushed: Option<&str>,
        message: &str,
    ) -> Result<Saved> {
        let tree = self.stage_all(start)?;
        let tip = self.git.branch_tip(branch)?;
        let mut head = self.git.resolve("HEAD")?.unwrap_or(start.into());
        let changed = self.git.run(&["rev-parse", &format!("{head}^{{tree}}")])? != tree;
        let mut parents = vec![head.clone()];
        for other in self.git.resolve("MERGE_HEAD")?.into_iter().chain(pushed.map(String::from)) {
            if !self.git.is_ancestor(&other, &head)? {
                parents.push(other);
            }
        }
        let mut unsigned = false;
        if let Some(tip) = tip.as_ref().filter(|tip| !changed && **tip != head)
            && self.git.is_ancestor(&head, tip)?
        {
            // The agent committed on its branch and then looked at an older commit.
            self.git.run(&["checkout", "--quiet", "--detach", tip])?;
            head = tip.clone();
        } else if changed || parents.len() > 1 {
            (head, unsigned) = self.commit(&tree, &parents, message)?;
        }
        self.git.run(&["update-ref", "--no-deref", "HEAD", &head])?;
        for unfinished in [
            "MERGE_HEAD",
            "CHERRY_PICK_HEAD",
            "REVERT_HEAD",
            "rebase-merge",
            "rebase-apply",
            "sequencer",
        ] {
            files::remove(&self.git_dir.join(unfinished))?;
        }
        let follows = match &tip {
            Some(tip) if *tip == head => true,
            Some(tip) if tip != start && !self.git.is_ancestor(tip, &head)? => false,
            _ => self.move_branch(branch, &head)?,
        };
        Ok(Saved { head, branch_lags: !follows, unsigned })
    }

    /// Points a ref that only we write at `commit`, whatever lock a killed git left on it.
    pub fn keep(&self, name: &str, commit: &str) -> Result<()> {
        files::remove(&self.git_dir.join(format!("../../{name}.lock")))?;
        self.git.run(&["update-ref", name, commit]).map(drop)
    }

    /// Whether it is just as [`Self::save`] left it at `commit`: detached, with nothing changed.
    pub fn rests_at(&self, commit: &str) -> Result<bool> {
        let args = [
            "-c",
            &self.excludes_setting()?,
            "status",
            "--porcelain=v2",
            "--branch",
            "--untracked-files=normal",
        ];
        let status = self.git.run(&args)?;
        let expected = [&format!("# branch.oid {commit}"), "# branch.head (detached)"];
        Ok(status.lines().filter(|line| !line.starts_with("# stash")).eq(expected))
    }

    /// What no commit can hold: changes inside a submodule, or a repository of the agent's making.
    pub fn left_behind(&self) -> Result<Vec<String>> {
        let status = self.git.list(&[
            "-c",
            &self.excludes_setting()?,
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=normal",
            "--ignore-submodules=none",
        ])?;
        let paths = status.iter().filter_map(|entry| entry.get(3..));
        Ok(paths.filter(|path| self.folder().join(path).is_dir()).map(Into::into).collect())
    }

    /// Stages everything that has changed since `start`, and returns its tree.
    fn stage_all(&self, start: &str) -> Result<String> {
        let added = Git::output(&mut self.git.command(&[
            "-c",
            &self.excludes_setting()?,
            "add",
            "--all",
            "--ignore-errors",
        ]))?;
        // A repository that the agent began inside the worktree must not cost it the rest.
        let only_nested = added
            .stderr
            .lines()
            .filter(|line| line.starts_with("error:"))
            .all(|line| line.contains("/'"));
        if added.status.code() != Some(1) || !only_nested {
            added.or_error("git add")?;
        }
        self.unstage_line_endings(start)?;
        self.git.run(&["write-tree"])
    }

    /// A file that was committed with CRLF before `.gitattributes` called it text looks changed to
    /// git, though nobody has touched it.
    fn unstage_line_endings(&self, start: &str) -> Result<()> {
        let diff = ["diff-index", "--cached", "-z", "--no-renames"];
        let changed = self.git.list(&[&diff[..], &["--name-only", start]].concat())?;
        // Then normalising is the work.
        if changed.is_empty() || changed.iter().any(|path| path.ends_with(".gitattributes")) {
            return Ok(());
        }
        let in_substance = ["--numstat", "--ignore-cr-at-eol", start];
        let in_substance = self.git.list(&[&diff[..], &in_substance].concat())?;
        let in_substance: BTreeSet<&str> = in_substance
            .iter()
            .filter(|entry| !entry.starts_with("0\t0\t"))
            .filter_map(|entry| entry.splitn(3, '\t').nth(2))
            .collect();
        for path in changed.iter().filter(|path| !in_substance.contains(path.as_str())) {
            let [before, staged] = [start, ""].map(|commit| format!("{commit}:{path}"));
            let ids = self.git.ask(&["rev-parse", &before, &staged])?.unwrap_or_default();
            let on_disk = self.git.ask(&["hash-object", "--no-filters", "--", path])?;
            let (before, staged) = ids.split_once('\n').unwrap_or_default();
            if before != staged && on_disk.as_deref() == Some(before) {
                self.git.run(&["--literal-pathspecs", "reset", "--quiet", start, "--", path])?;
            }
        }
        Ok(())
    }

    /// Returns the commit, and whether a wanted signature is missing.
    fn commit(&self, tree: &str, parents: &[String], message: &str) -> Result<(String, bool)> {
        let identity = identity(&self.git)?;
        let mut args: Vec<&str> =
            identity.iter().map(String::as_str).chain(["commit-tree", tree]).collect();
        args.extend(parents.iter().flat_map(|parent| ["-p", parent]));
        let signs = self.git.signs_commits()?;
        if signs && let Ok(commit) = self.git.run_signing(&[&args[..], &["-S"]].concat(), message) {
            return Ok((commit, false));
        }
        Ok((self.git.run_with_input(&args, message)?, signs))
    }

    /// False if git refuses, as it does for a branch that is checked out in any worktree.
    fn move_branch(&self, branch: &str, commit: &str) -> Result<bool> {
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

    fn excludes_setting(&self) -> Result<String> {
        let file = self.git_dir.join("yonabe-all-excludes");
        fs::write(&file, self.all_excludes()?)
            .with_context(|| message!("cannot write {}", "{} に書き込めません", file.display()))?;
        Ok(format!("core.excludesFile={}", file.display()))
    }

    /// git takes one excludes file, so ours carries the person's along.
    fn all_excludes(&self) -> Result<String> {
        let configured =
            self.git.ask(&["config", "--type=path", "core.excludesFile"])?.map(PathBuf::from);
        let theirs =
            fs::read_to_string(configured.unwrap_or(files::config_home().join("git/ignore")))
                .unwrap_or_default();
        Ok(format!("{}\n{}", theirs.trim_start_matches('\u{feff}'), self.own_excludes()))
    }

    fn own_excludes(&self) -> String {
        fs::read_to_string(self.git_dir.join(NOT_THE_AGENTS)).unwrap_or_default()
    }
}

/// Adds a detached worktree in place of whatever is at `folder`. Returns its git and git directory.
pub fn add(repo: &Git, folder: &Path, commit: &str) -> Result<(Git, PathBuf)> {
    Worktree::discard(repo, folder)?;
    files::create_private_dir(folder)?;
    let folder = folder.canonicalize()?;
    // A check on part of the files would prove nothing, so the person's sparse checkout is not
    // copied.
    repo.run(&[
        "-c",
        "core.sparseCheckout=false",
        "worktree",
        "add",
        "--quiet",
        "--detach",
        &folder.to_string_lossy(),
        commit,
    ])?;
    let git_dir = git_dir_of(repo, &folder).with_context(|| {
        message!("git did not register the worktree", "git がワークツリーを登録しませんでした")
    })?;
    Ok((Git::pinned(&folder, &git_dir), git_dir))
}

/// Found from the repository's side: the worktree's `.git` file is the agent's to rewrite.
fn git_dir_of(repo: &Git, folder: &Path) -> Option<PathBuf> {
    let resolved =
        |folder: &Path| Some(folder.parent()?.canonicalize().ok()?.join(folder.file_name()?));
    let folder = resolved(folder)?;
    let registered =
        fs::read_dir(Checkout::around(repo.folder())?.common_dir.join("worktrees")).ok()?;
    registered.flatten().map(|entry| entry.path()).find(|git_dir| {
        let link = fs::read_to_string(git_dir.join("gitdir")).unwrap_or_default();
        git_dir
            .join(link.trim_end_matches('\n'))
            .parent()
            .and_then(resolved)
            .is_some_and(|found| found == folder)
    })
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

/// Arguments that name a committer, if the person has configured none.
pub(super) fn identity(git: &Git) -> Result<Vec<String>> {
    if git.ask(&["var", "GIT_COMMITTER_IDENT"])?.is_some() {
        return Ok(vec![]);
    }
    Ok(FALLBACK_IDENTITY
        .iter()
        .flat_map(|(key, value)| ["-c".into(), format!("{key}={value}")])
        .collect())
}
