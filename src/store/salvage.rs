//! Reading a table row by row, past any damage.

use std::path::Path;

use anyhow::Result;
use rusqlite::{OpenFlags, Row};

use super::{Db, health};

/// One page holds far fewer rows than this, but ids have gaps.
const SINGLE_STEPS: u32 = 20_000;

/// Opens a file that may be cut short. It is never written.
pub fn open(path: &Path) -> Result<Db> {
    let open = || {
        let db = Db::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)?;
        // With this, SQLite goes by the file's size and not by its header.
        db.pragma_update(None, "writable_schema", true)?;
        Ok(db)
    };
    open().map_err(|error| health::cannot_use(path, &error))
}

/// `sql` gives the rows from the id `?1` on, in that order, with the id as its last column.
pub fn each<T>(
    db: &Db,
    sql: &str,
    read: impl Fn(&Row) -> rusqlite::Result<T>,
    mut visit: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut query = db.prepare(sql)?;
    let id_column = query.column_count() - 1;
    let mut from = Some(0_i64);
    let mut misses = 0_u32;
    while let Some(start) = from {
        let mut next = start;
        let mut rows = query.query([start])?;
        loop {
            match rows.next() {
                Ok(None) => return Ok(()),
                Ok(Some(row))
                    if let Ok(id) = row.get::<_, i64>(id_column)
                        && id >= next =>
                {
                    next = id.saturating_add(1);
                    misses = 0;
                    read(row).ok().map(&mut visit).transpose()?;
                }
                _ => break,
            }
        }
        misses += 1;
        from = 2_i64
            .checked_pow(misses.saturating_sub(SINGLE_STEPS))
            .and_then(|it| next.checked_add(it));
    }
    Ok(())
}
