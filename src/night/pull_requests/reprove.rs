//! Proving a PR again with the commits that it lacks, and carrying a parent's into it. No agent
//! runs.

use anyhow::{Result, ensure};

use super::land;
use crate::config::Night;
use crate::exec::Cancelled;
use crate::night::context::Context;
use crate::night::scheduler::readiness;
use crate::night::slice::context::SliceContext;
use crate::night::slice::prove::Content;
use crate::night::slice::{branch, confine, prove};
use crate::proof::Depth;
use crate::system::git::Git;
use crate::task::upkeep::{Fit, Incoming, Source};
use crate::task::{Branch, Landing, Proof, Status, Strength, Task, Warning, queue};
use crate::text::{Message, message, tr};
use crate::workspace::merge::Merge;
use crate::workspace::tree;

/// What `task` has to be tried with, if the time is right for that.
pub fn due<'a>(night: Context, task: &'a Task) -> Option<&'a Incoming> {
    let upkeep =
        task.upkeep().filter(|_| task.has_open_pr() && *task.landing() == Landing::Landed)?;
    let incoming = upkeep.incoming.as_ref().filter(|_| task.repair().is_none())?;
    let is_finished = task.finished_pr().is_some();
    let is_idle = task.status() == Status::Pending && !task.progress.slice_open;
    let is_due = match incoming.fit {
        Fit::Conflicts(_) => false,
        _ if upkeep.must_carry() => is_finished || is_idle,
        Fit::Untried { .. } => is_finished,
        _ => false,
    };
    (is_due && !readiness::is_with_person(night.paths, task)).then_some(incoming)
}

/// A failure is recorded, for the morning and a later tick.
pub fn run(night: Context, task: &Task) -> Result<()> {
    let Some((incoming, branch)) = due(night, task).zip(task.branch()) else { return Ok(()) };
    let tried = match task.upkeep().is_some_and(|upkeep| upkeep.must_carry()) {
        true => carry(night, task, branch, incoming),
        false => try_merged(night, task, branch, incoming),
    };
    if let Err(error) = tried
        && !error.is::<Cancelled>()
    {
        let error = Message::of(&error);
        night.say(task, &error.to_string());
        note_fit(night, task, incoming, Fit::Untried { error: Some(error) })?;
    }
    land::if_owed(night, &task.id)
}

/// The merge is not pushed: that would run CI again, and take approvals away.
fn try_merged(night: Context, task: &Task, branch: &Branch, incoming: &Incoming) -> Result<()> {
    let Incoming { head, commit, branch: name, .. } = incoming;
    night.say(
        task,
        &tr!(
            "proving it again, merged with {name} ({commit:.10})",
            "{name}（{commit:.10}）とマージした結果で再検証します"
        ),
    );
    let repo = Git::at(&task.repo);
    let head = tree::commit_of(&repo, &Merge::of(&repo, head, commit, None)?.tree, commit)?;
    let merged = Branch { base: commit.clone(), head, ..branch.clone() };
    let limits = Night { probe_minutes: 0.0, ..night.config.night.clone() };
    let Examined { proof, is_proven, .. } = examine(night, task, &merged, &limits)?;
    let was_proven = task.status() == Status::Verified;
    let fit = match proof {
        Some(proof) if proof.is_wanting() => {
            let failing = proof.tests.into_iter().flat_map(|tests| tests.failing);
            Fit::Fails {
                tests: failing.chain(proof.broken).collect(),
                output: proof.on_commit.output,
            }
        }
        // Tests that the newer base has broken are not this task's.
        Some(proof) if was_proven && !is_proven && proof.strength() != Strength::StillFailing => {
            Fit::Unproven
        }
        _ => Fit::Holds,
    };
    let trouble = Incoming { fit: fit.clone(), ..incoming.clone() }.trouble(str::to_owned);
    night.say(
        task,
        &trouble.map_or(tr!("it holds there too", "マージ後も問題ありません"), |it| {
            it.cause
        }),
    );
    note_fit(night, task, incoming, fit)
}

fn note_fit(night: Context, task: &Task, incoming: &Incoming, fit: Fit) -> Result<()> {
    queue::update(night.db, &task.id, |task| {
        let Some(upkeep) = task.pr_mut().map(|pr| &mut pr.upkeep) else { return };
        let is_failure = matches!(fit, Fit::Fails { .. } | Fit::Unproven);
        // The forge shows a conflict itself, but only the PR's text can tell of this.
        let is_news = !matches!(fit, Fit::Untried { .. })
            && std::mem::replace(&mut upkeep.warns_of_merge, is_failure) != is_failure;
        if let Some(known) = upkeep.incoming.as_mut().filter(|known| *known == incoming) {
            known.fit = fit;
        }
        if is_news && task.finished_pr().is_some() {
            task.set_landing(Landing::Owed { error: None });
        }
    })
    .map(drop)
}

/// Merges them into the task's branch. Pushing that needs no force.
fn carry(night: Context, task: &Task, branch: &Branch, incoming: &Incoming) -> Result<()> {
    let Incoming { head, commit, branch: name, source, .. } = incoming;
    let news = match source {
        Source::Pushed => {
            tr!("proving {head:.10}, which was pushed to it", "push された {head:.10} を検証します")
        }
        _ => tr!("merging {name} ({commit:.10}) into it", "{name}（{commit:.10}）を取り込みます"),
    };
    night.say(task, &news);
    let repo = Git::at(&task.repo);
    branch::remove_worktree(night, task, branch)?;
    let merge = Merge::of(&repo, head, commit, incoming.hidden_base())?;
    let text = format!("Merge {name} into {}\n\nYonabe-Task: {}\n", branch.name, task.id);
    let mut carried = Branch {
        head: merge.commit(&repo, task.commit_rules(night.config), &text)?,
        pushed: Some(head.clone()),
        ..branch.clone()
    };
    carried.rebase_on(incoming);
    repo.run(&["update-ref", &format!("refs/yonabe/{}/merged", task.id), &carried.head])?;
    let examined = task.finished_pr().map(|_| examine(night, task, &carried, &night.config.night));
    let Examined { proof, is_proven, warnings } = examined.transpose()?.unwrap_or_default();
    // The person may have stepped in while the check ran.
    queue::try_update(night.db, &task.id, |now| {
        let is_as_it_was = now.status() == task.status()
            && now.progress.last_slice == task.progress.last_slice
            && now.branch().is_some_and(|it| it.head == branch.head)
            && !readiness::is_with_person(night.paths, now);
        ensure!(
            is_as_it_was,
            message!("the task has changed meanwhile", "その間にタスクが変更されました")
        );
        branch::remove_worktree(night, now, branch)?;
        carried.lags = !branch::move_local(&repo, branch, &carried.head)?;
        now.carry(carried, proof, is_proven);
        now.progress.warnings.retain(|old| !old.is_about_the_diff() || old.outlasts_a_merge());
        warnings.into_iter().for_each(|warning| now.progress.warn(warning));
        Ok(())
    })?;
    Ok(())
}

#[derive(Default)]
struct Examined {
    /// `None` if there is no check.
    proof: Option<Proof>,
    is_proven: bool,
    warnings: Vec<Warning>,
}

fn examine(night: Context, task: &Task, merged: &Branch, limits: &Night) -> Result<Examined> {
    let split = prove::split(task, &merged.base, merged)?;
    let repo = Git::at(&task.repo);
    let content = Content::of(&repo, merged)?;
    let warnings = |proof: Option<&Proof>| {
        prove::warnings(task, &split, proof).into_iter().chain(content.warning()).collect()
    };
    if task.spec.check.is_none() {
        return Ok(Examined { warnings: warnings(None), ..Examined::default() });
    }
    let context = SliceContext::new(night, task, task.progress.last_slice)?;
    let mut prover = prove::prover(&context, task, confine::scope(&context, task, &merged.base)?);
    prover.limits = limits;
    let mut proof = prover.examine(&split, Depth::Whole)?;
    let is_explained = |old: &&Proof| proof.broken.iter().all(|test| old.broken.contains(test));
    let reason = task.proof().filter(is_explained).and_then(|old| old.reason.clone());
    proof.reason = reason.filter(|_| !proof.broken.is_empty());
    Ok(Examined {
        is_proven: proof.strength().verifies(task.spec.is_refactor() && content.has_substance)
            && !content.changes.is_empty()
            && content.conflicts.is_empty(),
        warnings: warnings(Some(&proof)),
        proof: Some(proof),
    })
}
