//! The runner's own git directory for a folder in which others work.
//!
//! It is a linked worktree's, so it shares the repository's objects and settings. But git does not
//! list it, and the folder's `.git` is a [private clone](super::clone) that does not lead to it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::agent::Detail;
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::system::{digest, files};
use crate::text::message;

pub const GIT_CRYPT: &str = "git-crypt";

/// Checks out `commit` in place of whatever is at `folder`.
pub fn add(repo: &Git, folder: &Path, commit: &str) -> Result<Git> {
    discard(repo, folder)?;
    files::create_private_dir(folder)?;
    let folder = folder.canonicalize()?;
    let common_dir = common_dir(repo)?;
    let git_dir = place(&common_dir, &folder);
    files::create_private_dir(&git_dir)?;
    let has_reftable = common_dir.join("reftable").is_dir();
    let write = || {
        fs::write(git_dir.join("commondir"), "../..\n")?;
        link_keys(&common_dir, &git_dir)?;
        if has_reftable {
            fs::create_dir(git_dir.join("reftable"))?;
        }
        let head = if has_reftable { "ref: refs/heads/.invalid" } else { commit };
        fs::write(git_dir.join("HEAD"), format!("{head}\n"))
    };
    write()
        .with_context(|| message!("cannot write {}", "{} に書き込めません", git_dir.display()))?;
    let git = Git::pinned(&folder, &git_dir);
    if has_reftable {
        git.run(&["update-ref", "--no-deref", "HEAD", commit])?;
    }
    git.run(&["read-tree", "--reset", "-u", commit])?;
    Ok(git)
}

/// git-crypt looks for its keys in each worktree's own git directory.
pub fn link_keys(common_dir: &Path, git_dir: &Path) -> std::io::Result<()> {
    let keys = common_dir.join(GIT_CRYPT);
    if keys.is_dir() { std::os::unix::fs::symlink(keys, git_dir.join(GIT_CRYPT)) } else { Ok(()) }
}

/// git can neither read nor replace the files in a folder that a tool has locked.
pub fn open_up(folder: &Path) {
    files::open_up(folder, &[".git", "node_modules", ".venv", "target"]);
}

/// Found from the repository's side, since all in the folder is somebody else's to write.
pub fn find(repo: &Git, folder: &Path) -> Option<PathBuf> {
    let common_dir = common_dir(repo).ok()?;
    let folder = resolved(folder)?;
    let ours = Some(place(&common_dir, &folder)).filter(|git_dir| git_dir.exists());
    ours.or_else(|| linked(&common_dir, &folder))
}

/// Deletes `folder` and its git directory.
pub fn discard(repo: &Git, folder: &Path) -> Result<()> {
    ensure!(
        folder.is_absolute(),
        message!("{} is not an absolute path", "{} は絶対パスではありません", folder.display())
    );
    let git_dir = find(repo, folder);
    files::remove(folder)?;
    git_dir.map_or(Ok(()), |git_dir| files::remove(&git_dir))
}

/// Whether any of the person's worktrees is on `branch`, or is rebasing or bisecting it.
pub fn is_checked_out(repo: &Git, branch: &str) -> Result<bool> {
    let common_dir = common_dir(repo)?;
    let linked = fs::read_dir(common_dir.join("worktrees")).into_iter().flatten().flatten();
    let git_dirs = linked.map(|entry| entry.path()).chain([common_dir]);
    let names = ["HEAD", "rebase-merge/head-name", "rebase-apply/head-name", "BISECT_START"];
    let mut texts =
        git_dirs.flat_map(|it| names.map(|name| fs::read_to_string(it.join(name)))).flatten();
    Ok(texts.any(|text| {
        text.trim().trim_start_matches("ref: ").trim_start_matches("refs/heads/") == branch
    }))
}

/// Whether the first release made it, with `git worktree add`.
pub fn is_linked(git_dir: &Path) -> bool {
    git_dir.join("gitdir").exists()
}

/// Takes a linked one off git's list, and returns its new place. Submodules link to where it is.
pub fn unlink(git_dir: &Path, folder: &Path) -> Option<PathBuf> {
    let new = place(git_dir.parent()?.parent()?, folder);
    if !is_linked(git_dir) || git_dir.join("modules").exists() {
        return None;
    }
    files::create_private_dir(new.parent()?).ok()?;
    fs::rename(git_dir, &new).ok()?;
    // Left there, it only has this tried again.
    let _ = fs::remove_file(new.join("gitdir"));
    Some(new)
}

fn linked(common_dir: &Path, folder: &Path) -> Option<PathBuf> {
    let registered = fs::read_dir(common_dir.join("worktrees")).ok()?;
    registered.flatten().map(|entry| entry.path()).find(|git_dir| {
        let link = fs::read_to_string(git_dir.join("gitdir")).unwrap_or_default();
        let found = git_dir.join(link.trim_end_matches('\n')).parent().and_then(resolved);
        found.is_some_and(|found| found == folder)
    })
}

fn place(common_dir: &Path, folder: &Path) -> PathBuf {
    common_dir.join("yonabe").join(digest::of(&folder.to_string_lossy()))
}

pub fn common_dir(repo: &Git) -> Result<PathBuf, Detail> {
    let found = Checkout::around(repo.folder()).map(|checkout| checkout.common_dir);
    found.ok_or_else(|| Detail::RepositoryGone { path: repo.folder().into() })
}

fn resolved(folder: &Path) -> Option<PathBuf> {
    Some(folder.parent()?.canonicalize().ok()?.join(folder.file_name()?))
}
