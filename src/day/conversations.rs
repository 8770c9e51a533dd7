//! The `conversations` table: which item a conversation is about, however it is resumed.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};

use super::plans::Subject;
use super::{items, launch::Launch};
use crate::store::{Db, Millis, projects};

pub struct Conversation {
    pub session: String,
    pub item: Option<String>,
    /// Whether we know if it began with an approved plan. That counts once, or a revoked plan would
    /// come back.
    pub opening_read: bool,
    /// It was resumed in a launch for another item. Neither item's approval then applies.
    detached: bool,
}

impl Conversation {
    /// The conversation as stored, or a new one, about the launch's item if that has one.
    pub fn of(db: &Db, session: &str, launch: Option<&Launch>) -> Result<Self> {
        Ok(Self::stored(db, session)?.about(launch))
    }

    /// The same, at the moment when it is resumed.
    pub fn resumed(db: &Db, session: &str, launch: Option<&Launch>) -> Result<Self> {
        let stored = Self::stored(db, session)?;
        let items = stored.item.as_ref().zip(launch.and_then(|launch| launch.item.as_ref()));
        Ok(Self { detached: items.is_some_and(|(its, launched)| its != launched), ..stored }
            .about(launch))
    }

    fn stored(db: &Db, session: &str) -> Result<Self> {
        let stored =
            db.query_row(&format!("{SELECT} WHERE session = ?1"), [session], read).optional()?;
        Ok(stored.unwrap_or(Self {
            session: session.into(),
            item: None,
            opening_read: false,
            detached: false,
        }))
    }

    fn about(self, launch: Option<&Launch>) -> Self {
        let launched = launch.and_then(|launch| launch.item.clone()).filter(|_| !self.detached);
        Self { item: launched.or(self.item), ..self }
    }

    pub fn latest_in(db: &Db, folder: &Path) -> Result<Option<Self>> {
        let sql = format!("{SELECT} WHERE project_id = ?1 ORDER BY seen_at DESC LIMIT 1");
        Ok(db.query_row(&sql, [projects::find(db, folder)?], read).optional()?)
    }

    pub fn save(&self, db: &Db, folder: &Path, now: Timestamp) -> Result<()> {
        let sql = "INSERT OR REPLACE INTO conversations
                   (session, project_id, item, seen_at, opening_read, detached)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6)";
        db.execute(
            sql,
            params![
                self.session,
                projects::register(db, folder)?,
                self.item,
                Millis(now),
                self.opening_read,
                self.detached
            ],
        )?;
        Ok(())
    }

    /// What an approval here belongs to: the item while it is open, and else the conversation.
    pub fn subject(&self, db: &Db) -> Result<Subject> {
        let item = self
            .item
            .as_ref()
            .filter(|_| !self.detached)
            .map(|id| items::find_open(db, id))
            .transpose()?
            .flatten();
        Ok(item.map_or(Subject::Conversation(self.session.clone()), |item| Subject::Item(item.id)))
    }
}

const SELECT: &str = "SELECT session, item, opening_read, detached FROM conversations";

fn read(row: &Row) -> rusqlite::Result<Conversation> {
    Ok(Conversation {
        session: row.get(0)?,
        item: row.get(1)?,
        opening_read: row.get(2)?,
        detached: row.get(3)?,
    })
}
