//! The `scopes` table: whose memory an experience belongs to.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::agent;
use crate::store::{self, Db};
use crate::system::checkout::Checkout;
use crate::system::files;

pub type Scope = i64;

pub struct Usage {
    pub scope: Scope,
    pub root: PathBuf,
    pub lookups: u32,
    pub fired: u32,
}

/// The same for all worktrees and subfolders of a repository. A folder that is gone keeps its path.
pub fn root_of(folder: &Path) -> PathBuf {
    match Checkout::around(folder) {
        Some(checkout) if checkout.common_dir.ends_with(".git") => checkout.main_root().into(),
        Some(checkout) => checkout.common_dir,
        None => {
            let folder = files::resolve(&std::path::absolute(folder).unwrap_or(folder.into()));
            // The agent's own worktrees are short-lived, and their place says whose they were.
            let owner = agent::layouts(|layout| layout.worktree_folders).find_map(|name| {
                let worktrees = folder.ancestors().find(|above| above.ends_with(name))?;
                worktrees.ancestors().nth(name.split('/').count())
            });
            owner.map_or(folder.clone(), root_of)
        }
    }
}

pub fn find(db: &Db, folder: &Path) -> Result<Option<Scope>> {
    let sql = "SELECT id FROM scopes WHERE root = ?1";
    store::row(db, sql, [root_of(folder).to_string_lossy()], |row| row.get(0))
}

pub fn register(db: &Db, folder: &Path) -> Result<Scope> {
    if let Some(scope) = find(db, folder)? {
        return Ok(scope);
    }
    let sql =
        "INSERT INTO scopes (root) VALUES (?1) ON CONFLICT DO UPDATE SET root = root RETURNING id";
    Ok(db.query_row(sql, [root_of(folder).to_string_lossy()], |row| row.get(0))?)
}

pub fn all(db: &Db) -> Result<Vec<Usage>> {
    store::rows(db, "SELECT id, root, lookups, fired FROM scopes ORDER BY root", [], |row| {
        let root = row.get::<_, String>(1)?.into();
        Ok(Usage { scope: row.get(0)?, root, lookups: row.get(2)?, fired: row.get(3)? })
    })
}

pub fn count_lookup(db: &Db, scope: Scope, fired: bool) -> Result<()> {
    let sql = "UPDATE scopes SET lookups = lookups + 1, fired = fired + ?2 WHERE id = ?1";
    store::change(db, sql, (scope, fired)).map(drop)
}

/// Follows a project that was moved. What its new place has learned meanwhile moves to the old
/// path, where `memory export -p` still finds it.
pub fn relink(db: &Db, old: &Path, new: &Path) -> Result<()> {
    let Some(moved) = find(db, old)? else { return Ok(()) };
    let name = |scope: Scope, root: &str| {
        store::change(db, "UPDATE scopes SET root = ?2 WHERE id = ?1", (scope, root))
    };
    store::atomically(db, || {
        name(moved, "")?;
        find(db, new)?.map(|younger| name(younger, &old.to_string_lossy())).transpose()?;
        name(moved, &root_of(new).to_string_lossy()).map(drop)
    })
}
