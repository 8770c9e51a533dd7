//! Looking through commits for what must not be published.
//!
//! Every commit counts, not only the final diff: a secret that was added and removed again is
//! still in the history.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader};
use std::ops::ControlFlow;
use std::path::PathBuf;

use anyhow::Result;

use super::versions::{self, Version};
use super::{Includes, added_text};
use crate::system::git::Git;
use crate::system::process;
use crate::text::names;
use crate::text::redact::Redactor;

const MAX_HITS: usize = 20;
/// How many values one search of the published files looks for.
const BATCH: usize = 200;

#[derive(Debug, PartialEq)]
pub struct Hit {
    pub commit: String,
    pub path: String,
    /// The kind of secret, or `None` for a private file.
    pub secret: Option<&'static str>,
}

/// Scans the commits that `head` has and none of `published` has.
pub fn unpublished(
    git: &Git,
    head: &str,
    published: &[&str],
    includes: &Includes,
    redactor: &Redactor,
) -> Result<Vec<Hit>> {
    let listed = beyond(git, head, published, "--boundary")?;
    let bases: Vec<&str> = listed.lines().filter_map(|line| line.strip_prefix('-')).collect();
    let own = listed.lines().filter(|line| !line.starts_with('-'));
    let commits: String = own.map(|id| format!("{id}\n")).collect();
    let versions = versions::of(git, &commits)?;
    let mut hits = private_files(git, &versions, &bases, includes)?;
    hits.extend(secrets(git, &commits, &versions, &bases, redactor)?);
    hits.truncate(MAX_HITS);
    Ok(hits)
}

/// The oldest commit under `head` that the remote has had, as `once` shows, and has dropped.
pub fn purged(git: &Git, head: &str, published: &[&str], once: &[&str]) -> Result<Option<String>> {
    let own = beyond(git, head, &[published, once].concat(), "--topo-order")?;
    let own: BTreeSet<&str> = own.lines().collect();
    let all = beyond(git, head, published, "--topo-order")?;
    Ok(all.lines().rfind(|commit| !own.contains(commit)).map(Into::into))
}

fn beyond(git: &Git, head: &str, known: &[&str], flag: &str) -> Result<String> {
    let range: String = known.iter().map(|commit| format!("^{commit}\n")).collect();
    // Otherwise a partial clone fetches each one that it lacks.
    let list = ["rev-list", "--missing=allow-any", "--ignore-missing", flag, head, "--stdin"];
    git.run_with_input(&list, &range)
}

/// Copied files under their own name or another, and any new `.env`.
fn private_files(
    git: &Git,
    versions: &[Version],
    bases: &[&str],
    includes: &Includes,
) -> Result<Vec<Hit>> {
    let line = |path: PathBuf| names::text(path.as_os_str().as_encoded_bytes()) + "\n";
    let originals: String = includes.private_files().map(line).collect();
    let blobs = match originals.as_str() {
        "" => String::new(),
        paths => git.run_with_input(&["hash-object", "--no-filters", "--stdin-paths"], paths)?,
    };
    let mut hits = Vec::new();
    for Version { commit, path, blob, is_new, .. } in versions {
        let Some(blob) = blob else { continue };
        let is_published = || {
            let listings = bases.iter().flat_map(|base| git.run(&["ls-tree", "-r", base]));
            listings.into_iter().any(|listing| listing.contains(blob))
        };
        let copied = includes.paths.contains(path)
            || blobs.lines().any(|original| original == blob) && !is_published();
        if copied || *is_new && is_env_file(path) {
            hits.push(Hit { commit: commit.into(), path: path.into(), secret: None });
        }
    }
    Ok(hits)
}

pub(super) fn is_env_file(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_for_sharing = ["example", "sample", "template", "dist", "defaults", "test", "schema"]
        .iter()
        .any(|end| name.ends_with(end));
    name == ".env" || name.starts_with(".env.") && !is_for_sharing
}

/// Secrets in added lines, file names and commit messages, but for those that `bases` have.
fn secrets(
    git: &Git,
    commits: &str,
    versions: &[Version],
    bases: &[&str],
    redactor: &Redactor,
) -> Result<Vec<Hit>> {
    let mut hits = vec![];
    let mut suspects = BTreeMap::<String, Vec<Hit>>::new();
    let mut settle = |suspects: &mut BTreeMap<String, Vec<Hit>>| {
        let published = published_among(git, bases, suspects.keys())?;
        let new = std::mem::take(suspects).into_iter().filter(|(it, _)| !published.contains(it));
        for hit in new.flat_map(|(_, hits)| hits) {
            add(&mut hits, hit);
        }
        Ok(if hits.len() < MAX_HITS { ControlFlow::Continue(()) } else { ControlFlow::Break(()) })
    };
    added_text::each(git, commits, versions, |piece| {
        for found in redactor.find(&piece.path, &piece.text) {
            if piece.is_added(&found.range) {
                let path = redactor.redact(&piece.path).into_owned();
                let hit = Hit { commit: piece.commit.clone(), path, secret: Some(found.kind) };
                add(suspects.entry(piece.text[found.range].into()).or_default(), hit);
            }
        }
        if suspects.len() < BATCH { Ok(ControlFlow::Continue(())) } else { settle(&mut suspects) }
    })?;
    settle(&mut suspects).map(|_| hits)
}

/// One for each file of a commit is enough.
fn add(hits: &mut Vec<Hit>, hit: Hit) {
    let is_known = hits.iter().any(|known| known.commit == hit.commit && known.path == hit.path);
    if !is_known && hits.len() < MAX_HITS {
        hits.push(hit);
    }
}

fn published_among<'a>(
    git: &Git,
    bases: &[&str],
    values: impl Iterator<Item = &'a String>,
) -> Result<BTreeSet<String>> {
    let patterns: String =
        values.filter(|value| !value.contains('\n')).map(|value| format!("{value}\n")).collect();
    if patterns.is_empty() || bases.is_empty() {
        return Ok(BTreeSet::new());
    }
    let grep = ["grep", "-hoaF", "-f", "-"];
    let mut command = git.command(&[&grep[..], bases].concat());
    // Should it fail, nothing counts as published.
    let found = Git::output(command.stdin(process::input(patterns)?))?.stdout;
    Ok(BufReader::new(found).lines().map_while(Result::ok).collect())
}
