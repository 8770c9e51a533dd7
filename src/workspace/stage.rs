//! Bringing the files and commits of a private clone into the person's repository. Only the
//! person's own git settings have a say, and every object is checked on the way in.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{BufRead, BufReader};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::clone::{self, PrivateClone};
use super::lfs;
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::system::process;

pub struct Stage<'a> {
    /// The runner's, for the clone's folder.
    pub git: &'a Git,
    /// The commit at which the work began.
    pub start: &'a str,
    /// A file of patterns for what is nobody's work.
    pub excludes: Option<&'a Path>,
}

/// A submodule, or a repository that was begun inside the folder.
struct Gitlink {
    commit: String,
    path: PathBuf,
}

impl Stage<'_> {
    /// The tree of all that the folder holds. It changes nothing there, so work may go on.
    pub fn tree(&self) -> Result<String> {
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
        let mut pack = borrowing(self.git, self.git.folder()).command(&pack);
        let pack = Git::output(pack.stdin(process::input(revisions)?))?;
        let mut unpack = self.git.command(&["unpack-objects", "-q", "--strict"]);
        unpack.stdin(pack.or_error("git pack-objects")?.stdout);
        Git::output(&mut unpack)?.or_error("git unpack-objects").map(drop)
    }

    /// What no commit can hold: changes inside a submodule, or a repository of the agent's making.
    pub fn left_behind(&self) -> Result<Vec<String>> {
        let git = self.excluding(self.git.clone());
        let mut paths = git.list(&["ls-files", "-z", "--others", "--exclude-standard"])?;
        paths.retain(|path| path.ends_with('/'));
        for link in gitlinks(&git)?.iter().filter(|link| self.is_dirty(link).unwrap_or(true)) {
            paths.push(link.path.to_string_lossy().into());
        }
        Ok(paths)
    }

    fn tree_from(&self, index: &Path) -> Result<String> {
        let scratch = tempfile::tempdir()?;
        let copy = scratch.path().join("index");
        clone::copy_index(index, &copy)?;
        let git = borrowing(self.git, self.git.folder()).with("GIT_INDEX_FILE", copy);
        let git = self.excluding(git);
        // Otherwise `add` starts git in each of them, under settings that are not the person's.
        let links = gitlinks(&git)?;
        update_index(&git, "--remove", &links)?;
        if !links.is_empty() {
            update_index(&git, "--assume-unchanged", &gitlinks(&git)?)?;
        }
        let added = Git::output(&mut git.command(&["add", "--all", "--ignore-errors"]))?;
        // A repository that the agent began inside the worktree must not cost it the rest.
        let mut errors = added.stderr.lines().filter(|line| line.starts_with("error:"));
        if added.status.code() != Some(1) || !errors.all(|line| line.contains("/'")) {
            added.or_error("git add")?;
        }
        if unstage_line_endings(&git, self.start)?.is_empty() {
            return self.git.run(&["rev-parse", &format!("{}^{{tree}}", self.start)]);
        }
        let tree = git.run(&["write-tree"])?;
        self.import(&[&tree]).map(|()| tree)
    }

    /// Goes by the submodule's objects and files alone, for the same reason.
    fn is_dirty(&self, link: &Gitlink) -> Result<bool> {
        let folder = self.git.folder().join(&link.path);
        let Some(own) = Checkout::around(&folder).filter(|found| found.root == folder) else {
            return Ok(false);
        };
        let scratch = tempfile::tempdir()?;
        let git = with_objects(self.git.in_folder(&folder), &own.common_dir)
            .with("GIT_INDEX_FILE", scratch.path().join("index"));
        git.run(&["read-tree", &link.commit])?;
        Ok(!git.run(&["ls-files", "--modified", "--others", "--exclude-standard"])?.is_empty())
    }

    fn excluding(&self, git: Git) -> Git {
        match self.excludes {
            Some(file) => git.configured(format!("core.excludesFile={}", file.display())),
            None => git,
        }
    }
}

/// `git`, able to read the objects of the clone in `folder`.
fn borrowing(git: &Git, folder: &Path) -> Git {
    with_objects(git.clone(), PrivateClone::of(folder).git_dir())
}

fn with_objects(git: Git, git_dir: &Path) -> Git {
    let objects = git_dir.join("objects");
    if !objects.is_dir() {
        return git;
    }
    // Quoted, a colon in it does not start another path.
    let escaped = objects.to_string_lossy().replace('\\', "\\\\").replace('"', "\\\"");
    git.with("GIT_ALTERNATE_OBJECT_DIRECTORIES", format!("\"{escaped}\""))
}

fn gitlinks(git: &Git) -> Result<Vec<Gitlink>> {
    let listing = Git::output(&mut git.command(&["ls-files", "-z", "--stage"]))?;
    let mut links = vec![];
    for entry in BufReader::new(listing.or_error("git ls-files")?.stdout).split(0) {
        let entry = entry?;
        let Some(rest) = entry.strip_prefix(b"160000 ") else { continue };
        let mut fields = rest.splitn(3, |byte| b" \t".contains(byte));
        if let Some((commit, path)) = fields.next().zip(fields.nth(1)) {
            let commit = String::from_utf8_lossy(commit).into();
            links.push(Gitlink { commit, path: OsString::from_vec(path.into()).into() });
        }
    }
    Ok(links)
}

fn update_index(git: &Git, flag: &str, links: &[Gitlink]) -> Result<()> {
    if links.is_empty() {
        return Ok(());
    }
    let paths = links.iter().map(|link| [link.path.as_os_str().as_encoded_bytes(), b"\0"].concat());
    let mut command = git.command(&["update-index", flag, "-z", "--stdin"]);
    command.stdin(process::input(paths.flatten().collect::<Vec<u8>>())?);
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
