//! The `slices` table: one record for each stretch of work on a task.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::review::Review;
use super::{Claim, Deferral, Outcome};
use crate::agent::{Cost, CostBasis, Effort, Ending, Tokens};
use crate::run::Finished;
use crate::store::{self, Db, Json, Millis};
use crate::text::{plain, tr, trn};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Slice {
    pub number: u32,
    pub started_at: Timestamp,
    pub ended_at: Option<Timestamp>,
    /// `None` for a person's `done`.
    pub agent: Option<String>,
    /// From 1, if there were several.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<u32>,
    pub model: Option<String>,
    pub effort: Option<Effort>,
    /// The local default branch when the agent started. `None` if it never did.
    pub default_tip: Option<String>,
    /// The task's head when the agent started.
    pub from_commit: Option<String>,
    /// Stored before the work is checked, so that a crash there does not pay for the agent again.
    pub run: Option<AgentRun>,
    /// Stored before the outcome, for the same reason.
    #[serde(rename = "audit")]
    pub review: Option<Review>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct AgentRun {
    pub ending: Ending,
    pub report: Option<Report>,
    pub last_message: String,
    pub denied: Vec<String>,
    pub session_id: Option<String>,
    pub cost: Option<Cost>,
    pub tokens: Option<Tokens>,
    /// How many points of the weekly quota went by while it ran.
    pub weekly_percent: Option<f64>,
    /// What a study of its work cost. That has its own entries in the ledger.
    #[serde(default)]
    pub study_usd: f64,
    /// The one model that its usage limit is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limited_model: Option<String>,
}

impl AgentRun {
    /// A run of which nothing is known but how it ended.
    pub fn bare(ending: Ending) -> Self {
        Self {
            ending,
            report: None,
            last_message: String::new(),
            denied: vec![],
            session_id: None,
            cost: None,
            tokens: None,
            weekly_percent: None,
            study_usd: 0.0,
            limited_model: None,
        }
    }
}

impl From<Finished> for AgentRun {
    /// Without its last message, which is not redacted.
    fn from(run: Finished) -> Self {
        Self {
            denied: run.observed.denied,
            session_id: run.observed.session_id,
            limited_model: run.observed.limited_model,
            cost: run.cost,
            tokens: run.observed.tokens,
            weekly_percent: run.weekly_percent,
            ..Self::bare(run.ending)
        }
    }
}

/// What `done` or `defer` said.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Report {
    Done(Claim),
    Defer(Deferral),
}

impl Slice {
    /// With that of its review or its study.
    pub fn cost(&self) -> Option<Cost> {
        let run = self.run.as_ref()?;
        let own = run.cost.map(|cost| Cost { usd: cost.usd + run.study_usd, ..cost })?;
        Some(self.review.as_ref().and_then(|review| review.cost).map_or(own, |review| own + review))
    }
}

pub fn save(db: &Db, task: &str, slice: &Slice) -> Result<()> {
    let sql = "INSERT INTO slices (task_id, number, started_at, open, record)
        VALUES (?1, ?2, ?3, ?4, ?5)
        ON CONFLICT DO UPDATE SET open = excluded.open, record = excluded.record";
    db.prepare_cached(sql)?.execute(params![
        task,
        slice.number,
        Millis(slice.started_at),
        slice.outcome.is_none(),
        Json(slice)
    ])?;
    Ok(())
}

/// A task's slices, oldest first.
pub fn of(db: &Db, task: &str) -> Result<Vec<Slice>> {
    let sql = "SELECT record FROM slices WHERE task_id = ?1 ORDER BY number";
    store::rows(db, sql, [task], |row| Ok(row.get::<_, Json<_>>(0)?.0))
}

/// Its last slice, if that has no outcome yet.
pub fn open_of(db: &Db, task: &str) -> Result<Option<Slice>> {
    Ok(of(db, task)?.pop().filter(|slice| slice.outcome.is_none()))
}

/// What some slices cost together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spend {
    /// The sum of the known costs, if any is known.
    pub known: Option<Cost>,
    /// Slices whose agent ran and reported no cost.
    pub unknown_slices: usize,
}

impl Spend {
    pub fn of<'a>(slices: impl IntoIterator<Item = &'a Slice> + Clone) -> Self {
        let known =
            slices.clone().into_iter().filter_map(Slice::cost).reduce(|sum, cost| sum + cost);
        let unknown = |slice: &&Slice| {
            slice.agent.is_some() && slice.from_commit.is_some() && slice.cost().is_none()
        };
        Self { known, unknown_slices: slices.into_iter().filter(unknown).count() }
    }

    /// The sum with all that qualifies it.
    pub fn describe(&self) -> String {
        let Some(cost) = self.known else { return tr!("unknown", "不明") };
        let mut labels = vec![match cost.basis {
            CostBasis::Reported => tr!("reported", "報告値"),
            CostBasis::Estimated => tr!("estimated from tokens", "トークン数からの推定"),
        }];
        labels.push(match cost.billed {
            Some(true) => tr!("billed", "請求あり"),
            Some(false) if self.unknown_slices == 0 => {
                tr!("API-equivalent, not billed", "API 換算で請求はありません")
            }
            _ => tr!("API-equivalent, may be billed", "API 換算で請求の有無は不明"),
        });
        if self.unknown_slices > 0 {
            labels.push(trn!(
                self.unknown_slices,
                "plus {} slice of unknown cost",
                "plus {} slices of unknown cost",
                "ほかに費用不明のスライスが {} 件",
                self.unknown_slices
            ));
        }
        format!("{} ({})", plain::dollars(cost.usd), labels.join("; "))
    }
}

/// The slices that began at `since` or later, with their tasks' ids, oldest first.
pub fn since(db: &Db, since: Timestamp) -> Result<Vec<(String, Slice)>> {
    let sql = "SELECT task_id, record FROM slices WHERE started_at >= ?1 ORDER BY started_at";
    store::rows(db, sql, [Millis(since)], |row| Ok((row.get(0)?, row.get::<_, Json<_>>(1)?.0)))
}
