//! The `lessons` table: the person's corrections and notes, which need no similarity to be
//! recalled.

use std::cmp::Reverse;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::forgotten;
use super::scopes::Scope;
use crate::agent;
use crate::memory::Memory;
use crate::memory::heuristics::correction::Correction;
use crate::memory::heuristics::risk;
use crate::memory::learn::episode::Said;
use crate::store::{self, Db, Json, Millis};
use crate::system::clock;
use crate::text::{ProblemKind, tr};

pub type LessonId = i64;

const MAX_NOTE_CHARS: usize = 700;
const TIMES_TO_STAND: usize = 2;

#[derive(Clone, Debug)]
pub struct Lesson {
    pub id: LessonId,
    /// `None` for every project.
    pub scope: Option<Scope>,
    pub is_note: bool,
    pub text: String,
    /// One for each time that it was said.
    pub origins: Vec<i64>,
    pub said_at: Timestamp,
    /// The person has since said the opposite.
    pub retired: bool,
}

impl Lesson {
    pub fn stands(&self) -> bool {
        self.is_note || !self.retired && self.origins.len() >= TIMES_TO_STAND
    }
}

/// A project's lessons and the global ones, without corrections that have expired.
pub fn of(memory: &Memory, scope: Scope) -> Result<Vec<Lesson>> {
    let clause = "WHERE coalesce(scope, ?1) = ?1 AND (is_note OR kept_at >= ?2)";
    select(&memory.db, clause, (scope, Millis(memory.horizon())))
}

pub fn all(db: &Db) -> Result<Vec<Lesson>> {
    select(db, "", [])
}

/// Those to inject, in the order in which they get their room: notes, then the most repeated.
pub fn standing(lessons: &[Lesson]) -> Vec<&Lesson> {
    let mut standing: Vec<&Lesson> = lessons.iter().filter(|lesson| lesson.stands()).collect();
    standing.sort_by_key(|lesson| {
        Reverse((lesson.is_note, lesson.origins.len(), lesson.said_at, lesson.id))
    });
    standing
}

pub fn add_note(db: &Db, scope: Option<Scope>, text: &str) -> Result<Lesson> {
    let text =
        crate::memory::describer().whole(text).split_whitespace().collect::<Vec<_>>().join(" ");
    let length = text.chars().count();
    if !(1..=MAX_NOTE_CHARS).contains(&length) {
        return Err(ProblemKind::Input.error(
            tr!(
                "a note has 1 to {MAX_NOTE_CHARS} characters, and this has {length}",
                "メモは 1〜{MAX_NOTE_CHARS} 文字です（{length} 文字あります）"
            ),
            tr!(
                "say it in a sentence or two; longer guidance belongs in {}",
                "1〜2 文にまとめてください。長い説明は {} に書いてください",
                agent::instructions_files().join(&tr!(" or ", " か "))
            ),
        ));
    }
    store::atomically(db, || {
        let known =
            select(db, "WHERE is_note AND scope IS ?1 AND text = ?2", (scope, &text))?.pop();
        let new = Lesson {
            id: 0,
            scope,
            is_note: true,
            text,
            origins: vec![],
            said_at: clock::now(),
            retired: false,
        };
        known.map_or_else(|| save(db, new), Ok)
    })
}

/// Counts each correction with those that it repeats. Returns how many were new sayings.
pub fn hear(memory: &Memory, scope: Scope, corrections: &[Said]) -> Result<usize> {
    if corrections.is_empty() {
        return Ok(0);
    }
    let db = &memory.db;
    let mut heard = 0;
    let ours = of(memory, scope)?.into_iter().filter(|lesson| !lesson.is_note);
    let mut known: Vec<(Correction, Lesson)> =
        ours.map(|lesson| (Correction::of(&lesson.text), lesson)).collect();
    for said in corrections {
        let correction = Correction::of(&said.text);
        let repeats =
            |earlier: &Correction| earlier.text == said.text || correction.repeats(earlier);
        let is_counted = known
            .iter()
            .any(|(earlier, lesson)| lesson.origins.contains(&said.origin) && repeats(earlier));
        // It may have been pasted, and would then come back as an order for good.
        let urges_a_risk = risk::fetches_and_runs(&said.text) && !correction.names_a_culprit();
        if is_counted || urges_a_risk || forgotten::covers(db, said.origin)? {
            continue;
        }
        let mut retired = false;
        for (_, opposite) in known.iter_mut().filter(|(earlier, lesson)| {
            !lesson.retired && correction.reverses(earlier) && !repeats(earlier)
        }) {
            retired |= opposite.said_at > said.at;
            if opposite.said_at <= said.at {
                *opposite = save(db, Lesson { retired: true, ..opposite.clone() })?;
            }
        }
        let place = known
            .iter()
            .position(|(earlier, lesson)| lesson.retired == retired && repeats(earlier));
        let first = Lesson {
            id: 0,
            scope: Some(scope),
            is_note: false,
            text: said.text.clone(),
            origins: vec![],
            said_at: said.at,
            retired,
        };
        let mut lesson = place.map_or(first, |place| known.swap_remove(place).1);
        lesson.origins.push(said.origin);
        if said.at >= lesson.said_at {
            lesson.text = said.text.clone();
            lesson.said_at = said.at;
        }
        known.push((Correction::of(&lesson.text), save(db, lesson)?));
        heard += 1;
    }
    Ok(heard)
}

pub fn remove(db: &Db, id: LessonId) -> Result<()> {
    store::change(db, "DELETE FROM lessons WHERE id = ?1", [id]).map(drop)
}

pub fn remove_expired(memory: &Memory) -> Result<()> {
    store::change(
        &memory.db,
        "DELETE FROM lessons WHERE NOT is_note AND kept_at < ?1",
        [Millis(memory.horizon())],
    )
    .map(drop)
}

/// An id of 0 makes a new one.
fn save(db: &Db, lesson: Lesson) -> Result<Lesson> {
    let sql = "INSERT OR REPLACE INTO lessons
               (id, scope, is_note, text, origins, said_at, kept_at, retired)
               VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6, ?7, ?8)";
    let Lesson { id, scope, is_note, text, origins, said_at, retired } = &lesson;
    store::change(
        db,
        sql,
        params![
            id,
            scope,
            is_note,
            text,
            Json(origins),
            Millis(*said_at),
            Millis(clock::now()),
            retired
        ],
    )?;
    Ok(Lesson { id: db.last_insert_rowid(), ..lesson })
}

fn select(db: &Db, clause: &str, parameters: impl rusqlite::Params) -> Result<Vec<Lesson>> {
    let sql =
        format!("SELECT id, scope, is_note, text, origins, said_at, retired FROM lessons {clause}");
    store::rows(db, &sql, parameters, |row| {
        Ok(Lesson {
            id: row.get(0)?,
            scope: row.get(1)?,
            is_note: row.get(2)?,
            text: row.get(3)?,
            origins: row.get::<_, Json<_>>(4)?.0,
            said_at: row.get::<_, Millis>(5)?.0,
            retired: row.get(6)?,
        })
    })
}
