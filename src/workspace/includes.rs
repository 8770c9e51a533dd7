//! The untracked files, such as `.env`, that `.worktreeinclude` brings into each worktree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};

use super::git_dir;
use crate::system::checkout::Checkout;
use crate::system::files;
use crate::system::git::Git;
use crate::text::secrets::known;
use crate::text::{message, names};

const LIST: &str = ".worktreeinclude";
/// Larger files are dependencies or data, not lists of secrets.
const MAX_PRIVATE_BYTES: u64 = 64 << 10;
const FETCHED_OR_BUILT: [&str; 8] =
    ["target", "deps", "_build", ".build", "Pods", "bower_components", ".next", ".tox"];
/// A zip file can hold no date before 1980.
const LONG_AGO: Duration = Duration::from_secs(20 * 365 * 24 * 3600);

pub struct Includes {
    repo: PathBuf,
    pub paths: BTreeSet<String>,
    /// Tracked files that are published only encrypted, and their keys.
    encrypted: Vec<PathBuf>,
}

impl Includes {
    pub fn none() -> Self {
        Self { repo: PathBuf::new(), paths: BTreeSet::new(), encrypted: vec![] }
    }

    /// Reads the list in the person's checkout, never the agent's copy of it.
    pub fn of(repo: &Path) -> Result<Self> {
        let mut paths = Vec::new();
        // git would read another encoding as no patterns at all.
        if repo.join(LIST).is_file() && files::read_text(&repo.join(LIST))?.is_some() {
            paths = Git::at(repo).list(&[
                "ls-files",
                "-z",
                "--others",
                "--ignored",
                &format!("--exclude-from={LIST}"),
            ])?;
            // A final slash marks a nested repository.
            paths.retain(|path| !path.ends_with('/'));
        }
        let keys = Checkout::at(repo).map(|it| it.common_dir.join(git_dir::GIT_CRYPT));
        let mut encrypted: Vec<_> = keys.iter().flat_map(|it| files::plain_files(it)).collect();
        if !encrypted.is_empty() {
            let tracked = Git::at(repo).list(&["ls-files", "-z", ":(attr:filter=git-crypt)"])?;
            encrypted.extend(tracked.iter().map(|path| repo.join(names::path(path))));
        }
        Ok(Self { repo: repo.into(), paths: paths.into_iter().collect(), encrypted })
    }

    pub fn checkout(&self) -> Option<&Path> {
        Some(self.repo.as_path()).filter(|repo| repo.is_absolute())
    }

    /// Copies the files that `folder` does not have yet.
    pub fn copy_into(&self, folder: &Path) -> Result<()> {
        self.copy(self.paths.iter(), folder)
    }

    /// The same without build output, which was made from the person's checkout.
    pub fn copy_for_a_check(&self, folder: &Path) -> Result<()> {
        self.copy(self.paths.iter().filter(|path| !is_build_output(path)), folder)
    }

    pub fn has_build_output(&self) -> bool {
        self.paths.iter().any(|path| is_build_output(path))
    }

    fn copy<'a>(&self, paths: impl Iterator<Item = &'a String>, folder: &Path) -> Result<()> {
        for path in paths {
            let from = self.repo.join(names::path(path));
            let to = folder.join(names::path(path));
            // A link that the agent committed must not lead a copy out of the folder.
            let linked = to.ancestors().take_while(|part| *part != folder).any(Path::is_symlink);
            if linked || to.exists() {
                continue;
            }
            let copy = || {
                to.parent().map(fs::create_dir_all).transpose()?;
                // Links to files are followed, so that no edit reaches the person's original.
                match fs::read_link(&from) {
                    Ok(target) if !from.is_file() || path.contains("node_modules/") => {
                        std::os::unix::fs::symlink(target, &to)
                    }
                    _ if is_installed(path) => fs::copy(&from, &to).map(drop),
                    // To `make`, a copy with today's date would be up to date.
                    _ => fs::copy(&from, &to)
                        .and_then(|_| fs::File::open(&to)?.set_modified(UNIX_EPOCH + LONG_AGO)),
                }
            };
            copy().with_context(|| {
                message!(
                    "cannot copy {path}, which {LIST} names",
                    "{LIST} にある {path} をコピーできません"
                )
            })?;
        }
        Ok(())
    }

    /// The small files outside dependency folders: those that may hold credentials.
    pub fn private_files(&self) -> impl Iterator<Item = PathBuf> {
        let dependency = |path: &str| {
            is_installed(path) || path.split('/').any(|part| FETCHED_OR_BUILT.contains(&part))
        };
        let small = |path: &PathBuf| {
            fs::metadata(path)
                .is_ok_and(|file| file.is_file() && (8..=MAX_PRIVATE_BYTES).contains(&file.len()))
        };
        self.paths
            .iter()
            .filter(move |path| !dependency(path))
            .map(|path| self.repo.join(names::path(path)))
            .chain(self.encrypted.clone())
            .filter(small)
    }

    /// The secret values in those files.
    pub fn secrets(&self) -> Vec<String> {
        let of = |path: PathBuf| {
            let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
            Some(known::in_file(&path.file_name()?.to_string_lossy(), &text))
        };
        self.private_files().filter_map(of).flatten().collect()
    }
}

/// Whether `path` is in a folder that a package manager fills.
pub fn is_installed(path: &str) -> bool {
    path.split('/').any(|part| ["node_modules", "vendor", ".venv", "venv"].contains(&part))
}

pub fn is_build_output(path: &str) -> bool {
    const FOLDERS: [&str; 10] = [
        "dist",
        "build",
        "_build",
        ".build",
        "out",
        "target",
        "obj",
        ".next",
        ".nuxt",
        "__pycache__",
    ];
    const ENDINGS: [&str; 5] = [".o", ".pyc", ".class", ".tsbuildinfo", ".beam"];
    let is_output = path.split('/').rev().skip(1).any(|folder| FOLDERS.contains(&folder))
        || ENDINGS.iter().any(|ending| path.ends_with(ending));
    is_output && !is_installed(path)
}
