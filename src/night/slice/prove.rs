//! Running the frozen check on clean checkouts of the commit and of the base.

use std::io::Write;

use anyhow::Result;

use super::context::SliceContext;
use crate::check::{Check, Checker, CleanCheckout, SetupFailed};
use crate::system::files;
use crate::system::git::Git;
use crate::system::process::ShellRun;
use crate::task::{Branch, Proof, Task, Warning};
use crate::text::tr;
use crate::workspace::changes::{Action, Change};

pub fn run(
    context: &SliceContext,
    task: &Task,
    branch: &Branch,
    check: &str,
    changes: &[Change],
) -> Result<Proof> {
    let check_on = |label: &str, commit: &str, tests: &[&str]| {
        context.night.say(task, label);
        check_at(context, task, check, commit, tests, &branch.head)
    };
    let on_base =
        || check_on(&tr!("checking the base", "ベースをチェックします"), &branch.base, &[]);

    let (on_commit, on_base) =
        match check_on(&tr!("checking the commit", "コミットをチェックします"), &branch.head, &[])
        {
            Ok(on_commit) if changes.is_empty() => (on_commit.clone(), on_commit),
            // A pass is held against a fresh run: an older failure may have been the machine's.
            Ok(on_commit) if on_commit.passed() => (on_commit, on_base()?),
            Ok(on_commit) => {
                let known =
                    task.proof().filter(|proof| proof.base == branch.base && proof.check == check);
                (on_commit, known.map_or_else(on_base, |proof| Ok(proof.on_base.clone()))?)
            }
            // If setup still works on the base, it was the change that broke it.
            Err(error) => (error.downcast::<SetupFailed>()?.0, on_base()?),
        };

    let tests =
        changes.iter().filter(|change| change.is_test() && change.action != Action::Deleted);
    let tests: Vec<&str> = tests.map(|change| change.path.as_str()).collect();
    let mut on_base_with_tests = None;
    if on_commit.passed() && on_base.passed() && (1..changes.len()).contains(&tests.len()) {
        match check_on(
            &tr!(
                "checking the base with the new tests",
                "ベースに新しいテストを加えてチェックします"
            ),
            &branch.base,
            &tests,
        ) {
            Err(error) if error.is::<SetupFailed>() => {}
            result => on_base_with_tests = Some(result?),
        }
    }
    Ok(Proof {
        check: check.into(),
        commit: branch.head.clone(),
        base: branch.base.clone(),
        on_commit,
        on_base,
        on_base_with_tests,
    })
}

/// Runs setup and `check` on `commit`, with the files `overlay` as they are in `overlay_from`.
pub fn check_at(
    context: &SliceContext,
    task: &Task,
    check: &str,
    commit: &str,
    overlay: &[&str],
    overlay_from: &str,
) -> Result<ShellRun> {
    let limits = &context.night.config.night;
    let log = context.dir.check_log();
    let repo = Git::at(&task.repo);
    let checkout = CleanCheckout::create(
        &repo,
        &context.night.paths.clean_checkout(&task.id),
        commit,
        &context.includes,
    )?;
    if !overlay.is_empty() {
        checkout.take_from(overlay_from, overlay)?;
    }
    let with_tests = if overlay.is_empty() { "" } else { " with the new tests" };
    writeln!(files::append_to(&log)?, "# {commit:.10}{with_tests}")?;
    let scope = context.work_scope();
    let checker = Checker { scope: &scope, folder: checkout.folder(), log: &log, limits };
    task.spec.setup.as_ref().map(|setup| checker.set_up(setup)).transpose()?;
    Ok(checker.check(&Check { command: check, junit: None })?.run)
}

/// What a reviewer should know about `changes` before trusting the check.
pub fn warnings(
    task: &Task,
    branch: &Branch,
    changes: &[Change],
    proof: Option<&Proof>,
) -> Result<Vec<Warning>> {
    let commands: Vec<&str> =
        task.spec.check.iter().chain(&task.spec.setup).map(String::as_str).collect();
    let repo = Git::at(&task.repo);
    let mut tests = vec![];
    let mut inputs = vec![];
    for change in changes {
        if change.alters_tests(&repo, &branch.base, &branch.head)? {
            tests.push(change.path.clone());
        } else if change.steers(&commands)
            || change.is_called_by_the_check(&repo, &branch.base, &commands)?
        {
            inputs.push(change.path.clone());
        }
    }
    let on_base = proof.map(|proof| &proof.on_base);
    let warnings = [
        (!tests.is_empty()).then_some(Warning::TestsEdited(tests)),
        (!inputs.is_empty()).then_some(Warning::CheckInputsEdited(inputs)),
        on_base.is_some_and(ShellRun::passed).then_some(Warning::PassedOnBase),
        on_base.is_some_and(|run| run.timed_out).then_some(Warning::TimedOutOnBase),
    ];
    Ok(warnings.into_iter().flatten().collect())
}
