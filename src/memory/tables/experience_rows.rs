//! The `experiences` and `cues` tables.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::index::{self, SituationId};
use super::scopes::Scope;
use super::{failures, forgotten, vectors};
use crate::memory::Memory;
use crate::memory::experience::Experience;
use crate::store::{self, Db, Json, Millis};
use crate::system::clock;

pub type ExperienceId = i64;

const COLUMNS: &str = "id, scope, origin, kept_at, went_well, went_badly, record";

#[derive(Clone, Debug)]
pub struct Stored {
    pub id: ExperienceId,
    pub scope: Scope,
    pub origin: i64,
    pub kept_at: Timestamp,
    /// How often things went well, and badly, after it was injected.
    pub went_well: u32,
    pub went_badly: u32,
    pub experience: Experience,
}

#[derive(Clone, Copy, Default, serde::Serialize)]
pub struct Counts {
    pub experiences: u32,
    pub worked: u32,
    pub failed: u32,
}

/// Writes experiences, and keeps the index in step with them.
pub struct Writer<'a> {
    memory: &'a Memory<'a>,
    index: index::Changes,
    /// Situations that may have lost their last experience.
    loosened: Vec<SituationId>,
    grown: Vec<Scope>,
    pub added: usize,
}

impl Memory<'_> {
    /// Runs `change` in one transaction, which also drops what has expired or no longer fits.
    pub fn write<T>(&self, change: impl FnOnce(&mut Writer) -> Result<T>) -> Result<T> {
        store::atomically(&self.db, || {
            let mut writer = Writer {
                memory: self,
                index: Default::default(),
                loosened: vec![],
                grown: vec![],
                added: 0,
            };
            let result = change(&mut writer)?;
            writer.finish()?;
            Ok(result)
        })
    }
}

impl Writer<'_> {
    /// Adds what `origin` has given, or brings it up to date.
    pub fn put(
        &mut self,
        scope: Scope,
        origin: i64,
        mut experience: Experience,
        kept_at: Timestamp,
    ) -> Result<()> {
        let db = &self.memory.db;
        if let Some(known) = select(db, "WHERE scope = ?1 AND origin = ?2", [scope, origin])?.pop()
        {
            if let (None, Some(grade)) = (experience.grade, known.experience.grade) {
                experience.grade = Some(grade);
                experience.score += grade;
            }
            // A copy of a conversation brings nothing new about the part that was copied.
            let is_copy = known.experience.conversation != experience.conversation;
            return if is_copy || known.experience == experience {
                Ok(())
            } else {
                self.update(&Stored { experience, ..known })
            };
        }
        self.put_new(scope, origin, experience, kept_at)
    }

    /// Adds what `origin` has given, unless that is known or was forgotten.
    pub fn put_new(
        &mut self,
        scope: Scope,
        origin: i64,
        experience: Experience,
        kept_at: Timestamp,
    ) -> Result<()> {
        let db = &self.memory.db;
        if forgotten::covers(db, origin)? {
            return Ok(());
        }
        let to_grade = self.memory.settings().use_llm_evaluation
            && experience.turn != 0
            && experience.grade.is_none();
        let sql = "INSERT OR IGNORE INTO experiences
                   (scope, origin, conversation, kept_at, advice, to_grade, record)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        let Experience { conversation, .. } = &experience;
        let row = params![
            scope,
            origin,
            conversation,
            Millis(kept_at),
            experience.advice(),
            to_grade,
            Json(&experience)
        ];
        if store::change(db, sql, row)? == 0 {
            return Ok(());
        }
        self.added += 1;
        if !self.grown.contains(&scope) {
            self.grown.push(scope);
        }
        self.link(scope, db.last_insert_rowid(), &experience)
    }

    pub fn update(&mut self, stored: &Stored) -> Result<()> {
        let sql = "UPDATE experiences SET advice = ?2, record = ?3 WHERE id = ?1";
        store::change(
            &self.memory.db,
            sql,
            params![stored.id, stored.experience.advice(), Json(&stored.experience)],
        )?;
        self.unlink(stored.id)?;
        self.link(stored.scope, stored.id, &stored.experience)
    }

    pub fn remove(&mut self, id: ExperienceId) -> Result<()> {
        store::change(&self.memory.db, "DELETE FROM experiences WHERE id = ?1", [id])?;
        self.unlink(id)
    }

    /// Drops what has expired, and then what is over the limit: unknowns first, and the oldest.
    pub fn prune(&mut self, scope: Scope) -> Result<()> {
        // Nothing is deleted in a rehearsal.
        if clock::is_shifted() {
            return Ok(());
        }
        failures::prune(self.memory, scope)?;
        let db = &self.memory.db;
        let sql = "SELECT id FROM experiences WHERE scope = ?1 AND kept_at < ?2";
        for id in store::rows(db, sql, (scope, Millis(self.memory.horizon())), |row| row.get(0))? {
            self.remove(id)?;
        }
        let count: i64 =
            db.query_row("SELECT count(*) FROM experiences WHERE scope = ?1", [scope], |row| {
                row.get(0)
            })?;
        let excess = count - i64::from(self.memory.settings().max_experiences);
        if excess > 0 {
            let sql = "SELECT id FROM experiences WHERE scope = ?1 ORDER BY advice IS NOT NULL, \
                     kept_at, id LIMIT ?2";
            store::rows(db, sql, [scope, excess], |row| row.get(0))?
                .into_iter()
                .try_for_each(|id| self.remove(id))?;
        }
        Ok(())
    }

    fn link(&mut self, scope: Scope, id: ExperienceId, experience: &Experience) -> Result<()> {
        for cue in experience.cues() {
            let situation = self.index.add(&self.memory.db, scope, &cue)?;
            let sql = "INSERT OR IGNORE INTO cues (situation, advice, experience) VALUES (?1, \
                     coalesce(?2, -1), ?3)";
            store::change(&self.memory.db, sql, (situation, experience.advice(), id))?;
        }
        Ok(())
    }

    fn unlink(&mut self, id: ExperienceId) -> Result<()> {
        let sql = "DELETE FROM cues WHERE experience = ?1 RETURNING situation";
        self.loosened.extend(store::rows(&self.memory.db, sql, [id], |row| row.get::<_, i64>(0))?);
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        std::mem::take(&mut self.grown).into_iter().try_for_each(|scope| self.prune(scope))?;
        let db = &self.memory.db;
        for situation in self.loosened {
            if store::row(db, "SELECT 1 FROM cues WHERE situation = ?1", [situation], |_| Ok(()))?
                .is_none()
            {
                self.index.remove(db, situation)?;
                vectors::remove(db, situation)?;
            }
        }
        self.index.write(db)
    }
}

pub fn get(db: &Db, id: ExperienceId) -> Result<Option<Stored>> {
    Ok(select(db, "WHERE id = ?1", [id])?.pop())
}

pub fn has(db: &Db, scope: Scope, origin: i64) -> Result<bool> {
    let sql = "SELECT 1 FROM experiences WHERE scope = ?1 AND origin = ?2";
    Ok(store::row(db, sql, [scope, origin], |_| Ok(()))?.is_some())
}

/// The newest `limit` experiences of a situation that worked, that failed, or that are no advice.
pub fn of_situation(
    db: &Db,
    situation: SituationId,
    advice: Option<bool>,
    limit: usize,
) -> Result<Vec<Stored>> {
    let clause = "JOIN cues ON id = experience WHERE situation = ?1 AND cues.advice = ?2 ORDER BY \
             experience DESC LIMIT ?3";
    select(db, clause, [situation, advice.map_or(-1, i64::from), limit as i64])
}

pub fn of_conversation(db: &Db, conversation: &str) -> Result<Vec<Stored>> {
    select(db, "WHERE conversation = ?1 ORDER BY id", [conversation])
}

/// Those kept from `since` on, newest first.
pub fn of_scope(db: &Db, scope: Scope, since: Timestamp, limit: u32) -> Result<Vec<Stored>> {
    select(
        db,
        "WHERE scope = ?1 AND kept_at >= ?2 ORDER BY kept_at DESC, id DESC LIMIT ?3",
        (scope, Millis(since), limit),
    )
}

pub fn count(db: &Db, scope: Scope, since: Timestamp) -> Result<Counts> {
    let sql = "SELECT count(*), count(nullif(advice, 0)), count(nullif(advice, 1)) FROM experiences
               WHERE scope = ?1 AND kept_at >= ?2";
    Ok(db.query_row(sql, (scope, Millis(since)), |row| {
        Ok(Counts { experiences: row.get(0)?, worked: row.get(1)?, failed: row.get(2)? })
    })?)
}

/// Notes how things went after it was injected. Advice that helped is young again.
pub fn note_sequel(db: &Db, id: ExperienceId, went_well: bool) -> Result<()> {
    let sql = "UPDATE experiences SET went_well = went_well + ?2, went_badly = went_badly + 1 - ?2,
               kept_at = iif(?2, max(kept_at, ?3), kept_at) WHERE id = ?1";
    store::change(db, sql, (id, went_well, Millis(clock::now()))).map(drop)
}

/// Takes the last `limit` steps of the newest turn that waits for a grade. Each turn is taken once.
pub fn take_ungraded_turn(db: &Db, limit: usize) -> Result<Vec<Stored>> {
    store::atomically(db, || {
        let Some(newest) = select(db, "WHERE to_grade ORDER BY id DESC LIMIT 1", [])?.pop() else {
            return Ok(vec![]);
        };
        let mut turn = select(
            db,
            "WHERE to_grade AND conversation = ?1 ORDER BY id",
            [&newest.experience.conversation],
        )?;
        turn.retain(|step| step.experience.turn == newest.experience.turn);
        mark_to_grade(db, &turn, false)?;
        Ok(turn.split_off(turn.len().saturating_sub(limit)))
    })
}

pub fn mark_to_grade(db: &Db, steps: &[Stored], waits: bool) -> Result<()> {
    let sql = "UPDATE experiences SET to_grade = ?2 WHERE id = ?1";
    steps.iter().try_for_each(|step| store::change(db, sql, (step.id, waits)).map(drop))
}

/// Those kept from `since` on, oldest first and one at a time.
pub fn each(
    db: &Db,
    scope: Scope,
    since: Timestamp,
    mut visit: impl FnMut(Stored) -> Result<()>,
) -> Result<()> {
    let clause = "WHERE scope = ?1 AND kept_at >= ?2 ORDER BY kept_at, id";
    let mut query = db.prepare(&format!("SELECT {COLUMNS} FROM experiences {clause}"))?;
    query.query_map((scope, Millis(since)), read)?.try_for_each(|stored| visit(stored?))
}

/// The same from a damaged store.
pub fn salvage(
    db: &Db,
    scope: Scope,
    since: Timestamp,
    mut visit: impl FnMut(Stored) -> Result<()>,
) -> Result<()> {
    let sql = format!("SELECT {COLUMNS}, id FROM experiences WHERE id >= ?1 ORDER BY id");
    store::salvage::each(db, &sql, read, |stored| {
        if stored.scope == scope && stored.kept_at >= since { visit(stored) } else { Ok(()) }
    })
}

fn select(db: &Db, clause: &str, parameters: impl rusqlite::Params) -> Result<Vec<Stored>> {
    store::rows(db, &format!("SELECT {COLUMNS} FROM experiences {clause}"), parameters, read)
}

fn read(row: &rusqlite::Row) -> rusqlite::Result<Stored> {
    Ok(Stored {
        id: row.get(0)?,
        scope: row.get(1)?,
        origin: row.get(2)?,
        kept_at: row.get::<_, Millis>(3)?.0,
        went_well: row.get(4)?,
        went_badly: row.get(5)?,
        experience: row.get::<_, Json<_>>(6)?.0,
    })
}
