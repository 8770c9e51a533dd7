//! The `passes` table: hashes of the forms of commands that have worked, and of what they printed.

use anyhow::Result;

use super::scopes::Scope;
use crate::memory::Memory;
use crate::store::{self, Db, Millis};
use crate::system::clock;

pub fn add(db: &Db, scope: Scope, mut keys: Vec<i64>) -> Result<()> {
    keys.sort_unstable();
    let now = clock::now();
    let sql = "INSERT INTO passes (scope, key, count, seen_at) VALUES (?1, ?2, ?3, ?4)
               ON CONFLICT DO UPDATE SET count = count + ?3, seen_at = ?4";
    let add =
        |same: &[i64]| store::change(db, sql, (scope, same[0], same.len() as i64, Millis(now)));
    keys.chunk_by(|a, b| a == b).try_for_each(|same| add(same).map(drop))
}

pub fn count(db: &Db, scope: Scope, key: i64) -> Result<usize> {
    let sql = "SELECT count FROM passes WHERE scope = ?1 AND key = ?2";
    Ok(store::row(db, sql, [scope, key], |row| row.get::<_, u32>(0))?.unwrap_or(0) as usize)
}

/// A pass stays for as long as a failure has its key, or a form that works would be warned of.
pub fn prune(memory: &Memory, scope: Scope) -> Result<()> {
    let sql = "DELETE FROM passes WHERE scope = ?1 AND seen_at < ?2 AND NOT EXISTS
               (SELECT 1 FROM failure_keys WHERE scope = ?1 AND key = passes.key)";
    store::change(&memory.db, sql, (scope, Millis(memory.horizon()))).map(drop)
}

pub fn clear(db: &Db, scope: Scope) -> Result<()> {
    store::change(db, "DELETE FROM passes WHERE scope = ?1", [scope]).map(drop)
}
