//! Running several tasks' checks on the merge of their branches.

use std::collections::BTreeSet;

use anyhow::{Context as _, Result};

use super::findings::Together;
use crate::check::CheckResult;
use crate::night::context::Context;
use crate::night::slice::context::SliceContext;
use crate::night::slice::{confine, prove};
use crate::proof::unexcused;
use crate::system::git::Git;
use crate::task::Task;
use crate::text::tr;
use crate::workspace::merge::Merge;

pub fn run(night: Context, tasks: &[&Task]) -> Result<Together> {
    let repo = Git::at(&tasks[0].repo);
    let ids = tasks.iter().map(|task| task.id.as_str()).collect::<Vec<_>>().join(", ");
    (night.tell)(&tr!("checking {ids} together", "{ids} をまとめてチェックします"));
    let mut heads = tasks.iter().filter_map(|task| task.branch()).map(|branch| &branch.head);
    let mut merged = heads.next().context("a trial has no branch")?.clone();
    for head in heads {
        let merge = Merge::of(&repo, &merged, head, None)?;
        if !merge.conflicts.is_empty() {
            return Ok(Together::Conflicts(merge.conflicts));
        }
        merged = merge.for_a_trial(&repo)?;
    }
    let mut done = BTreeSet::new();
    for task in tasks.iter().filter(|it| done.insert((&it.spec.check, &it.spec.setup))) {
        let Some(branch) = task.branch() else { continue };
        let context = SliceContext::new(night, task, task.progress.last_slice)?;
        let prover = prove::prover(&context, task, confine::scope(&context, task, &branch.base)?);
        let failures =
            || prover.check(&format!("{ids} together"), &merged).map(|it| new_failures(&it, tasks));
        // A flaky test must not set two branches against each other.
        if failures()?.is_some()
            && let Some(tests) = failures()?
        {
            return Ok(Together::Fails(tests));
        }
    }
    Ok(Together::Passes)
}

/// `None` if it does no worse than one of the branches did alone.
fn new_failures(result: &CheckResult, tasks: &[&Task]) -> Option<Vec<String>> {
    let alone = tasks.iter().filter_map(|task| task.proof()?.tests.as_ref());
    let excused: Vec<String> =
        alone.flat_map(|it| it.still_failing.iter().chain(&it.known_failing)).cloned().collect();
    unexcused(result, &excused)
}
