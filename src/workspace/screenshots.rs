//! Which files are screenshots that a check leaves. They are evidence, and nobody's work.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;
use globset::GlobMatcher;

use super::versions;
use crate::system::files;
use crate::system::git::Git;

/// Where Playwright writes, in any language.
pub const RESULTS_FOLDER: &str = "test-results";
/// It has copies of the same pictures.
pub const REPORT_FOLDER: &str = "playwright-report";

#[derive(Clone, Default)]
pub struct Screenshots {
    glob: Option<GlobMatcher>,
    /// Those that the check has been seen to leave elsewhere.
    seen: Vec<String>,
}

impl Screenshots {
    /// `artifacts` has been validated.
    pub fn of(artifacts: Option<&str>) -> Self {
        let glob = artifacts.and_then(|glob| files::glob(glob.trim_end_matches('/')).ok());
        Self { glob, seen: vec![] }
    }

    pub fn and(self, seen: &[String]) -> Self {
        Self { seen: seen.to_vec(), ..self }
    }

    pub fn has(&self, path: &str) -> bool {
        is_picture(path) && (is_playwrights(path) || self.names(path))
    }

    /// A glob that matches a folder names all that it holds.
    fn names(&self, path: &str) -> bool {
        let places = Path::new(path).ancestors().filter(|it| !it.as_os_str().is_empty());
        self.glob.as_ref().is_some_and(|glob| places.into_iter().any(|place| glob.is_match(place)))
            || self.seen.iter().any(|seen| seen == path)
    }

    /// Those of `changed` that are screenshots, but for any that other people's commits have
    /// brought into `tips` since `start`.
    pub(super) fn among(
        &self,
        changed: Vec<String>,
        git: &Git,
        start: &str,
        tips: &[&str],
    ) -> Result<Vec<String>> {
        let mut found: BTreeSet<String> = changed.into_iter().filter(|it| self.has(it)).collect();
        found.retain(|path| self.names(path) || is_beside_a_manifest(path, git, start));
        if found.is_empty() || tips.is_empty() {
            return Ok(found.into_iter().collect());
        }
        let since = |more: &[&str]| {
            git.run(&[&["rev-list"], tips, &["--not", start], more, &["--"]].concat())
        };
        let own = since(&["--branches", "--remotes", "--tags"])?;
        let theirs = since(&[])?;
        let theirs = theirs.lines().filter(|commit| !own.contains(commit));
        let theirs: String = theirs.map(|commit| format!("{commit}\n")).collect();
        for version in versions::of(git, &theirs)? {
            found.remove(&version.path);
        }
        Ok(found.into_iter().collect())
    }
}

/// Those of `added` that an earlier run of the tests would have left, if this one left `taken`.
/// `in_base` lists a folder as it was before the task.
pub fn like(
    taken: &[&str],
    mut added: Vec<String>,
    in_base: impl Fn(&str) -> Result<Vec<String>>,
) -> Result<Vec<String>> {
    // What `toHaveScreenshot` compares with is a part of the tests.
    let is_expected =
        |path: &str| path.contains("-snapshots/") || path.contains("__screenshots__/");
    added.retain(|path| is_picture(path) && !is_expected(path));
    let folder_of = |path: &str| path[..path.rfind('/').map_or(0, |end| end + 1)].to_owned();
    // A name may be random. Then only a folder that the project keeps no pictures in can tell.
    let renamed = taken.iter().filter(|name| added.iter().all(|path| path != *name));
    let mut folders = BTreeSet::new();
    for folder in BTreeSet::from_iter(renamed.map(|name| folder_of(name))) {
        if !folder.is_empty()
            && added.iter().any(|path| folder_of(path) == folder)
            && !in_base(&folder)?.iter().any(|path| is_picture(path))
        {
            folders.insert(folder);
        }
    }
    // A name may hold the time.
    let pattern = |path: &str| path.replace(|c: char| c.is_ascii_digit(), "");
    added.retain(|path| {
        folders.contains(&folder_of(path)) || taken.iter().any(|it| pattern(it) == pattern(path))
    });
    Ok(added)
}

/// Playwright writes at the top of a package. Elsewhere, a folder of that name is source.
fn is_beside_a_manifest(path: &str, git: &Git, start: &str) -> bool {
    let parts = path.split_inclusive('/');
    let is_outer =
        |part: &&str| ![RESULTS_FOLDER, REPORT_FOLDER].contains(&part.trim_end_matches('/'));
    let folder: String = parts.take_while(is_outer).collect();
    let has = |name| git.ask(&["cat-file", "-e", &format!("{start}:{folder}{name}")]);
    folder.is_empty()
        || ["package.json", "pyproject.toml"].into_iter().flat_map(has).any(|it| it.is_some())
}

/// Whether `path` is in one of its folders.
pub fn is_playwrights(path: &str) -> bool {
    path.split('/').any(|it| [RESULTS_FOLDER, REPORT_FOLDER].contains(&it))
}

/// The paths that the commits of `range` add or modify.
pub(super) fn changed_by(git: &Git, range: &[&str]) -> Result<Vec<String>> {
    let log = ["log", "-z", "--format=", "--name-only", "--no-renames", "--diff-filter=d"];
    git.list(&[&log[..], &["--no-show-signature"], range].concat())
}

pub fn is_picture(path: &str) -> bool {
    let path = path.to_ascii_lowercase();
    [".png", ".jpg", ".jpeg"].iter().any(|ending| path.ends_with(ending))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_earlier_runs_screenshot_is_told_from_the_work() {
        let in_base = |folder: &str| Ok(vec![format!("{folder}.gitkeep")]);
        let with_pictures = |folder: &str| Ok(vec![format!("{folder}old.png")]);
        let added = |paths: &str| Vec::from_iter(paths.split_whitespace().map(String::from));
        for (taken, new, expected) in [
            ("shots/home.png", "shots/home.png shots/logo.png", "shots/home.png"),
            ("at-17.png", "at-9.png logo.png", "at-9.png"),
            ("shots/kq.png", "shots/zb.png shots/a.js shots/a/b.png logo.png", "shots/zb.png"),
            ("kq.png", "logo.png", ""),
            ("a.js-snapshots/home-2.png", "a.js-snapshots/home-1.png", ""),
        ] {
            assert_eq!(like(&[taken], added(new), in_base).unwrap(), added(expected), "{taken}");
        }
        let found = like(&["docs/a1.png"], added("docs/logo.png docs/a2.png"), with_pictures);
        assert_eq!(found.unwrap(), ["docs/a2.png"]);
    }
}
