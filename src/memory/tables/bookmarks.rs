//! The `bookmarks` table: how far each transcript has been read, and what was still open there.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use super::scopes::Scope;
use crate::memory::learn::episode::Episode;
use crate::store::{self, Db, Json, Millis};
use crate::system::clock;

pub struct Bookmark {
    pub path: PathBuf,
    /// `None` if memory was off for this conversation, which is then never read.
    pub scope: Option<Scope>,
    pub offset: u64,
    /// No end of the conversation has been seen.
    pub open: bool,
    pub episode: Episode,
}

pub fn get(db: &Db, path: &Path) -> Result<Option<Bookmark>> {
    Ok(select(db, "WHERE path = ?1", [path.to_string_lossy()])?.pop())
}

/// Its scope and offset, without the cost of its episode.
pub fn peek(db: &Db, path: &Path) -> Result<Option<(Option<Scope>, u64)>> {
    let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get::<_, i64>(1)?.cast_unsigned()));
    store::row(
        db,
        "SELECT scope, offset FROM bookmarks WHERE path = ?1",
        [path.to_string_lossy()],
        read,
    )
}

/// The transcript that is named after a conversation.
pub fn of_conversation(db: &Db, session: &str) -> Result<Option<Bookmark>> {
    let clause = "WHERE substr(path, -length(?1)) = ?1 ORDER BY seen_at";
    Ok(select(db, clause, [format!("{session}.jsonl")])?.pop())
}

/// When it was last read.
pub fn seen_at(db: &Db, path: &Path) -> Result<Option<Timestamp>> {
    let sql = "SELECT seen_at FROM bookmarks WHERE path = ?1";
    store::row(db, sql, [path.to_string_lossy()], |row| Ok(row.get::<_, Millis>(0)?.0))
}

pub fn open_paths(db: &Db) -> Result<Vec<(PathBuf, Timestamp)>> {
    let read =
        |row: &rusqlite::Row| Ok((row.get::<_, String>(0)?.into(), row.get::<_, Millis>(1)?.0));
    store::rows(db, "SELECT path, seen_at FROM bookmarks WHERE open ORDER BY seen_at", [], read)
}

pub fn save(db: &Db, bookmark: &Bookmark) -> Result<()> {
    let Bookmark { path, scope, offset, open, episode } = bookmark;
    let sql = "INSERT OR REPLACE INTO bookmarks (path, scope, offset, open, seen_at, episode) \
             VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
    store::change(
        db,
        sql,
        params![
            path.to_string_lossy(),
            scope,
            offset.cast_signed(),
            open,
            Millis(clock::now()),
            Json(episode)
        ],
    )
    .map(drop)
}

/// Drops the unfinished business of each conversation for which `unwanted` holds. How far it was
/// read stays.
pub fn clear_where(db: &Db, unwanted: impl Fn(&Bookmark) -> bool) -> Result<()> {
    for mut bookmark in select(db, "", [])? {
        if unwanted(&bookmark) {
            bookmark.episode = bookmark.episode.afresh();
            save(db, &bookmark)?;
        }
    }
    Ok(())
}

/// A conversation that has rested since before `horizon` starts afresh if it is resumed.
pub fn clear_rested(db: &Db, horizon: Timestamp) -> Result<()> {
    let sql = "UPDATE bookmarks SET episode = json_remove(
                   episode, '$.turns', '$.calls', '$.failures', '$.files', '$.last_error',
                   '$.tracker', '$.typed')
               WHERE seen_at < ?1 AND episode LIKE '%\"turns\"%'";
    store::change(db, sql, [Millis(horizon)]).map(drop)
}

fn select(db: &Db, clause: &str, parameters: impl rusqlite::Params) -> Result<Vec<Bookmark>> {
    store::rows(
        db,
        &format!("SELECT path, scope, offset, open, episode FROM bookmarks {clause}"),
        parameters,
        |row| {
            Ok(Bookmark {
                path: row.get::<_, String>(0)?.into(),
                scope: row.get(1)?,
                offset: row.get::<_, i64>(2)?.cast_unsigned(),
                open: row.get(3)?,
                // What is lost with an episode that a later version cannot read is at most a few
                // turns' evidence.
                episode: row.get::<_, Json<_>>(4).map(|json| json.0).unwrap_or_default(),
            })
        },
    )
}
