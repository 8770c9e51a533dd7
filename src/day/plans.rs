//! The `plans` table: what the person has approved, for which work in which project.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, params};

use super::items;
use crate::store::{Db, Millis, projects};
use crate::text::redact;

/// What an approval belongs to.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Item(String),
    Conversation(String),
}

#[derive(Default)]
pub struct Plan {
    pub approved_at: Option<Timestamp>,
    /// The approved text. It is empty if the person approved without one.
    pub approved: Option<String>,
    /// The agent's last proposal, if that is not the approved text.
    pub proposed: Option<String>,
}

impl Subject {
    fn key(&self) -> String {
        match self {
            Self::Item(id) => format!("item:{id}"),
            Self::Conversation(session) => format!("session:{session}"),
        }
    }
}

/// The plan in force. That of an item ends when the item is ticked.
pub fn get(db: &Db, folder: &Path, subject: &Subject) -> Result<Plan> {
    if let Subject::Item(id) = subject
        && items::find_open(db, id)?.is_none()
    {
        return Ok(Plan::default());
    }
    let mut query = db.prepare_cached(
        "SELECT approved_at, approved, proposed FROM plans WHERE subject = ?1 AND project_id = ?2",
    )?;
    let plan = query.query_row(params![subject.key(), projects::find(db, folder)?], |row| {
        Ok(Plan {
            approved_at: row.get::<_, Option<Millis>>(0)?.map(|at| at.0),
            approved: row.get(1)?,
            proposed: row.get(2)?,
        })
    });
    Ok(plan.optional()?.unwrap_or_default())
}

pub fn propose(db: &Db, folder: &Path, subject: &Subject, text: &str) -> Result<()> {
    let sql = "INSERT INTO plans (subject, project_id, proposed) VALUES (?1, ?2, ?3)
               ON CONFLICT DO UPDATE SET proposed = excluded.proposed";
    db.execute(sql, params![subject.key(), projects::register(db, folder)?, redact::typed(text)])?;
    Ok(())
}

pub fn approve(
    db: &Db,
    folder: &Path,
    subject: &Subject,
    text: &str,
    now: Timestamp,
) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO plans (subject, project_id, approved_at, approved) VALUES \
             (?1, ?2, ?3, ?4)";
    db.execute(
        sql,
        params![subject.key(), projects::register(db, folder)?, Millis(now), redact::typed(text)],
    )?;
    Ok(())
}

/// Ends the approvals of `subject` in every project. Their texts stay, as proposals.
pub fn revoke(db: &Db, subject: &Subject) -> Result<()> {
    let sql = "UPDATE plans SET proposed = coalesce(proposed, nullif(approved, '')),
               approved = NULL, approved_at = NULL
               WHERE subject = ?1";
    db.execute(sql, [subject.key()])?;
    Ok(())
}
