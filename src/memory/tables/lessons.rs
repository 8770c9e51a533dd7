//! The `lessons` and `lesson_statuses` tables: the person's notes and rules, and the proposals that
//! wait for them.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::scopes::Scope;
use crate::memory::Memory;
use crate::store::{self, Db, Json, Millis};
use crate::system::clock;

pub type LessonId = i64;

#[derive(Clone, Debug, Default)]
pub struct Lesson {
    /// 0 until it is saved.
    pub id: LessonId,
    /// `None` for every project.
    pub scope: Option<Scope>,
    pub is_note: bool,
    pub text: String,
    /// Of what it was drawn from: one for each time that it was said.
    pub origins: Vec<i64>,
    pub said_at: Timestamp,
    pub ruling: Ruling,
}

/// Where a lesson came from, and what the person has made of it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ruling {
    pub status: Status,
    pub source: Source,
    pub promoted_to: Option<String>,
    /// Those that a model has found it to contradict.
    pub contradicts: Vec<LessonId>,
    /// The conversation in which it was accepted, until the person has been shown that.
    pub to_show_in: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    #[default]
    Waiting,
    Standing,
    /// It is in the project's instructions, and no longer injected.
    Promoted,
    /// It is kept for a while, so that it is not proposed again.
    Dropped,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    /// Version 0.1.0 took it for a correction by its wording.
    #[default]
    Guess,
    Person,
    Agent,
    Slice,
    WeeklyJob,
}

impl Lesson {
    pub fn stands(&self) -> bool {
        self.ruling.status == Status::Standing
    }

    pub fn waits(&self) -> bool {
        self.ruling.status == Status::Waiting
    }
}

/// A project's lessons and the global ones.
pub fn of(db: &Db, scope: Scope) -> Result<Vec<Lesson>> {
    select(db, "WHERE coalesce(scope, ?1) = ?1", [scope])
}

pub fn all(db: &Db) -> Result<Vec<Lesson>> {
    select(db, "", [])
}

pub fn save(db: &Db, lesson: Lesson) -> Result<Lesson> {
    let Lesson { id, scope, is_note, text, origins, said_at, ruling } = &lesson;
    let sql = "INSERT OR REPLACE INTO lessons
               (id, scope, is_note, text, origins, said_at, kept_at, retired)
               VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
    let [said_at, now] = [*said_at, clock::now()].map(Millis);
    let is_dropped = ruling.status == Status::Dropped;
    store::atomically(db, || {
        let row = params![id, scope, is_note, text, Json(origins), said_at, now, is_dropped];
        store::change(db, sql, row)?;
        let id = db.last_insert_rowid();
        let sql = "INSERT OR REPLACE INTO lesson_statuses (lesson, record) VALUES (?1, ?2)";
        store::change(db, sql, (id, Json(ruling)))?;
        Ok(Lesson { id, ..lesson.clone() })
    })
}

pub fn remove(db: &Db, id: LessonId) -> Result<()> {
    store::change(db, "DELETE FROM lessons WHERE id = ?1", [id])?;
    store::change(db, "DELETE FROM lesson_statuses WHERE lesson = ?1", [id]).map(drop)
}

/// Only what was dropped expires.
pub fn remove_expired(memory: &Memory) -> Result<()> {
    let clause = "WHERE retired AND kept_at < ?1";
    let expired = select(&memory.db, clause, [Millis(memory.horizon())])?;
    expired.iter().try_for_each(|lesson| remove(&memory.db, lesson.id))
}

fn select(db: &Db, clause: &str, parameters: impl rusqlite::Params) -> Result<Vec<Lesson>> {
    let sql = format!(
        "SELECT id, scope, is_note, text, origins, said_at, retired, record
         FROM lessons LEFT JOIN lesson_statuses ON lesson = id {clause} ORDER BY id"
    );
    store::rows(db, &sql, parameters, |row| {
        let is_note = row.get(2)?;
        let (status, source) = match (is_note, row.get(6)?) {
            (true, _) => (Status::Standing, Source::Person),
            (false, true) => (Status::Dropped, Source::Guess),
            (false, false) => (Status::Waiting, Source::Guess),
        };
        let ruling = row.get::<_, Option<Json<_>>>(7)?;
        Ok(Lesson {
            id: row.get(0)?,
            scope: row.get(1)?,
            is_note,
            text: row.get(3)?,
            origins: row.get::<_, Json<_>>(4)?.0,
            said_at: row.get::<_, Millis>(5)?.0,
            ruling: ruling.map_or(Ruling { status, source, ..Ruling::default() }, |json| json.0),
        })
    })
}
