//! Bringing the files and commits of a private clone into the person's repository. Only the
//! person's own git settings have a say, and every object is checked on the way in.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::Result;

use super::clone::{self, PrivateClone};
use super::screenshots::Screenshots;
use super::{changes, lfs};
use crate::system::git::Git;
use crate::system::process;
use crate::text::names;

pub struct Stage<'a> {
    /// The runner's, for the clone's folder.
    pub git: &'a Git,
    /// The commit at which the work began.
    pub start: &'a str,
    /// A file of patterns for what is nobody's work.
    pub excludes: Option<&'a Path>,
    pub max_file_bytes: u64,
    /// Those to leave as they were at the start.
    pub screenshots: Option<&'a Screenshots>,
    /// The commits that the folder's files come from.
    pub tips: &'a [&'a str],
}

pub struct Staged {
    pub tree: String,
    /// The files that it lacks, or has as they were at the start.
    pub oversized: Vec<String>,
    pub screenshots: Vec<String>,
}

impl Stage<'_> {
    /// The tree of all that the folder holds. It changes nothing there, so work may go on.
    pub fn tree(&self) -> Result<Staged> {
        lfs::import(self.git)?;
        // The clone's index knows of `add --force` and `rm --cached`, but may be gone or broken.
        let theirs = PrivateClone::of(self.git.folder()).git_dir().join("index");
        self.tree_from(&theirs).or_else(|_| self.tree_from(&self.git.index_file()))
    }

    /// Copies `objects` from the clone, with all that they need.
    pub fn import(&self, objects: &[&str]) -> Result<()> {
        let start = self.start;
        let revisions = format!("{}\n^{start}\n^{start}^{{tree}}\n", objects.join("\n"));
        let pack = ["pack-objects", "--quiet", "--revs", "--stdout", "--window=0"];
        let mut pack = borrowing(self.git).command(&pack);
        let pack = Git::output(pack.stdin(process::input(revisions)?))?;
        let mut unpack = self.git.command(&["unpack-objects", "-q", "--strict"]);
        unpack.stdin(pack.or_error("git pack-objects")?.stdout);
        Git::output(&mut unpack)?.or_error("git unpack-objects").map(drop)
    }

    fn tree_from(&self, index: &Path) -> Result<Staged> {
        let scratch = tempfile::tempdir()?;
        let copy = scratch.path().join("index");
        clone::copy_index(index, &copy)?;
        let git = borrowing(self.git).with("GIT_INDEX_FILE", copy);
        let git = self.excluding(git);
        // Otherwise `add` starts git in each of them, under settings that are not the person's.
        let links = gitlinks(&git)?;
        update_index(&git, "--remove", &links)?;
        if !links.is_empty() {
            update_index(&git, "--assume-unchanged", &gitlinks(&git)?)?;
        }
        let oversized = self.oversized(&git)?;
        let mut add = ["add", "--all", "--ignore-errors"].map(String::from).to_vec();
        add.extend(changes::all_but(oversized.iter().map(String::as_str)));
        let added = Git::output(&mut git.command(&add))?;
        // A repository that the agent began inside the worktree must not cost it the rest.
        let mut errors = added.stderr.lines().filter(|line| line.starts_with("error:"));
        if added.status.code() != Some(1) || !errors.all(|line| line.contains("/'")) {
            added.or_error("git add")?;
        }
        for path in &oversized {
            git.run(&["--literal-pathspecs", "reset", "--quiet", self.start, "--", path])?;
        }
        let changed = unstage_line_endings(&git, self.start)?;
        if changed.is_empty() {
            let tree = self.git.run(&["rev-parse", &format!("{}^{{tree}}", self.start)])?;
            return Ok(Staged { tree, oversized, screenshots: vec![] });
        }
        let mut screenshots = self
            .screenshots
            .map_or(Ok(vec![]), |it| it.among(changed, self.git, self.start, self.tips))?;
        screenshots.retain(|path| git.folder().join(names::path(path)).symlink_metadata().is_ok());
        if !screenshots.is_empty() {
            let reset = ["--literal-pathspecs", "reset", "--quiet", self.start];
            let from_input = ["--pathspec-from-file=-", "--pathspec-file-nul"];
            git.run_with_input(&[&reset[..], &from_input].concat(), &screenshots.join("\0"))?;
        }
        let tree = git.run(&["write-tree"])?;
        self.import(&[&tree]).map(|()| Staged { tree, oversized, screenshots })
    }

    /// Found before git reads them. One that LFS takes is no such file.
    fn oversized(&self, git: &Git) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--others", "--modified", "--exclude-standard"];
        let mut paths = BTreeSet::from_iter(git.list(&list)?);
        paths.extend(git.list(&["diff-index", "--cached", "-z", "--name-only", self.start])?);
        paths.retain(|path| {
            let file = git.folder().join(names::path(path)).symlink_metadata();
            file.is_ok_and(|file| file.is_file() && file.len() > self.max_file_bytes)
                && !lfs::takes(git, path)
        });
        Ok(paths.into_iter().collect())
    }

    fn excluding(&self, git: Git) -> Git {
        match self.excludes {
            Some(file) => git.configured(format!("core.excludesFile={}", file.display())),
            None => git,
        }
    }
}

/// `git`, able to read the objects of the clone in its folder.
fn borrowing(git: &Git) -> Git {
    git.clone().with_objects_of(PrivateClone::of(git.folder()).git_dir())
}

/// The submodules in the index, and the repositories that were begun inside the folder.
fn gitlinks(git: &Git) -> Result<Vec<Vec<u8>>> {
    let listing = Git::output(&mut git.command(&["ls-files", "-z", "--stage"]))?;
    let mut paths = vec![];
    for entry in BufReader::new(listing.or_error("git ls-files")?.stdout).split(0) {
        let entry = entry?;
        let rest = entry.strip_prefix(b"160000 ");
        paths.extend(rest.and_then(|it| it.splitn(2, |byte| *byte == b'\t').nth(1)).map(Vec::from));
    }
    Ok(paths)
}

fn update_index(git: &Git, flag: &str, links: &[Vec<u8>]) -> Result<()> {
    if links.is_empty() {
        return Ok(());
    }
    let mut command = git.command(&["update-index", flag, "-z", "--stdin"]);
    command.stdin(process::input([links.join(&0), vec![0]].concat())?);
    Git::output(&mut command)?.or_error("git update-index").map(drop)
}

/// A file that was committed with CRLF before `.gitattributes` called it text looks changed to git,
/// though nobody has touched it. Returns the paths that looked changed before.
fn unstage_line_endings(git: &Git, start: &str) -> Result<Vec<String>> {
    let diff = ["diff-index", "--cached", "-z", "--no-renames", "--ignore-submodules=dirty"];
    let changed = git.list(&[&diff[..], &["--name-only", start]].concat())?;
    // Then normalising is the work.
    if changed.is_empty() || changed.iter().any(|path| path.ends_with(".gitattributes")) {
        return Ok(changed);
    }
    let in_substance =
        git.list(&[&diff[..], &["--numstat", "--ignore-cr-at-eol", start]].concat())?;
    let in_substance: BTreeSet<&str> = in_substance
        .iter()
        .filter(|entry| !entry.starts_with("0\t0\t"))
        .filter_map(|entry| entry.splitn(3, '\t').nth(2))
        .collect();
    for path in changed.iter().filter(|path| !in_substance.contains(path.as_str())) {
        let [before, staged] = [start, ""].map(|commit| format!("{commit}:{path}"));
        let ids = git.ask(&["rev-parse", &before, &staged])?.unwrap_or_default();
        let on_disk = git.ask(&["hash-object", "--no-filters", "--", path])?;
        let (before, staged) = ids.split_once('\n').unwrap_or_default();
        if before != staged && on_disk.as_deref() == Some(before) {
            git.run(&["--literal-pathspecs", "reset", "--quiet", start, "--", path])?;
        }
    }
    Ok(changed)
}
