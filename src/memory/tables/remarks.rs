//! The `remarks` table: what the person typed in answer to the agent's work. It is never injected.
//! The weekly job's model finds the corrections in it.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::forgotten;
use super::scopes::Scope;
use crate::store::{self, Db, Millis};
use crate::system::clock;

/// The weekly job reads one week, and may be a week late.
const KEPT_SECONDS: f64 = 14.0 * 86_400.0;

#[derive(Clone, Serialize)]
pub struct Remark {
    #[serde(skip)]
    pub origin: i64,
    pub at: Timestamp,
    pub text: String,
}

/// Returns whether it is new.
pub fn add(db: &Db, scope: Scope, remark: &Remark) -> Result<bool> {
    let Remark { origin, at, text } = remark;
    let sql = "INSERT OR IGNORE INTO remarks (scope, origin, said_at, kept_at, text)
               VALUES (?1, ?2, ?3, ?4, ?5)";
    let row = (scope, origin, Millis(*at), Millis(clock::now()), text);
    Ok(!forgotten::covers(db, *origin)? && store::change(db, sql, row)? > 0)
}

/// Newest first.
pub fn since(db: &Db, scope: Scope, since: Timestamp) -> Result<Vec<Remark>> {
    let sql = "SELECT origin, said_at, text FROM remarks WHERE scope = ?1 AND said_at >= ?2
               ORDER BY said_at DESC, id DESC";
    store::rows(db, sql, (scope, Millis(since)), |row| {
        Ok(Remark { origin: row.get(0)?, at: row.get::<_, Millis>(1)?.0, text: row.get(2)? })
    })
}

pub fn remove(db: &Db, origin: i64) -> Result<()> {
    store::change(db, "DELETE FROM remarks WHERE origin = ?1", [origin]).map(drop)
}

pub fn remove_expired(db: &Db) -> Result<()> {
    let horizon = Millis(clock::after(clock::now(), -KEPT_SECONDS));
    store::change(db, "DELETE FROM remarks WHERE kept_at < ?1", [horizon]).map(drop)
}
