//! Tests that come first: whether they are fit to freeze, and keeping them as they were frozen.

use anyhow::Result;

use super::compare::Comparison;
use super::examination::Depth;
use super::inline::Graft;
use super::runs::Prover;
use super::split::{self, File, Role, Split};
use crate::check::ALL_TESTS;
use crate::task::Proof;
use crate::task::criteria::FrozenTests;
use crate::task::handoff::Cause;
use crate::workspace::tree::{Blob, Edits};

const MAX_NAMED: usize = 200;

impl Prover<'_> {
    /// Checks a change that is to hold failing tests and no feature. With the proof come the tests,
    /// or why they do not fail for want of the feature.
    pub fn examine_new_tests(&self, split: &Split) -> Result<(Proof, Result<FrozenTests, Cause>)> {
        let (on_base, on_commit, runs) = self.on_both(split, Depth::Glance)?;
        let both = Comparison::of(&on_base, &on_commit, split, &self.spec.known_failing);
        let files = split.files.iter().filter(|file| file.changes_tests && !file.is_deleted());
        let paths: Vec<String> = files.map(|file| file.path.clone()).collect();
        let names_tests = !on_commit.tests.is_empty() || !on_commit.load_errors.is_empty();
        // Once it has loaded, a test may well be about a syntax error.
        let has_loaded = !on_commit.tests.is_empty() && on_commit.load_errors.is_empty();
        let slip = on_commit.clues.slip().filter(|line| !has_loaded || !line.contains("yntax"));
        let is_misspelt = |name: &&str| {
            let mut tests = split.files.iter().filter(|file| file.role == Role::Test);
            tests
                .any(|file| file.new_text().contains(name) && !file.new_text().contains("import *"))
        };
        let undefined = on_commit.clues.undefined_names().find(is_misspelt);
        let undefined = undefined.map(|name| format!("{name} is not defined"));
        let slip = slip.or(undefined.as_deref());
        let did_not_run = on_commit.was_cut()
            || matches!(on_commit.run.exit_code, Some(126))
            || !names_tests && !on_base.tests.is_empty()
            || self.fault(&split.head, &on_commit)?.is_some();
        let tests = match slip {
            _ if paths.is_empty() => Err(Cause::NoTestsWritten),
            _ if on_commit.passed() => Err(Cause::NewTestsPass),
            Some(line) => Err(Cause::NewTestsAreFaulty(line.into())),
            None if did_not_run => Err(Cause::NewTestsDidNotRun),
            None if names_tests && both.newly_red().is_empty() => Err(Cause::NewTestsPass),
            None => Ok(FrozenTests {
                commit: split.head.clone(),
                paths,
                failed_before: !on_base.passed() && !names_tests,
                tests: both
                    .newly_red()
                    .into_iter()
                    .filter(|test| test != ALL_TESTS)
                    .take(MAX_NAMED)
                    .collect(),
                may_amend: vec![],
            }),
        };
        Ok((self.conclude(split, &both, runs, Depth::Glance)?, tests))
    }
}

/// What puts the tests in `paths` back as they were before `split`. Source keeps its new code, and
/// the tests that it has gained outside the old ones.
pub fn restoring(split: &Split, paths: &[String]) -> Edits {
    let restored = |file: &File| {
        if file.role == Role::Test || file.is_deleted() {
            return file.before.clone();
        }
        let text = split::graft(&file.path, file.new_text(), file.old_text(), Graft::Overlay)?;
        (text != file.new_text()).then(|| Blob::of(text, file.before.as_ref()))
    };
    let files = split.files.iter().filter(|file| file.changes_tests && paths.contains(&file.path));
    files.filter_map(|file| Some((file.path.clone(), Some(restored(file)?)))).collect()
}
