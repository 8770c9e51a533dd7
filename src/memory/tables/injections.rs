//! The `injections` table: what a conversation was told, and what followed.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;
use serde::{Deserialize, Serialize};

use super::experience_rows;
use super::lessons::LessonId;
use super::scopes::Scope;
use crate::memory::recall::advice::Figures;
use crate::store::{self, Db, Json};
use crate::system::clock;

const KEPT: i64 = 2000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Injection {
    pub at: Timestamp,
    pub occasion: Occasion,
    /// The start of the prompt, or the error.
    pub subject: String,
    pub text: String,
    /// Each with whether it was given as having worked.
    pub patterns: Vec<(bool, Figures)>,
    pub lessons: Vec<LessonId>,
    pub recipes: Vec<Given>,
}

/// A recipe, as it was given.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Given {
    pub key: i64,
    /// The failures that voted for it.
    pub voters: Vec<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Occasion {
    #[default]
    Start,
    Prompt,
    Error,
    /// Before a command ran.
    Command,
    Slice,
}

pub struct Past {
    pub id: i64,
    pub conversation: String,
    pub went_well: Option<bool>,
    pub injection: Injection,
}

pub fn record(
    db: &Db,
    scope: Scope,
    conversation: &str,
    cue: i64,
    injection: &Injection,
) -> Result<()> {
    let sql = "INSERT INTO injections (scope, conversation, cue, record) VALUES (?1, ?2, ?3, ?4)";
    store::change(db, sql, params![scope, conversation, cue, Json(injection)])?;
    let id = db.last_insert_rowid();
    if id % 100 == 0 && !clock::is_shifted() {
        store::change(db, "DELETE FROM injections WHERE id <= ?1", [id - KEPT])?;
    }
    Ok(())
}

/// The keys of the actions and recipes that a conversation has been told of. A warning comes
/// before the error is known, so warnings are counted apart.
pub fn shown(db: &Db, conversation: &str, occasion: Occasion) -> Result<Vec<i64>> {
    let mut keys = vec![];
    for Past { injection, .. } in select(db, "WHERE conversation = ?1", [conversation])? {
        if (injection.occasion == Occasion::Command) == (occasion == Occasion::Command) {
            keys.extend(injection.patterns.iter().map(|(_, figures)| figures.key));
            keys.extend(injection.recipes.iter().map(|recipe| recipe.key));
        }
    }
    Ok(keys)
}

/// The newest first.
pub fn all(db: &Db, scope: Scope) -> Result<Vec<Past>> {
    select(db, "WHERE scope = ?1 ORDER BY id DESC", [scope])
}

/// Notes, once, how things went after the injections for `cue`, or after all of a conversation's.
pub fn settle(db: &Db, conversation: &str, cue: Option<i64>, went_well: bool) -> Result<()> {
    // A later success outweighs a first attempt that failed.
    let clause = "WHERE conversation = ?1 AND cue = coalesce(?2, cue) AND (went_well IS NULL OR \
             went_well < ?3 AND ?2 NOTNULL)";
    for past in select(db, clause, (conversation, cue, went_well))? {
        store::change(
            db,
            "UPDATE injections SET went_well = ?2 WHERE id = ?1",
            (past.id, went_well),
        )?;
        let recommended = past.injection.patterns.iter().filter(|(worked, _)| *worked);
        for id in recommended.flat_map(|(_, figures)| &figures.experiences) {
            experience_rows::note_sequel(db, *id, went_well)?;
        }
    }
    Ok(())
}

pub fn remove_where(db: &Db, unwanted: impl Fn(Scope, &Injection) -> bool) -> Result<()> {
    let read =
        |row: &rusqlite::Row| Ok((row.get::<_, i64>(0)?, row.get(1)?, row.get::<_, Json<_>>(2)?.0));
    for (id, scope, injection) in
        store::rows(db, "SELECT id, scope, record FROM injections", [], read)?
    {
        if unwanted(scope, &injection) {
            store::change(db, "DELETE FROM injections WHERE id = ?1", [id])?;
        }
    }
    Ok(())
}

fn select(db: &Db, clause: &str, parameters: impl rusqlite::Params) -> Result<Vec<Past>> {
    store::rows(
        db,
        &format!("SELECT id, conversation, went_well, record FROM injections {clause}"),
        parameters,
        |row| {
            Ok(Past {
                id: row.get(0)?,
                conversation: row.get(1)?,
                went_well: row.get(2)?,
                injection: row.get::<_, Json<_>>(3)?.0,
            })
        },
    )
}
