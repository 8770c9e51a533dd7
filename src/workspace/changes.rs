//! What a diff contains, and which files are tests.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use globset::{GlobBuilder, GlobSet};

use crate::system::git::Git;

static TESTS: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&[
        "{test,tests,Test,Tests,__tests__,e2e,cypress}/**",
        "{__mocks__,androidTest,testutil,testutils,testhelper,testhelpers,test_utils}/**",
        "{conftest.py,setupTests.*,jest.setup.*,vitest.setup.*}",
        "{test,tests}.*",
        "{test,tests}{_,-}*",
        "*{_,-,.}{test,tests,spec,e2e,cy}.*",
        "*{Test,Tests,Spec,IT}.{java,kt,scala,groovy,cs,swift,php,m}",
        "*{.Tests,Tests}/**",
        "*.{feature,bats,test-d.ts,tst.ts}",
    ])
});

static SPECS: LazyLock<GlobSet> = LazyLock::new(|| anywhere(&["{spec,specs}/**", "spec.*"]));

/// Data for tests, in which anything may stand.
static SAMPLES: LazyLock<GlobSet> = LazyLock::new(|| {
    anywhere(&[
        "{testdata,test_data,test-data,fixtures,__fixtures__,__snapshots__,expected,golden}/**",
        "*.{snap,golden,expected}",
        "{expected,expected[_-]*,want,golden,golden[_-]*}.{txt,out,json,csv}",
    ])
});

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub path: String,
    pub action: Action,
    /// Lines added and removed; `None` for a binary file.
    pub lines: Option<(u64, u64)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Added,
    Modified,
    Deleted,
}

pub fn is_test(path: &str) -> bool {
    // In these languages, a spec is more often a specification.
    let may_be_a_spec = ![".py", ".go", ".rs"].iter().any(|ending| path.ends_with(ending));
    let is_for_ci =
        [".github/", ".gitea/", ".gitlab/", ".circleci/"].iter().any(|it| path.starts_with(it));
    !is_for_ci
        && (TESTS.is_match(path) || SAMPLES.is_match(path) || may_be_a_spec && SPECS.is_match(path))
}

/// The files that differ between two commits. A rename is a deletion and an addition.
pub fn between(git: &Git, from: &str, to: &str) -> Result<Vec<Change>> {
    let entries =
        git.list(&["diff-tree", "-r", "-z", "--no-renames", "--raw", "--numstat", from, to])?;
    // Each file has two raw entries, and after all of those, one of counts.
    let (raw, counts) = entries.split_at(entries.len() / 3 * 2);
    let change = |(raw, counts): (&[String], &String)| {
        let mut numbers = counts.split('\t').map(|number| number.parse().ok());
        let action = match raw[0].chars().last() {
            Some('A') => Action::Added,
            Some('D') => Action::Deleted,
            _ => Action::Modified,
        };
        Change {
            path: raw[1].clone(),
            action,
            lines: numbers.next().flatten().zip(numbers.next().flatten()),
        }
    };
    Ok(raw.chunks(2).zip(counts).map(change).collect())
}

/// The same without reading any file.
pub fn paths(git: &Git, from: &str, to: &str) -> Result<BTreeSet<String>> {
    let list = ["diff-tree", "-r", "-z", "--no-renames", "--name-only", from, to];
    Ok(git.list(&list)?.into_iter().collect())
}

/// Whether two commits differ in more than the ends of their lines.
pub fn differ_in_substance(git: &Git, from: &str, to: &str) -> Result<bool> {
    let args = ["diff-tree", "-r", "--numstat", "--summary", "--ignore-cr-at-eol", from, to];
    Ok(git.run(&args)?.lines().any(|line| !line.starts_with("0\t0\t")))
}

/// The files into which the markers of a conflict came between two commits.
pub fn with_conflict_markers(
    git: &Git,
    from: &str,
    to: &str,
    changes: &[Change],
) -> Result<Vec<String>> {
    let search = ["diff-tree", "-r", "-z", "-M", "--name-only", "-S<<<<<<< ", from, to];
    let only_text = all_but(binary(changes));
    let search: Vec<&str> =
        search.into_iter().chain(only_text.iter().map(String::as_str)).collect();
    let mut found = vec![];
    for path in git.list(&search)?.into_iter().filter(|path| !SAMPLES.is_match(path)) {
        let text = git.ask(&["cat-file", "blob", &format!("{to}:{path}")])?.unwrap_or_default();
        let is_new_page = path.ends_with(".md")
            && git.ask(&["cat-file", "-e", &format!("{from}:{path}")])?.is_none();
        // Between fences, a new page shows them as an example.
        let parts = text.split(if is_new_page { "```" } else { "\0" }).step_by(2);
        let mut lines = parts.flat_map(str::lines);
        let marks = ["<<<<<<< ", "=======", ">>>>>>> "];
        if marks.iter().all(|mark| lines.any(|line| line.starts_with(mark))) {
            found.push(path);
        }
    }
    Ok(found)
}

/// Large files count as binary too. So many that they would not fit a command line are not named.
pub fn binary(changes: &[Change]) -> impl Iterator<Item = &str> {
    changes.iter().filter(|change| change.lines.is_none()).map(|change| &*change.path).take(500)
}

/// The last arguments of a git command that is to leave out `paths`.
pub fn all_but<'a>(paths: impl IntoIterator<Item = &'a str>) -> Vec<String> {
    let excluded = paths.into_iter().map(|path| format!(":(exclude,literal){path}"));
    ["--".into()].into_iter().chain(excluded).collect()
}

/// Matches `patterns` in any folder.
pub fn anywhere(patterns: &[&str]) -> GlobSet {
    let glob = |pattern| {
        GlobBuilder::new(&format!("**/{pattern}")).literal_separator(true).build().expect("tested")
    };
    GlobSet::new(patterns.iter().map(glob)).expect("tested")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_told_from_code() {
        for path in [
            "tests/a.rs",
            "pkg/a_test.go",
            "test_calc.py",
            "src/a.spec.tsx",
            "test.sh",
            "spec/support/cart.rb",
            "expected/add.txt",
            "want.txt",
            "app/src/FooTest.java",
            "Shop.Tests/A.cs",
        ] {
            assert!(is_test(path), "{path}");
        }
        for path in [
            "src/contest.rs",
            "latest.py",
            "src/attestation/a.rs",
            "testimony.md",
            "special.rb",
            "pkg/spec/a.py",
        ] {
            assert!(!is_test(path), "{path}");
        }
    }
}
