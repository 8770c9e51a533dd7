//! Running a task's check for a slice, and what a reviewer should know before trusting it.

use std::path::PathBuf;

use anyhow::Result;

use super::context::SliceContext;
use super::folder::SliceDir;
use crate::check::Turns;
use crate::config::{Config, Paths};
use crate::exec::Scope;
use crate::proof::{File, Prover, Split};
use crate::system::git::Git;
use crate::task::{Branch, Proof, Strength, Task, Warning};
use crate::workspace::Includes;
use crate::workspace::changes::{self, Change};

/// What a branch's diff holds, which counts in its verdict beside the check.
pub struct Content {
    pub changes: Vec<Change>,
    /// It is more than line endings.
    pub has_substance: bool,
    /// The files with conflict markers.
    pub conflicts: Vec<String>,
}

impl Content {
    pub fn of(repo: &Git, Branch { base, head, .. }: &Branch) -> Result<Self> {
        let changes = changes::between(repo, base, head)?;
        Ok(Self {
            has_substance: changes::differ_in_substance(repo, base, head)?,
            conflicts: changes::with_conflict_markers(repo, base, head, &changes)?,
            changes,
        })
    }

    pub fn warning(&self) -> Option<Warning> {
        (!self.conflicts.is_empty()).then(|| Warning::ConflictMarkers(self.conflicts.clone()))
    }
}

/// It runs as `scope` says, which comes from [`super::confine::scope`].
pub fn prover<'a>(context: &'a SliceContext, task: &'a Task, scope: Scope<'a>) -> Prover<'a> {
    let night = context.night;
    let say = Box::new(move |line: &str| night.say(task, line));
    Prover {
        say,
        ..silent(night.config, night.paths, task, &context.dir, &context.includes, scope)
    }
}

pub fn silent<'a>(
    config: &'a Config,
    paths: &Paths,
    task: &'a Task,
    dir: &SliceDir,
    includes: &'a Includes,
    scope: Scope<'a>,
) -> Prover<'a> {
    Prover {
        repo: Git::at(&task.repo),
        spec: &task.spec,
        check: task.spec.check.as_deref().unwrap_or(":"),
        frozen: task.frozen_tests().map_or(&[], |frozen| &frozen.tests),
        includes,
        scope,
        limits: &config.night,
        turns: Turns::of(config, paths, &task.repo),
        folder: paths.clean_checkout(&task.id),
        log: dir.check_log(),
        base_file: base_file(paths, task),
        screenshots: paths.screenshots(&task.id),
        say: Box::new(|_| {}),
        ahead: None,
    }
}

/// Where the check on the base is kept from slice to slice.
pub fn base_file(paths: &Paths, task: &Task) -> PathBuf {
    paths.task_logs(&task.id).join("base.json")
}

/// The task's change since `from`.
pub fn split(task: &Task, from: &str, branch: &Branch) -> Result<Split> {
    let commands: Vec<&str> =
        task.spec.check.iter().chain(&task.spec.setup).map(String::as_str).collect();
    Split::of(&Git::at(&task.repo), from, &branch.head, &commands)
}

pub fn warnings(task: &Task, split: &Split, proof: Option<&Proof>) -> Vec<Warning> {
    // With no names to go by, an added line may as well end the script as add a test.
    let script =
        task.spec.check.as_ref().filter(|_| proof.is_none_or(|proof| proof.tests.is_none()));
    let edited = split.files.iter().filter(|file| {
        file.edits_tests() || script.is_some_and(|check| file.edits_the_verdict_of(check))
    });
    let skipped = proof.and_then(|proof| proof.tests.as_ref()).map(|tests| tests.skipped.clone());
    let tests: Vec<String> =
        edited.map(|file| file.path.clone()).chain(skipped.into_iter().flatten()).collect();
    let paths = |is_meant: fn(&File) -> bool| {
        let files = split.files.iter().filter(|file| is_meant(file));
        Some(files.map(|file| file.path.clone()).collect::<Vec<_>>())
            .filter(|paths| !paths.is_empty())
    };
    let shows_nothing = proof.is_some_and(|proof| {
        proof.strength() == Strength::NothingBroke
            && proof.on_base.passed()
            && !task.spec.is_refactor()
    });
    let warnings = [
        proof.and_then(|proof| proof.imports_checkout.clone()).map(Warning::ImportsCheckout),
        (!tests.is_empty()).then_some(Warning::TestsEdited(tests)),
        paths(File::edits_a_script).map(Warning::CheckInputsEdited),
        paths(File::asks_about_tests).map(Warning::CodeAsksAboutTests),
        paths(File::swaps_line_endings).map(Warning::LineEndings),
        proof
            .map(Proof::blank_screenshots)
            .filter(|it| !it.is_empty())
            .map(Warning::BlankScreenshots),
        shows_nothing.then_some(Warning::PassedOnBase),
    ];
    warnings.into_iter().flatten().collect()
}
