//! Small facts by name, such as the last evening on which a notice was shown. They are in `marks`.

use anyhow::Result;
use rusqlite::OptionalExtension;

use super::Db;

/// Not empty while a study waits for the night.
pub const QUEUED_STUDIES: &str = "queued_studies";

pub fn get(db: &Db, name: &str) -> Result<Option<String>> {
    Ok(db
        .query_row("SELECT value FROM marks WHERE name = ?1", [name], |row| row.get(0))
        .optional()?)
}

/// Sets a value, and says whether that changed it. Of several callers at once, one gets true.
pub fn set(db: &Db, name: &str, value: &str) -> Result<bool> {
    let sql = "INSERT INTO marks (name, value) VALUES (?1, ?2)
               ON CONFLICT (name) DO UPDATE SET value = excluded.value
               WHERE value != excluded.value";
    Ok(db.execute(sql, [name, value])? > 0)
}
