//! Paying for an agent's reading of a folder, and checking the shape of its answer.

use std::time::Duration;

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::readings::{self, Source};
use super::{cost, ledger};
use crate::agent::reading::{self, Reading};
use crate::agent::{Agent, Cost, CostBasis, Ending, Fault, FaultKind, Observed};
use crate::config::Config;
use crate::store::Db;
use crate::system::job::{self, Beat};
use crate::system::{clock, signals};
use crate::text::redact::Redactor;
use crate::text::{plain, tr};

const LIMIT: Duration = Duration::from_secs(20 * 60);
/// How long an agent may stay after giving its result.
const LINGER: Duration = Duration::from_secs(10);

pub struct Consulted<T> {
    pub ending: Ending,
    /// Redacted. The error says why there is none.
    pub answer: Result<T, String>,
    pub cost: Option<Cost>,
    /// With no cost, whether one is to be expected.
    pub has_begun: bool,
}

impl<T> Consulted<T> {
    /// What to settle to. `None` leaves the cap reserved.
    pub fn usd(&self) -> Option<f64> {
        self.cost.map(|cost| cost.usd).or((!self.has_begun).then_some(0.0))
    }
}

/// The same under a `purpose` of its own in the ledger.
pub fn for_purpose<T: DeserializeOwned>(
    db: &Db,
    config: &Config,
    purpose: &str,
    agent: &Agent,
    request: &Reading,
) -> Result<Consulted<T>> {
    let entry = ledger::reserve_next(db, purpose, request.budget_usd, clock::now())?;
    let consulted = run(db, config, agent, request)?;
    consulted.usd().map(|usd| ledger::settle(db, purpose, entry, usd)).transpose()?;
    Ok(consulted)
}

/// The caller has reserved its budget.
pub fn run<T: DeserializeOwned>(
    db: &Db,
    config: &Config,
    agent: &Agent,
    request: &Reading,
) -> Result<Consulted<T>> {
    let (scratch, mut observed) = (tempfile::tempdir()?, Observed::default());
    let mut command = reading::command(agent, request, scratch.path())?;
    let withheld = agent
        .api_key_variables()
        .iter()
        .filter(|name| !config.night.use_api_key && std::env::var_os(name).is_some());
    let key_dropped = withheld.clone().next().is_some();
    for name in withheld {
        command.env_remove(name);
    }
    let ended = job::supervise(&mut command, agent.stop_signal(), |beat| {
        match beat {
            Beat::Stdout(line) => agent.read(line, &mut observed),
            Beat::Stderr(line) => observed.append_stderr(line),
            Beat::Pulse { running, silent } => {
                agent.catch_up(&mut observed);
                let estimate =
                    cost::of(&observed, config).filter(|cost| cost.basis == CostBasis::Estimated);
                return match &observed.ending {
                    Some(ending) => (silent > LINGER).then(|| ending.clone()),
                    None if signals::stop_requested() => Some(Ending::Interrupted),
                    None if estimate.is_some_and(|cost| cost.usd > request.budget_usd) => {
                        Some(Ending::OutOfBudget)
                    }
                    None => (running > LIMIT).then_some(Ending::OutOfTime),
                };
            }
        }
        observed.overage.map(|resets_at| Ending::Overage { resets_at })
    });
    agent.catch_up(&mut observed);
    let session = observed.session_id.as_deref().unwrap_or_default();
    let source =
        Source { agent: agent.program(), session, response: clock::now().as_millisecond() };
    readings::record(db, &source, &observed.quota, clock::now())?;
    let redactor = Redactor::of_environment();
    let clean = |text: &str| plain::head(&redactor.redact(&plain::inert(text)), 500).into_owned();
    let ending = match ended
        .map(|ended| ended.cut.unwrap_or_else(|| agent.ending(&observed, ended.status)))
    {
        Err(error) => {
            Ending::Fault(Fault::new(FaultKind::Launch, &format!("{}: {error}", agent.program())))
        }
        Ok(Ending::Fault(Fault { kind: FaultKind::Login, detail })) if key_dropped => {
            Ending::Fault(Fault::new(FaultKind::ApiKeyDropped, &clean(&detail)))
        }
        Ok(Ending::Fault(fault)) => Ending::Fault(Fault::new(fault.kind, &clean(&fault.detail))),
        Ok(Ending::Failed(cause)) => Ending::Failed(clean(&cause)),
        Ok(ending) => ending,
    };
    let answer = match reading::answer(&observed).filter(|_| ending == Ending::Finished) {
        Some(mut answer) => {
            redactor.redact_json(&mut answer);
            serde_path_to_error::deserialize(answer).map_err(|error| {
                tr!(
                    "its answer has the wrong shape: {}",
                    "回答の形式が正しくありません: {}",
                    clean(&error.to_string())
                )
            })
        }
        None => Err(why_none(&ending)),
    };
    Ok(Consulted {
        ending,
        answer,
        cost: cost::of(&observed, config),
        has_begun: observed.session_id.is_some(),
    })
}

fn why_none(ending: &Ending) -> String {
    match ending {
        Ending::Fault(fault) => fault.to_string(),
        Ending::Failed(cause) => {
            tr!("the agent failed: {cause}", "エージェントが失敗しました: {cause}")
        }
        Ending::UsageLimit { .. } | Ending::Overage { .. } => {
            tr!("the usage limit was reached", "利用上限に達しました")
        }
        Ending::OutOfBudget => tr!(
            "it reached its cap (night.max_reading_usd)",
            "上限（night.max_reading_usd）に達しました"
        ),
        Ending::Finished => tr!(
            "the agent gave no structured answer",
            "エージェントが構造化された回答を返しませんでした"
        ),
        _ => tr!("the agent was cut off", "エージェントが打ち切られました"),
    }
}
