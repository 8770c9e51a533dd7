//! Projects: one id for a repository, whichever of its worktrees or subfolders is named.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rusqlite::OptionalExtension;

use super::Db;
use crate::system::checkout::Checkout;
use crate::text::message;

pub type ProjectId = i64;

/// A project that is no longer where it was.
pub struct Missing {
    pub id: ProjectId,
    pub root: PathBuf,
    fingerprint: String,
}

/// The id of the project that `folder` belongs to, made on first sight.
pub fn register(db: &Db, folder: &Path) -> Result<ProjectId> {
    if let Some(id) = find(db, folder)? {
        return Ok(id);
    }
    let (key, root) = key_and_root(folder)?;
    let sql = "INSERT INTO projects (key, root, fingerprint) VALUES (?1, ?2, ?3)
               ON CONFLICT (key) DO UPDATE SET root = excluded.root RETURNING id";
    Ok(db.query_row(sql, (&key, root, fingerprint(&key)), |row| row.get(0))?)
}

pub fn find(db: &Db, folder: &Path) -> Result<Option<ProjectId>> {
    let mut query = db.prepare_cached("SELECT id FROM projects WHERE key = ?1")?;
    Ok(query.query_row([key_and_root(folder)?.0], |row| row.get(0)).optional()?)
}

/// Each project's id and top folder.
pub fn all(db: &Db) -> Result<Vec<(ProjectId, PathBuf)>> {
    super::rows(db, "SELECT id, root FROM projects", [], |row| {
        Ok((row.get(0)?, row.get::<_, String>(1)?.into()))
    })
}

pub fn missing(db: &Db) -> Result<Vec<Missing>> {
    let read = |row: &rusqlite::Row| {
        Ok(Missing {
            id: row.get(0)?,
            root: row.get::<_, String>(1)?.into(),
            fingerprint: row.get(2)?,
        })
    };
    let all = super::rows(db, "SELECT id, root, fingerprint FROM projects", [], read)?;
    Ok(all.into_iter().filter(|project| !project.root.exists()).collect())
}

impl Missing {
    /// Whether `folder` is this very project, moved within one file system.
    pub fn was_moved_to(&self, folder: &Path) -> bool {
        key_and_root(folder).is_ok_and(|(key, _)| fingerprint(&key) == self.fingerprint)
    }

    /// Gives the project its new place. An id that the new place got meanwhile keeps its tasks.
    pub fn relink(&self, db: &Db, folder: &Path) -> Result<()> {
        let (key, root) = key_and_root(folder)?;
        super::atomically(db, || {
            db.execute("UPDATE projects SET key = 'superseded:' || id WHERE key = ?1", [&key])?;
            let sql = "UPDATE projects SET key = ?2, root = ?3, fingerprint = ?4 WHERE id = ?1";
            db.execute(sql, (self.id, &key, root, fingerprint(&key)))?;
            Ok(())
        })
    }
}

fn key_and_root(folder: &Path) -> Result<(String, String)> {
    let text = |path: &Path| {
        path.to_str().map(String::from).with_context(|| {
            message!("{} is not a UTF-8 path", "{} は UTF-8 のパスではありません", path.display())
        })
    };
    match Checkout::around(folder) {
        Some(checkout) => Ok((text(&checkout.common_dir)?, text(checkout.main_root())?)),
        None => {
            let folder = text(&folder.canonicalize().unwrap_or(folder.into()))?;
            Ok((folder.clone(), folder))
        }
    }
}

/// What a folder keeps when it is renamed.
fn fingerprint(folder: &str) -> String {
    let born = |folder: &std::fs::Metadata| {
        folder.created().ok()?.duration_since(std::time::UNIX_EPOCH).ok()
    };
    let identity = std::fs::metadata(folder)
        .map(|folder| (folder.ino(), born(&folder).unwrap_or_default().as_nanos()));
    identity.map(|(inode, born)| format!("{inode}:{born}")).unwrap_or_default()
}
