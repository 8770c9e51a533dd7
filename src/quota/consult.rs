//! Paying for an agent's reading of a folder, and checking the shape of its answer.

use anyhow::Result;
use serde::de::DeserializeOwned;

use super::overrun::Limits;
use super::readings::{self, Source};
use super::{cost, ledger};
use crate::agent::reading::{self, Consultation};
use crate::agent::{Agent, Cost, Ending, Fault, FaultKind, Observed};
use crate::config::Config;
use crate::store::Db;
use crate::system::clock;
use crate::system::job::{self, Beat};
use crate::text::redact::Redactor;
use crate::text::{plain, tr};

const MINUTES: f64 = 20.0;

pub struct Consulted<T> {
    pub ending: Ending,
    /// Redacted. The error says why there is none.
    pub answer: Result<T, String>,
    pub cost: Option<Cost>,
    pub session_id: Option<String>,
}

impl<T> Consulted<T> {
    /// What to settle to. `None` leaves the cap reserved.
    pub fn usd(&self) -> Option<f64> {
        self.cost.map(|cost| cost.usd).or(self.session_id.is_none().then_some(0.0))
    }
}

/// The same under a `purpose` of its own in the ledger.
pub fn for_purpose<T: DeserializeOwned>(
    db: &Db,
    config: &Config,
    purpose: &str,
    agent: &Agent,
    request: &Consultation,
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
    request: &Consultation,
) -> Result<Consulted<T>> {
    let scratch = tempfile::tempdir()?;
    let mut observed = Observed::default();
    let mut command = reading::command(agent, request, scratch.path())?;
    let key_dropped = !agent.withhold_keys(&mut command, config.night.use_api_key).is_empty();
    let limits = Limits {
        config,
        cap_usd: request.budget_usd,
        minutes: MINUTES,
        streams_events: agent.streams_events(),
    };
    let ended = job::supervise(&mut command, agent.stop_signal(), |beat| {
        match beat {
            Beat::Stdout(line) => agent.read(line, &mut observed),
            Beat::Stderr(line) => observed.append_stderr(line),
            Beat::Pulse { running, silent } => {
                agent.catch_up(&mut observed);
                return limits.ending(&observed, running, silent);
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
    let ending = match ended {
        Err(error) => {
            Ending::Fault(Fault::new(FaultKind::Launch, &format!("{}: {error}", agent.program())))
        }
        Ok(ended) => ended
            .cut
            .unwrap_or_else(|| agent.ending(&observed, ended.status))
            .for_the_record(key_dropped, clean),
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
        session_id: observed.session_id,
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
