//! The places on this machine that may hold a task's solution or hidden tests.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Task;
use super::copy::SETUP;
use super::verify::SCRIPT;
use crate::config::Paths;
use crate::exec::Caches;
use crate::system::checkout::Checkout;
use crate::system::git::Git;
use crate::system::{files, process};
use crate::workspace::is_installed;

/// `more` are the study's own folders. Of a place that holds something that the run needs, such as
/// `place` or a program, all the rest is listed.
pub fn places(task: &Task, paths: &Paths, more: &[PathBuf], place: &Path) -> Vec<PathBuf> {
    let repository = task.origin.source_repository.as_deref();
    let checkout = repository.and_then(Checkout::around);
    let mut all = vec![task.folder.clone(), paths.data.clone(), paths.logs.clone()];
    all.extend(more.iter().cloned().chain(repository.map(Into::into)));
    all.extend(noted(paths));
    all.extend(checkout.iter().flat_map(copies_of));
    all.extend(Caches::persons_builds());
    // Conversations quote the code that was written in them. The agent keeps a tool's long output
    // there too, in a folder that is named after its own.
    let own = place.file_name().unwrap_or_default().to_string_lossy();
    let folders = crate::agent::built_in().iter().flat_map(|agent| agent.transcript_folders());
    let conversations = folders.flat_map(fs::read_dir).flatten().flatten();
    let others = conversations.filter(|entry| !entry.file_name().to_string_lossy().contains(&*own));
    all.extend(others.map(|entry| entry.path()));
    let mut all: Vec<PathBuf> = all.iter().map(|path| files::resolve(path)).collect();
    all.sort();
    all.dedup_by(|inner, outer| inner.starts_with(outer));

    let downloads = Caches::of(paths, checkout.as_ref()).downloads;
    let ours = [place.into(), downloads].into_iter().chain(process::own_path());
    let needed: Vec<PathBuf> =
        ours.chain(programs(task, &all)).map(|it| files::resolve(&it)).collect();
    all.iter().filter(|path| path.exists()).flat_map(|path| without(path, &needed)).collect()
}

/// Notes `folders` of tasks or cells, which the cells of any other study must not read.
pub fn note(paths: &Paths, folders: &[PathBuf]) -> Result<()> {
    let known = noted(paths);
    let mut list = files::append_to(&paths.study_folders())?;
    for folder in folders {
        let folder = files::resolve(&std::path::absolute(folder)?);
        if !known.contains(&folder) {
            list.write_all(&[folder.as_os_str().as_bytes(), b"\0"].concat())?;
        }
    }
    Ok(())
}

fn noted(paths: &Paths) -> Vec<PathBuf> {
    let list = fs::read(paths.study_folders()).unwrap_or_default();
    let names = list.split(|byte| *byte == 0).filter(|name| !name.is_empty());
    names.map(|name| OsStr::from_bytes(name).into()).collect()
}

/// Its git directory, all its worktrees, and those of its remotes that are on this machine.
fn copies_of(checkout: &Checkout) -> Vec<PathBuf> {
    let git = Git::at(&checkout.root);
    let ask = |args: &[&str]| git.ask(args).ok().flatten().unwrap_or_default();
    let worktrees = ask(&["worktree", "list", "--porcelain"]);
    let worktrees = worktrees.lines().filter_map(|line| line.strip_prefix("worktree "));
    let remotes = ask(&["remote", "--verbose"]);
    let remotes = remotes.lines().filter_map(|line| line.split_once('\t')?.1.rsplit_once(" ("));
    let remotes = remotes.map(|(url, _)| url.trim_start_matches("file://"));
    let named = worktrees.chain(remotes).map(|path| checkout.root.join(path));
    named.chain([checkout.common_dir.clone()]).collect()
}

/// The folders on PATH, and the installs in `places` that those or the task's scripts lead into.
fn programs(task: &Task, places: &[PathBuf]) -> Vec<PathBuf> {
    let scripts = [SETUP, SCRIPT].map(|name| fs::read_to_string(task.folder.join(name)));
    let scripts: String = scripts.into_iter().flatten().collect();
    let inside = places.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let is_install = |path: &Path| {
        path.join("pyvenv.cfg").exists()
            || path.file_name().is_some_and(|name| is_installed(&name.to_string_lossy()))
    };
    let named =
        inside.filter(|path| is_install(path) && scripts.contains(&*path.to_string_lossy()));
    let path = std::env::var_os("PATH").unwrap_or_default();
    let on_path = std::env::split_paths(&path).filter(|folder| folder.is_absolute());
    // A repository that is on PATH itself is still the solution.
    let on_path = on_path.filter(|folder| !places.contains(&files::resolve(folder)));
    let whole = |folder: PathBuf| {
        folder.parent().filter(|it| is_install(it)).map_or(folder.clone(), Into::into)
    };
    on_path.map(whole).chain(named).collect()
}

/// `path`, as the fewest paths that leave out all that is `needed`.
fn without(path: &Path, needed: &[PathBuf]) -> Vec<PathBuf> {
    if needed.iter().any(|kept| kept == path) {
        return vec![];
    }
    if !needed.iter().any(|kept| kept.starts_with(path)) {
        return vec![path.into()];
    }
    let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
    entries.filter(|entry| !entry.is_symlink()).flat_map(|entry| without(&entry, needed)).collect()
}
