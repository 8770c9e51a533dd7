//! What came of trying a cell, on any back end.

use jiff::Timestamp;

use crate::agent::{Cost, Ending, FaultKind, Observed};
use crate::exec::Cancelled;
use crate::study::design::arm::Arm;
use crate::study::judge::Outcome;
use crate::study::snapshot::Results;
use crate::system::signals;
use crate::text::tr;

/// Why there is no result. None of these is the agent's doing, so none is a score.
#[derive(Clone, Debug, PartialEq)]
pub enum CellError {
    Fault(FaultScope, String),
    /// Until the reset, if that is known. True for paid overage.
    Limit(Option<Timestamp>, bool),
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

impl CellError {
    pub fn of(reach: FaultScope, error: &anyhow::Error) -> Self {
        if error.is::<Cancelled>() || signals::stop_requested() {
            Self::Interrupted
        } else {
            Self::Fault(reach, format!("{error:#}"))
        }
    }
}

/// The agent's part of an outcome, if its work may be graded. `was_short` says that it had less than
/// a cell's usual cap.
pub fn of_agent(
    arm: &Arm,
    ending: &Ending,
    observed: &Observed,
    cost: Option<Cost>,
    was_short: bool,
) -> Result<Outcome, CellError> {
    let cut = match ending {
        Ending::Finished => None,
        Ending::OutOfTime => Some(Shortfall::OutOfTime),
        Ending::OutOfBudget if !was_short => Some(Shortfall::OutOfBudget),
        Ending::OutOfBudget | Ending::Reserve => return Err(CellError::Budget),
        Ending::Interrupted | Ending::Conflict { .. } => return Err(CellError::Interrupted),
        Ending::UsageLimit { resets_at } => return Err(CellError::Limit(*resets_at, false)),
        Ending::Overage { resets_at } => return Err(CellError::Limit(*resets_at, true)),
        Ending::Hung => {
            return Err(CellError::Fault(
                FaultScope::Cell,
                tr!("the agent went silent", "エージェントが応答しなくなりました"),
            ));
        }
        Ending::Failed(cause) => {
            return Err(CellError::Fault(
                FaultScope::Cell,
                tr!("the agent failed: {cause}", "エージェントが異常終了しました: {cause}"),
            ));
        }
        Ending::WrongMode { got } => {
            let cause = tr!(
                "the agent started in the permission mode {got}; choose another model or \
                 night.permission_mode",
                "エージェントが権限モード {got} で起動しました。モデルか night.permission_mode \
                 を変更してください"
            );
            return Err(CellError::Fault(FaultScope::Arm, cause));
        }
        Ending::Fault(fault) if fault.kind == FaultKind::Model => {
            return Err(CellError::Fault(
                FaultScope::Arm,
                tr!("the model is not available: {}", "そのモデルは使えません: {}", fault.detail),
            ));
        }
        Ending::Fault(fault) if fault.kind == FaultKind::PromptBlocked => {
            return Err(CellError::Fault(FaultScope::Cell, fault.to_string()));
        }
        Ending::Fault(fault) => return Err(CellError::Fault(FaultScope::Agent, fault.to_string())),
    };
    let conduct = &observed.conduct;
    Ok(Outcome {
        cost,
        tokens: conduct.tokens.or(observed.tokens),
        model_calls: (!conduct.responses.is_empty()).then_some(conduct.responses.len() as u32),
        model: conduct.model.clone(),
        used_skill: (!arm.skills.is_empty()).then(|| {
            !arm.invocation(false).is_empty()
                || arm.skills.iter().any(|skill| skill.is_among(&conduct.skills_used))
        }),
        failure: cut.map(|cut| cut.to_string()),
        ..Outcome::default()
    })
}

/// A fault, if the agent has listed its skills and one of the arm's is not among them.
pub fn unloaded_skill(arm: &Arm, observed: &Observed) -> Option<CellError> {
    let listed = observed.conduct.skills.as_ref()?;
    let missing = arm.skills.iter().find(|skill| !skill.is_among(listed))?;
    Some(CellError::Fault(
        FaultScope::Arm,
        tr!("the skill {} did not load", "スキル {} が読み込まれませんでした", missing.name),
    ))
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
        _ => Shortfall::F2pFailed,
    });
    let is_solved = results.value(crate::study::snapshot::Metric::Binary) == Some(1.0);
    let failure = outcome.failure.clone().or(Some(shortfall.to_string())).filter(|_| !is_solved);
    Outcome { results, build_failed, failure, ..outcome }
}
