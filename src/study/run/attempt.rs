//! What came of trying a cell, on any back end.

use serde::{Deserialize, Serialize};

use crate::agent::{Cost, Ending, FaultKind, Observed};
use crate::exec::Cancelled;
use crate::study::design::arm::Arm;
use crate::study::design::skill::Skill;
use crate::study::fault::CellFault;
use crate::study::judge::Outcome;
use crate::study::results::cells::{self, Label};
use crate::study::snapshot::{Metric, Results};
use crate::system::signals;

/// A cell that is about to run, with its cap.
#[derive(Clone, Serialize, Deserialize)]
pub struct CappedCell {
    pub id: cells::Id,
    pub label: Label,
    pub cap_usd: f64,
    /// Its number in the ledger, where a container runs the agent and we settle afterwards.
    pub entry: Option<u32>,
}

/// Why there is no result.
pub enum CellError {
    Fault(FaultScope, CellFault),
    /// With the agent, and the one model that it is about.
    Limit(Ending, String, Option<String>),
    /// The rest of the budget was less than the cell's cap, and ran out.
    Budget,
    Interrupted,
}

/// Which other cells a fault would hit too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FaultScope {
    Cell,
    Task,
    Arm,
    Agent,
}

pub struct Attempt {
    /// `None` if it is unknown, and the whole cap then counts as spent.
    pub cost_usd: Option<f64>,
    pub result: Result<Outcome, CellError>,
}

/// How a run fell short, for counting.
#[derive(Clone, Copy, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Shortfall {
    OutOfTime,
    OutOfBudget,
    NoChange,
    BuildFailed,
    TestsTimedOut,
    F2pFailed,
    P2pBroken,
}

impl Attempt {
    /// One that failed before an agent had started.
    pub fn unstarted(scope: FaultScope, error: &anyhow::Error) -> Self {
        Self { cost_usd: Some(0.0), result: Err(CellError::of(scope, error)) }
    }
}

impl CellError {
    pub fn of(scope: FaultScope, error: &anyhow::Error) -> Self {
        if error.is::<Cancelled>() || signals::stop_requested() {
            Self::Interrupted
        } else {
            Self::Fault(scope, error.into())
        }
    }
}

/// The agent's part of an outcome, if its work may be graded. `was_short` says that it had less
/// than a cell's usual cap.
pub fn of_agent(
    arm: &Arm,
    ending: &Ending,
    observed: &Observed,
    cost: Option<Cost>,
    was_short: bool,
) -> Result<Outcome, CellError> {
    let fault = |scope, fault| Err(CellError::Fault(scope, fault));
    let cut = match ending.clone() {
        Ending::Finished => Ok(None),
        Ending::OutOfTime => Ok(Some(Shortfall::OutOfTime)),
        Ending::OutOfBudget if !was_short => Ok(Some(Shortfall::OutOfBudget)),
        Ending::OutOfBudget | Ending::Reserve => Err(CellError::Budget),
        Ending::Interrupted | Ending::Conflict { .. } => Err(CellError::Interrupted),
        limit @ (Ending::UsageLimit { .. } | Ending::Overage { .. }) => {
            Err(CellError::Limit(limit, arm.agent.name.clone(), observed.limited_model.clone()))
        }
        Ending::Hung => fault(FaultScope::Cell, CellFault::AgentSilent),
        Ending::Failed(detail) => fault(FaultScope::Cell, CellFault::AgentFailed(detail)),
        Ending::WrongMode { got } => fault(FaultScope::Arm, CellFault::WrongMode { got }),
        Ending::Fault(cause) => match cause.kind {
            FaultKind::Model => fault(FaultScope::Arm, CellFault::NoModel(cause.detail)),
            FaultKind::PromptBlocked => fault(FaultScope::Cell, CellFault::Environment(cause)),
            _ => fault(FaultScope::Agent, CellFault::Environment(cause)),
        },
    }?;
    let conduct = &observed.conduct;
    let shows_skills = arm.agent.capabilities().streams_events && !arm.skills.is_empty();
    Ok(Outcome {
        cost,
        tokens: conduct.tokens.or(observed.tokens),
        model_calls: (!conduct.responses.is_empty()).then_some(conduct.responses.len() as u32),
        model: conduct.model.clone(),
        used_skill: shows_skills.then(|| {
            !arm.invocation(false).is_empty()
                || arm.skills.iter().any(|skill| skill.is_among(&conduct.skills_used))
        }),
        failure: cut.map(|cut| cut.to_string()),
        ..Outcome::default()
    })
}

/// A fault, if one of the arm's skills is not among those that the agent has listed, or has failed.
pub fn unloaded_skill(arm: &Arm, observed: &Observed) -> Option<CellError> {
    let conduct = &observed.conduct;
    // One that only the model may invoke is loaded without being listed.
    let is_listable =
        |skill: &&Skill| skill.front_matter("user-invocable").is_none_or(|it| it != "false");
    let unlisted = |listed| arm.skills.iter().filter(is_listable).find(|it| !it.is_among(listed));
    let has_failed =
        |it: &&Skill| it.is_among(&conduct.skills_failed) && !it.is_among(&conduct.skills_used);
    let missing =
        conduct.skills.as_ref().and_then(unlisted).or(arm.skills.iter().find(has_failed))?;
    let fault = CellFault::SkillNotLoaded { skill: missing.name.clone() };
    Some(CellError::Fault(FaultScope::Arm, fault))
}

/// Adds the verifier's part. `earlier` is a shortfall that explains the others.
pub fn graded(
    outcome: Outcome,
    results: Results,
    build_failed: Option<bool>,
    earlier: Option<Shortfall>,
) -> Outcome {
    let shortfall = earlier.or((build_failed == Some(true)).then_some(Shortfall::BuildFailed));
    let shortfall = shortfall.unwrap_or(match results.f2p {
        Some(tests) if tests.passed == tests.total => Shortfall::P2pBroken,
        None if results.reward.is_none() => Shortfall::P2pBroken,
        _ => Shortfall::F2pFailed,
    });
    let is_solved = results.value(Metric::Binary).or(results.value(Metric::P2p)) == Some(1.0);
    let failure = outcome.failure.clone().or(Some(shortfall.to_string())).filter(|_| !is_solved);
    Outcome { results, build_failed, failure, ..outcome }
}
