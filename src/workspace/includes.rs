//! The untracked files, such as `.env`, that `.worktreeinclude` brings into each worktree.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::system::files;
use crate::system::git::Git;
use crate::text::message;

const LIST: &str = ".worktreeinclude";
/// Larger files are dependencies or data, not lists of secrets.
const MAX_PRIVATE_BYTES: u64 = 64 << 10;

pub struct Includes {
    repo: PathBuf,
    pub paths: BTreeSet<String>,
}

impl Includes {
    pub fn none() -> Self {
        Self { repo: PathBuf::new(), paths: BTreeSet::new() }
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
        Ok(Self { repo: repo.into(), paths: paths.into_iter().collect() })
    }

    /// Copies the files that `folder` does not have yet.
    pub fn copy_into(&self, folder: &Path) -> Result<()> {
        for path in &self.paths {
            let from = self.repo.join(path);
            let to = folder.join(path);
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
                    _ => fs::copy(&from, &to).map(drop),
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
            path.split('/')
                .any(|part| ["node_modules", "vendor", ".venv", "venv", "target"].contains(&part))
        };
        let small = |path: &PathBuf| {
            fs::metadata(path)
                .is_ok_and(|file| file.is_file() && (16..=MAX_PRIVATE_BYTES).contains(&file.len()))
        };
        self.paths
            .iter()
            .filter(move |path| !dependency(path))
            .map(|path| self.repo.join(path))
            .filter(small)
    }

    /// The named values in those files, be they `.env`, YAML, JSON or a bare key. A long generated
    /// word counts as a secret under any name.
    pub fn variables(&self) -> Vec<(String, String)> {
        let bare = |text: &str| text.trim().trim_matches(['"', '\'', ',']).to_owned();
        let is_generated = |word: &&str| {
            word.len() >= 20
                && word.contains(|c: char| c.is_ascii_digit())
                && word.contains(|c: char| c.is_ascii_alphabetic())
        };
        let mut variables = vec![];
        for text in self.private_files().filter_map(|path| files::read_text(&path).ok()?) {
            let named =
                text.lines().filter_map(|line| line.split(" #").next()?.split_once(['=', ':']));
            variables.extend(named.map(|(name, value)| (bare(name), bare(value))));
            let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(is_generated);
            variables.extend(words.map(|word| ("SECRET".into(), word.into())));
        }
        variables
    }
}
