//! After the agent: saving its work, and gathering all that it is judged by.

use anyhow::Result;

use super::context::SliceContext;
use super::verdict::Evidence;
use super::{branch, confine, prove, tests_first};
use crate::agent::Ending;
use crate::night::context::Context;
use crate::proof::Depth;
use crate::system::git::Git;
use crate::task::criteria::FrozenTests;
use crate::task::handoff::Cause;
use crate::task::slices::{AgentRun, Report, Slice};
use crate::task::{Branch, Claim, Proof, Status, Task, Warning, queue};
use crate::workspace::Worktree;
use crate::workspace::changes::{self, Action, Change};
use crate::workspace::screenshots::{self, is_playwrights};

/// What the runner found on the task's branch.
#[derive(Default)]
pub struct Findings {
    /// `None` if the task has not begun.
    pub branch: Option<Branch>,
    pub changes: Vec<Change>,
    /// This slice left the files as it found them.
    pub unchanged: bool,
    /// The diff is more than line endings.
    pub has_substance: bool,
    pub conflicts: Vec<String>,
    pub proof: Option<Proof>,
    /// What the check says of a slice that was to write the acceptance tests.
    pub new_tests: Option<Result<FrozenTests, Cause>>,
    pub warnings: Vec<Warning>,
}

impl Findings {
    pub fn evidence<'a>(&'a self, task: &Task, run: &'a AgentRun) -> Evidence<'a> {
        let unexplained = self.proof.as_ref().filter(|proof| proof.reason.is_none());
        Evidence {
            run,
            changes: &self.changes,
            conflicts: &self.conflicts,
            check: self.proof.as_ref().map(Proof::strength),
            unexplained: unexplained.map_or(&[], |proof| &proof.broken),
            is_refactor: task.spec.is_refactor() && self.has_substance,
        }
    }
}

/// `message` is for the commit of what the agent has left.
pub fn gather(
    night: Context,
    task: &mut Task,
    slice: &Slice,
    run: &AgentRun,
    message: &str,
) -> Result<Findings> {
    if slice.agent.is_none() {
        branch::enter(night, task)?.finish_preparing()?;
    }
    let Some(branch) = task.branch().cloned() else { return Ok(Findings::default()) };
    let mut branch = branch::save(night, task, branch, message)?;
    let restored = tests_first::restore_frozen(night, task, &mut branch, slice)?;
    let repo = Git::at(&task.repo);
    let content = prove::Content::of(&repo, &branch)?;
    let of_markers = content.warning();
    let prove::Content { changes, has_substance, conflicts } = content;
    let own_changes =
        slice.from_commit.as_ref().map(|from| changes::between(&repo, from, &branch.head));
    let own_changes = own_changes.transpose()?;
    let unchanged = own_changes.as_ref().is_some_and(Vec::is_empty);

    let claim = match &run.report {
        Some(Report::Done(claim)) => Some(claim),
        _ => None,
    };
    let split = prove::split(task, &branch.base, &branch)?;
    let writes_tests = task.awaits_tests() && slice.agent.is_some();
    let is_checked = |proof: &&Proof| Some(&proof.check) == task.spec.check.as_ref();
    let mut proof = task.current_proof().filter(is_checked).filter(|_| claim.is_none()).cloned();
    let mut new_tests = None;
    let mut denied = None;
    if task.spec.check.is_some()
        && (proof.is_none() || writes_tests)
        && (claim.is_some() || had_its_turn(run) && !changes.is_empty())
        && queue::get(night.db, &task.id)?.status() == Status::Running
    {
        let context = SliceContext::new(night, task, slice.number)?;
        let prover = prove::prover(&context, task, confine::scope(&context, task, &branch.base)?);
        proof = Some(match claim {
            _ if writes_tests => {
                let (proof, tests) = prover.examine_new_tests(&split)?;
                new_tests = Some(tests);
                proof
            }
            Some(claim) => explained(prover.examine(&split, Depth::Whole)?, claim, task, slice),
            None => prover.examine(&split, Depth::Glance)?,
        });
        denied = proof.as_ref().and_then(|proof| confine::denied_to(proof, &prover.scope));
    }

    let own_changes = own_changes.unwrap_or_default();
    let strays = stray_screenshots(task, &branch.base, own_changes, proof.as_ref())?;
    if let Some(from) = slice.from_commit.as_ref().filter(|_| slice.agent.is_some())
        && !strays.is_empty()
    {
        branch::unsave(night, task, branch, from, &strays)?;
        let mut findings = gather(night, task, slice, run, message)?;
        findings.warnings.extend(restored);
        return Ok(findings);
    }

    let mut warnings = prove::warnings(task, &split, proof.as_ref());
    warnings.extend(of_markers);
    let worktree = Worktree::open(&repo, &night.paths.worktree(&task.id));
    let oversized = worktree.as_ref().map(Worktree::oversized);
    warnings.extend(oversized.filter(|paths| !paths.is_empty()).map(Warning::Oversized));
    // One that the check does not leave may be a part of the work.
    let mut pictures = worktree.as_ref().map(Worktree::screenshots).unwrap_or_default();
    let of_the_check = || proof.iter().flat_map(|proof| &proof.screenshots);
    pictures.retain(|path| !is_playwrights(path) && of_the_check().all(|it| it.name != *path));
    warnings.extend((!pictures.is_empty()).then_some(Warning::PicturesLeftOut(pictures)));
    let left_behind =
        worktree.map(|worktree| worktree.left_behind(&branch.head, &branch.base)).transpose()?;
    warnings.extend(left_behind.filter(|paths| !paths.is_empty()).map(Warning::LeftBehind));
    warnings.extend(restored.into_iter().chain(denied));
    if claim.is_some() && changes.is_empty() && !task.spec.is_self_review {
        warnings.push(Warning::EmptyDiff);
    }
    if let Some(from) = slice.default_tip.clone() {
        let to = repo.branch_tip(&branch.default_branch)?.unwrap_or("(deleted)".into());
        if from != to {
            let branch = branch.default_branch.clone();
            warnings.push(Warning::DefaultBranchMoved { branch, from, to });
        }
    }
    Ok(Findings {
        has_substance,
        branch: Some(branch),
        changes,
        unchanged,
        conflicts,
        proof,
        new_tests,
        warnings,
    })
}

/// A Playwright test may save one anywhere, so only its run tells it from a part of the work.
fn stray_screenshots(
    task: &Task,
    base: &str,
    changes: Vec<Change>,
    proof: Option<&Proof>,
) -> Result<Vec<String>> {
    let taken = proof.iter().flat_map(|proof| &proof.screenshots).filter(|it| it.after.is_some());
    let taken = Vec::from_iter(taken.map(|it| it.name.as_str()));
    let added = changes.into_iter().filter(|it| it.action == Action::Added).map(|it| it.path);
    let added = added.filter(|path| !task.progress.screenshots.contains(path)).collect();
    let in_base = |folder: &str| {
        Git::at(&task.repo).list(&["ls-tree", "-z", "--name-only", base, "--", folder])
    };
    screenshots::like(&taken, added, in_base)
}

/// `proof` with the author's reason for the tests that no longer hold. Who has been told of them
/// and says `done` again, or is the person, has only the summary to go by.
fn explained(mut proof: Proof, claim: &Claim, task: &Task, slice: &Slice) -> Proof {
    let was_told = proof.broken.iter().all(|test| task.progress.told_of.contains(test));
    let summary = (was_told || slice.agent.is_none()).then(|| claim.summary.clone());
    proof.reason = claim.reason.clone().or(summary).filter(|_| !proof.broken.is_empty());
    proof
}

fn had_its_turn(run: &AgentRun) -> bool {
    use Ending::{Conflict, Failed, Finished, Hung, OutOfBudget, OutOfTime};
    run.report.is_some()
        || matches!(
            run.ending,
            Finished | Failed(_) | OutOfTime | OutOfBudget | Hung | Conflict { .. }
        )
}
