//! The versions of files that commits bring.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::system::git::Git;

/// As in `core.bigFileThreshold`.
const LARGE_BYTES: u64 = 4 << 20;

pub struct Version {
    pub commit: String,
    pub path: String,
    /// `None` if the commit deletes it.
    pub blob: Option<String>,
    pub is_new: bool,
    /// Those of its parents, and its own.
    all_blobs: Vec<String>,
}

/// `commits` has one on each line.
pub fn of(git: &Git, commits: &str) -> Result<Vec<Version>> {
    let list = ["diff-tree", "--stdin", "-r", "-c", "--root", "-z", "--no-renames"];
    let listing = git.run_with_input(&list, commits)?;
    let mut entries = listing.split('\0');
    let mut commit = "";
    let mut versions = vec![];
    while let Some(entry) = entries.next() {
        if !entry.starts_with(':') {
            commit = entry;
            continue;
        }
        let (fields, action) = entry.rsplit_once(' ').unwrap_or_default();
        let fields: Vec<&str> = fields.trim_start_matches(':').split(' ').collect();
        let (modes, ids) = fields.split_at(fields.len() / 2);
        let blobs = modes
            .iter()
            .zip(ids)
            .map(|(mode, id)| (!["000000", "160000"].contains(mode)).then(|| id.to_string()));
        versions.push(Version {
            commit: commit.into(),
            path: entries.next().unwrap_or_default().into(),
            blob: blobs.clone().next_back().flatten(),
            is_new: action.starts_with('A'),
            all_blobs: blobs.flatten().collect(),
        });
    }
    Ok(versions)
}

/// The files that are large before or after any of `versions`.
pub fn large_paths<'a>(git: &Git, versions: &'a [Version]) -> Result<BTreeSet<&'a str>> {
    let blobs =
        || versions.iter().flat_map(|it| it.all_blobs.iter().map(move |id| (id, &*it.path)));
    let ids: String = blobs().map(|(id, _)| format!("{id}\n")).collect();
    let sizes = git.run_with_input(&["cat-file", "--batch-check=%(objectsize)"], &ids)?;
    let is_large = |size: &str| size.parse().is_ok_and(|size: u64| size > LARGE_BYTES);
    Ok(blobs()
        .zip(sizes.lines())
        .filter(|(_, size)| is_large(size))
        .map(|((_, path), _)| path)
        .collect())
}
