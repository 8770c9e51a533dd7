//! The `launches` table: what each `start` decided, `--no-plan` included.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::items;
use super::launch::{Decision, Request};
use crate::activity;
use crate::routing::estimate::HISTORY;
use crate::store::projects::{self, ProjectId};
use crate::store::{self, Db, Millis};
use crate::text::redact;

pub fn record(
    db: &Db,
    folder: &Path,
    request: &Request,
    decision: &Decision,
    now: Timestamp,
) -> Result<()> {
    let item = request.item.as_ref();
    let chosen =
        request.difficulty.or(item.and_then(|item| item.difficulty)).map(|level| level.to_string());
    let sql = "INSERT INTO launches (at, project_id, item, text, model, effort, difficulty, \
             no_plan) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
    let id = item.map(|item| &item.id);
    let text = item.map(|item| redact::redact(&item.title));
    db.execute(
        sql,
        params![
            Millis(now),
            projects::register(db, folder)?,
            id,
            text,
            decision.model,
            decision.effort,
            chosen,
            request.no_plan
        ],
    )?;
    Ok(())
}

/// How many launches since `since` skipped the plan.
pub fn without_plan(db: &Db, since: Timestamp) -> Result<u32> {
    Ok(db.query_row(
        "SELECT count(*) FROM launches WHERE no_plan AND at >= ?1",
        [Millis(since)],
        |row| row.get(0),
    )?)
}

/// The items with an estimate that were started in `project` from `since` on and are done, each
/// with the minutes that it took.
pub fn estimates(
    db: &Db,
    project: ProjectId,
    since: Timestamp,
) -> Result<Vec<(items::Known, f64)>> {
    let sql = "SELECT DISTINCT item FROM launches WHERE project_id = ?1 AND at >= ?2 AND item IS \
             NOT NULL";
    let started: Vec<String> = store::rows(db, sql, (project, Millis(since)), |row| row.get(0))?;
    let mut done = items::recently_done(db, HISTORY)?;
    done.retain(|item| item.estimate_minutes.is_some() && started.contains(&item.id));
    done.into_iter()
        .map(|item| activity::minutes_on(db, &item.id).map(|minutes| (item, minutes)))
        .collect()
}
