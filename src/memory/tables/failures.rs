//! The `failures` and `failure_keys` tables.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::forgotten;
use super::scopes::Scope;
use crate::memory::Memory;
use crate::memory::recipe::failure::Failure;
use crate::memory::recipe::forms;
use crate::memory::recipe::vote::Case;
use crate::store::{self, Db, Json, Millis};

/// The newest so many failures with a key vote, so a lookup costs the same in any store.
const MAX_VOTERS: i64 = 40;

/// Adds a failure or brings it up to date, unless it was forgotten. Returns whether that made a
/// new recipe.
pub fn put(db: &Db, scope: Scope, failure: &Failure, kept_at: Timestamp) -> Result<bool> {
    let Some(origin) = failure.origins.first() else { return Ok(false) };
    for origin in &failure.origins {
        if forgotten::covers(db, *origin)? {
            return Ok(false);
        }
    }
    let known = of_origin(db, scope, *origin)?.map(|case| case.failure);
    // A copy of a conversation brings nothing new about the part that was copied.
    if known.as_ref().is_some_and(|it| it == failure || it.conversation != failure.conversation) {
        return Ok(false);
    }
    let sql = "INSERT INTO failures (scope, origin, kept_at, has_fix, record)
               VALUES (?1, ?2, ?3, ?4, ?5)
               ON CONFLICT DO UPDATE SET has_fix = ?4, record = ?5 RETURNING id";
    let row = params![scope, origin, Millis(kept_at), failure.fix().is_some(), Json(failure)];
    let id: i64 = db.prepare_cached(sql)?.query_row(row, |row| row.get(0))?;
    store::change(db, "DELETE FROM failure_keys WHERE failure = ?1", [id])?;
    let of_errors = failure.keys().into_iter().flat_map(|key| [key.exact, key.loose]);
    for key in of_errors.chain(forms::suspects(failure).iter().map(|form| form.key)) {
        let sql = "INSERT OR IGNORE INTO failure_keys (scope, key, failure) VALUES (?1, ?2, ?3)";
        store::change(db, sql, [scope, key, id])?;
    }
    Ok(failure.fix().is_some() && known.is_none_or(|known| known.fix().is_none()))
}

/// The newest that have not expired.
pub fn with_key(memory: &Memory, scope: Scope, key: i64) -> Result<Vec<Case>> {
    let clause = "JOIN failure_keys ON failure = id WHERE failure_keys.scope = ?1 AND key = ?2
                  AND (kept_at >= ?3 OR promoted_to NOTNULL) ORDER BY failure DESC LIMIT ?4";
    select(&memory.db, clause, (scope, key, Millis(memory.horizon()), MAX_VOTERS))
}

pub fn get(db: &Db, id: i64) -> Result<Option<(Scope, Case)>> {
    let scope = store::row(db, "SELECT scope FROM failures WHERE id = ?1", [id], |row| row.get(0))?;
    Ok(scope.zip(select(db, "WHERE id = ?1", [id])?.pop()))
}

pub fn of_origin(db: &Db, scope: Scope, origin: i64) -> Result<Option<Case>> {
    Ok(select(db, "WHERE scope = ?1 AND origin = ?2", [scope, origin])?.pop())
}

/// Those with a fix that have not expired, newest first.
pub fn recipes(memory: &Memory, scope: Scope) -> Result<Vec<Case>> {
    let clause =
        "WHERE scope = ?1 AND has_fix AND (kept_at >= ?2 OR promoted_to NOTNULL) ORDER BY id DESC";
    select(&memory.db, clause, (scope, Millis(memory.horizon())))
}

pub fn all(db: &Db, scope: Scope) -> Result<Vec<Case>> {
    select(db, "WHERE scope = ?1", [scope])
}

pub fn mark_promoted(db: &Db, id: i64, file: &str) -> Result<()> {
    store::change(db, "UPDATE failures SET promoted_to = ?2 WHERE id = ?1", (id, file)).map(drop)
}

pub fn remove(db: &Db, id: i64) -> Result<()> {
    store::change(db, "DELETE FROM failures WHERE id = ?1", [id])?;
    store::change(db, "DELETE FROM failure_keys WHERE failure = ?1", [id]).map(drop)
}

/// Drops what has expired, and the oldest over `memory.max_experiences`.
pub fn prune(memory: &Memory, scope: Scope) -> Result<()> {
    let sql = "SELECT id FROM failures
               WHERE scope = ?1 AND promoted_to ISNULL AND (kept_at < ?2 OR id <=
               (SELECT id FROM failures WHERE scope = ?1 ORDER BY id DESC LIMIT 1 OFFSET ?3))";
    let limits = (scope, Millis(memory.horizon()), memory.settings().max_experiences);
    let old = store::rows(&memory.db, sql, limits, |row| row.get(0))?;
    old.into_iter().try_for_each(|id| remove(&memory.db, id))
}

fn select(db: &Db, clause: &str, parameters: impl rusqlite::Params) -> Result<Vec<Case>> {
    let sql = format!("SELECT id, promoted_to, record FROM failures {clause}");
    store::rows(db, &sql, parameters, |row| {
        Ok(Case { id: row.get(0)?, promoted_to: row.get(1)?, failure: row.get::<_, Json<_>>(2)?.0 })
    })
}
