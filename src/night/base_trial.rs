//! Setup and a check on the commit that a task would start from, as a night would run them.

use anyhow::Result;

use super::slice::confine::{self, Rehearsed};
use super::slice::context::SliceContext;
use super::slice::prove;
use crate::agent::FaultKind;
use crate::check::{ALL_TESTS, CheckResult, SetupFailed};
use crate::exec::Cancelled;
use crate::task::{Task, Warning};
use crate::text::{redact, tr};

pub struct BaseTrial {
    pub result: CheckResult,
    /// What would keep the task from running.
    pub problems: Vec<String>,
    pub warnings: Vec<String>,
}

/// With `excuses_failures`, whatever fails counts as listed in `known_failing`.
pub(super) fn run(
    context: &SliceContext,
    task: &Task,
    commit: &str,
    excuses_failures: bool,
) -> Result<BaseTrial> {
    let Rehearsed { scope, obstacle, on_base } = confine::rehearse(context, task, commit)?;
    let unconfined = obstacle.map(|obstacle| {
        let consequence = obstacle.describe(str::to_owned);
        tr!(
            "setup and the check will run without a sandbox, because {consequence}",
            "セットアップとチェックはサンドボックスなしで動きます。{consequence}"
        )
    });
    let result = on_base
        .map_or_else(|| prove::prover(context, task, scope.sibling()).try_base(commit), Ok)?;
    let mut task = task.clone();
    let excused = result.red().into_iter().filter(|test| excuses_failures && test != ALL_TESTS);
    task.spec.known_failing.extend(excused);
    let prover = prove::prover(context, &task, scope);
    let fault = prover.fault(commit, &result)?.map(|fault| match fault.kind {
        // Its usual advice is to edit a task, and there is none yet.
        FaultKind::Check if excuses_failures => fault.detail.to_string(),
        _ => fault.to_string(),
    });
    let foreign = prover.foreign_import(&result)?.map(|it| Warning::ImportsCheckout(it).plain());
    let problems = fault.into_iter().chain(foreign).collect();
    Ok(BaseTrial { result, problems, warnings: unconfined.into_iter().collect() })
}

/// An error of [`run`] in words. Ctrl-C stays an error.
pub fn problem(error: anyhow::Error) -> Result<String> {
    match error.is::<Cancelled>() {
        true => Err(error),
        false => Ok(redact::redact(&SetupFailed::explain(&error))),
    }
}
