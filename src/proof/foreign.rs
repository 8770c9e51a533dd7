//! Finding out that a check has run the person's checkout in place of the commit.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use walkdir::WalkDir;

use crate::system::git::Git;
use crate::system::shell::{self, Action};
use crate::system::{files, process};

const MAX_ASKED: usize = 1000;

/// Where the packages linked into `folder` really are, and the programs and folders of `check`.
pub fn linked_or_run(check: &str, folder: &Path) -> Vec<PathBuf> {
    let packages = WalkDir::new(folder.join("node_modules")).max_depth(2).into_iter();
    // Only a scope such as `@acme` has packages inside.
    let packages = packages.filter_entry(|entry| {
        let scope = entry.path().parent().and_then(Path::file_name).unwrap_or_default();
        entry.depth() < 2 || scope.as_encoded_bytes().starts_with(b"@")
    });
    let links = packages.flatten().filter(|entry| entry.path_is_symlink());
    let mut found: Vec<PathBuf> = links.map(|link| link.path().join("package.json")).collect();
    for step in shell::steps(check, folder, &[]) {
        if let Action::Run(words) = &step.action {
            found.extend(words.first().and_then(process::find));
            found.extend(step.cwd);
        }
    }
    found.into_iter().filter_map(|path| path.canonicalize().ok()).collect()
}

/// The first file that `repo` tracks at or below one of `paths`.
pub fn first_tracked(repo: &Git, paths: &BTreeSet<PathBuf>) -> Result<Option<String>> {
    let root = files::resolve(repo.folder());
    let inside = paths.iter().filter(|path| path.starts_with(&root) && !is_in_node_modules(path));
    let inside: Vec<&str> = inside.filter_map(|path| path.to_str()).take(MAX_ASKED).collect();
    if inside.is_empty() {
        return Ok(None);
    }
    let listing = [&["--literal-pathspecs", "ls-files", "-z", "--"], &inside[..]].concat();
    Ok(repo.ask(&listing)?.unwrap_or_default().split_terminator('\0').next().map(Into::into))
}

fn is_in_node_modules(path: &Path) -> bool {
    path.iter().any(|part| part == "node_modules")
}
