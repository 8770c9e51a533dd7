//! The `forgotten` table: the origins of what was forgotten, so that it is not learned again.

use anyhow::Result;

use crate::store::{self, Db};

pub fn add(db: &Db, origin: i64) -> Result<()> {
    store::change(db, "INSERT OR IGNORE INTO forgotten (origin) VALUES (?1)", [origin]).map(drop)
}

pub fn covers(db: &Db, origin: i64) -> Result<bool> {
    Ok(store::row(db, "SELECT 1 FROM forgotten WHERE origin = ?1", [origin], |_| Ok(()))?.is_some())
}
