//! Whether a task's setup and check run in the sandbox. That is decided once, on a commit of the
//! person's own, and nothing on the task's branch can change it.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::context::SliceContext;
use super::prove;
use crate::agent::{Detail, Fault, FaultKind};
use crate::check::CheckResult;
use crate::config::Sandbox;
use crate::exec::{Policy, Scope};
use crate::proof::Unrunnable;
use crate::system::git::Git;
use crate::system::sandbox::{self, Denial, Obstacle};
use crate::system::{digest, files};
use crate::task::{Proof, Strength, Task, Warning, own_commit, queue};
use crate::text::tr;

pub struct Rehearsed<'a> {
    pub scope: Scope<'a>,
    /// Why that scope is not confined, though it was to be.
    pub obstacle: Option<Obstacle>,
    /// The check on the base, if deciding has run that.
    pub on_base: Option<CheckResult>,
}

/// Kept from slice to slice.
#[derive(Serialize, Deserialize)]
struct Decided {
    /// A digest of the commit, the commands and the settings.
    terms: String,
    /// What was denied, if they did worse in the sandbox.
    denials: Option<Vec<Denial>>,
}

/// A new scope for the task's setup, agent and check. Like a check on the base, it fails with
/// [`Unrunnable`] or [`crate::check::SetupFailed`].
pub fn scope<'a>(context: &SliceContext<'a>, task: &Task, base: &str) -> Result<Scope<'a>> {
    let Rehearsed { scope, obstacle, .. } = decide(context, task, base, true)?;
    if let Some(warning) = obstacle.map(Warning::CheckUnconfined)
        && !task.progress.warnings.contains(&warning)
    {
        queue::update(context.night.db, &task.id, |task| {
            task.progress.warnings.retain(|old| !matches!(old, Warning::CheckUnconfined(_)));
            task.progress.warn(warning);
        })?;
    }
    Ok(scope)
}

/// The same, without waiting for a check where there is no setup to run.
pub fn scope_for_setup<'a>(
    context: &SliceContext<'a>,
    task: &Task,
    base: &str,
) -> Result<Scope<'a>> {
    if task.spec.setup.is_some() { scope(context, task, base) } else { Ok(context.scope.sibling()) }
}

/// The same for a command besides the task's own, even if it has none.
pub fn scope_for_a_hook<'a>(
    context: &SliceContext<'a>,
    task: &Task,
    base: &str,
) -> Result<Scope<'a>> {
    let mut task = task.clone();
    task.spec.check.get_or_insert(":".into());
    scope(context, &task, base)
}

/// Decides anew, and leaves the task as it is.
pub fn rehearse<'a>(context: &SliceContext<'a>, task: &Task, base: &str) -> Result<Rehearsed<'a>> {
    decide(context, task, base, false)
}

/// What the failing check of `proof` says was kept from it.
pub fn denied_to(proof: &Proof, scope: &Scope) -> Option<Warning> {
    let policy = scope.check_policy.as_ref().filter(|_| proof.strength() == Strength::Fails)?;
    let denials = policy.denials(proof.on_commit.output.lines().map(Into::into));
    (!denials.is_empty()).then(|| Warning::SandboxDenied(denials.into_iter().take(8).collect()))
}

fn decide<'a>(
    context: &SliceContext<'a>,
    task: &Task,
    base: &str,
    keeps: bool,
) -> Result<Rehearsed<'a>> {
    let night = context.night;
    let spec = &task.spec;
    let setting = night.config.check_sandbox(Some(&task.repo));
    let policy = Policy::new(night.config, night.paths, Some(&task.repo), context.dir.path());
    let under = |obstacle: Option<Obstacle>, on_base| {
        if let Some(obstacle) = obstacle.clone().filter(|_| setting == Sandbox::Required) {
            return Err(Unrunnable(Fault::new(
                FaultKind::CheckSandbox,
                Detail::Unconfined(obstacle),
            )));
        }
        let mut scope = context.scope.sibling();
        context.dir.announce(&task.id, &mut scope);
        scope.agent_policy = Some(policy.clone());
        scope.check_policy =
            (setting != Sandbox::Off && obstacle.is_none()).then(|| policy.clone());
        Ok(Rehearsed { scope, obstacle, on_base })
    };
    if setting == Sandbox::Off || spec.check.is_none() && spec.setup.is_none() {
        return Ok(under(None, None)?);
    }
    if let Some(shortfall) = sandbox::shortfall() {
        return Ok(under(Some(Obstacle::Machine(shortfall)), None)?);
    }
    let terms = digest::of(&(base, &spec.check, &spec.setup, policy.terms()));
    let file = night.paths.task_logs(&task.id).join("sandbox.json");
    let kept = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok());
    // A parked task is to notice that the person has mended the machine.
    let holds = |kept: &Decided| {
        kept.terms == terms && (kept.denials.is_none() || setting != Sandbox::Required)
    };
    if let Some(Decided { denials, .. }) = kept.filter(holds).filter(|_| keeps) {
        return Ok(under(denials.map(Obstacle::Worse), None)?);
    }

    let own = own_commit::at_or_below(night.db, &Git::at(&task.repo), base)?;
    night.say(task, &tr!("checking the base", "ベースをチェックします"));
    let decision =
        prove::prover(context, task, under(None, None)?.scope).try_confining(&policy, &own)?;
    let on_base = decision.result.filter(|_| own == base).transpose();
    let decided = under(decision.obstacle, None)?;
    let decided = Rehearsed { on_base: on_base?, ..decided };
    if keeps {
        if let Some(result) = decided.on_base.as_ref().filter(|_| spec.check.is_some()) {
            prove::prover(context, task, decided.scope.sibling()).accept_as_base(base, result)?;
        }
        let denials = match &decided.obstacle {
            Some(Obstacle::Worse(denials)) => Some(denials.clone()),
            _ => None,
        };
        files::write_atomically(&file, serde_json::to_vec(&Decided { terms, denials })?)?;
    }
    Ok(decided)
}
