//! The night's dealings with memory. A fault there is told, and never stops a task.

use anyhow::Result;

use super::context::Context;
use super::slice::context::SliceContext;
use crate::config::{Config, Paths};
use crate::memory::learn::night_results::{self, SliceRecord};
use crate::memory::recall::{Audience, Lookup};
use crate::memory::tables::scopes;
use crate::memory::{self, Memory, Verdict};
use crate::system::git::Git;
use crate::task::slices::Slice;
use crate::task::{Outcome, PrState, Proof, Strength, Task, Warning, queue};
use crate::text::{redact, tr};
use crate::workspace::changes;

/// The rules, the advice and its own earlier attempts, for the slice that is about to start.
pub fn recall_for(night: Context, task: &Task) -> Vec<String> {
    let conversation = night_results::conversation_of(&task.id, task.progress.last_slice);
    let failed = task.current_proof().filter(|proof| proof.strength() == Strength::Fails);
    let lookup =
        Lookup::for_slice(&task.spec.goal, failed.map(|proof| proof.on_commit.output.as_str()));
    let earlier = conversations(task, task.progress.last_slice.saturating_sub(1));
    let worktree = night.paths.worktree(&task.id);
    let recalled = with_memory(night, task, |memory| {
        let scope = scopes::register(&memory.db, &task.repo)?;
        let audience =
            Audience { earlier: &earlier, ..Audience::at(&worktree, scope, &conversation) };
        night.for_the_person(|| {
            let lessons = memory.recall_lessons(scope, &conversation)?;
            let advice = memory.recall(&audience, &lookup, |_| {})?;
            Ok(([lessons, advice], memory.earlier_attempts(&earlier)?))
        })
    });
    let (recalled, attempts) = recalled.unwrap_or_default();
    let told = recalled.into_iter().flatten().inspect(|it| night.say(task, &it.notice));
    told.map(|recalled| recalled.text).chain(attempts).collect()
}

/// Those of the task's slices, up to the `last`.
fn conversations(task: &Task, last: u32) -> Vec<String> {
    (1..=last).map(|number| night_results::conversation_of(&task.id, number)).collect()
}

pub fn learn_from_slice(night: Context, task: &Task, slice: &Slice, proof: Option<&Proof>) {
    if task.spec.is_self_review {
        return;
    }
    let Some((from, branch)) = slice.from_commit.as_ref().zip(task.branch()) else {
        return;
    };
    let check = proof.and_then(|proof| match slice.outcome? {
        Outcome::Verified => Some((proof.check.as_str(), None)),
        // Work that is said to be unfinished may well fail its check.
        Outcome::FalseClaim | Outcome::Failure if proof.strength() == Strength::Fails => {
            Some((proof.check.as_str(), Some(proof.on_commit.output.as_str())))
        }
        _ => None,
    });
    let judges_itself = |warning: &Warning| {
        matches!(warning, Warning::TestsEdited(_) | Warning::CheckInputsEdited(_))
    };
    with_memory(night, task, |memory| {
        let context = SliceContext::new(night, task, slice.number)?;
        let changed = changes::between(&Git::at(&task.repo), from, &branch.head)?;
        memory.learn_slice(SliceRecord {
            conversation: &night_results::conversation_of(&task.id, slice.number),
            repo: &task.repo,
            worktree: &crate::system::files::resolve(&night.paths.worktree(&task.id)),
            goal: &task.spec.goal,
            log: &context.dir.agent_log(),
            changed_files: changed.into_iter().map(|change| change.path).collect(),
            check,
            edited_its_judge: task.progress.warnings.iter().any(judges_itself),
            redactor: context.scope.redactor.clone(),
        })?;
        memory.embed_waiting(None).map(drop)
    });
}

/// Tells memory, once, that the task's PR was merged or closed.
pub fn learn_from_pr(night: Context, task: &Task) -> Result<Task> {
    let state = task.pr().map(|pr| pr.state);
    let verdict = if state == Some(PrState::Merged) { Verdict::Merged } else { Verdict::Closed };
    if let Err(error) = judge(night.config, night.paths, task, verdict) {
        say_of_memory(night, task, &error);
    }
    queue::update(night.db, &task.id, |task| {
        if let Some(pr) = task.pr_mut() {
            pr.learned = state;
        }
    })
}

fn with_memory<T>(
    night: Context,
    task: &Task,
    work: impl FnOnce(&Memory) -> Result<T>,
) -> Option<T> {
    let done = memory::is_on(night.config, &task.repo)
        .then(|| work(&Memory::open(night.config, night.paths)?));
    done?.inspect_err(|error| say_of_memory(night, task, error)).ok()
}

fn say_of_memory(night: Context, task: &Task, error: &anyhow::Error) {
    night.say(
        task,
        &redact::redact(&tr!(
            "going on without memory: {error:#}",
            "メモリなしで続けます: {error:#}"
        )),
    );
}

/// Gives memory the person's verdict on a task.
pub fn judge(config: &Config, paths: &Paths, task: &Task, verdict: Verdict) -> Result<()> {
    if !memory::is_on(config, &task.repo) {
        return Ok(());
    }
    let slices = conversations(task, task.progress.last_slice);
    Memory::open(config, paths)?.judge_task(&task.repo, &slices, verdict)
}
