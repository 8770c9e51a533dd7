//! Projects: one id for a repository, whichever of its worktrees or subfolders is named.

use std::path::Path;

use anyhow::{Context, Result};

use super::Db;
use crate::system::checkout::Checkout;

pub type ProjectId = i64;

/// The id of the project that `folder` belongs to, made on first sight.
pub fn register(db: &Db, folder: &Path) -> Result<ProjectId> {
    let (key, root) = key_and_root(folder)?;
    let sql = "INSERT INTO projects (key, root) VALUES (?1, ?2)
               ON CONFLICT (key) DO UPDATE SET root = excluded.root RETURNING id";
    Ok(db.prepare_cached(sql)?.query_row((key, root), |row| row.get(0))?)
}

fn key_and_root(folder: &Path) -> Result<(String, String)> {
    let text = |path: &Path| {
        path.to_str()
            .map(String::from)
            .with_context(|| format!("{} is not a UTF-8 path", path.display()))
    };
    match Checkout::around(folder) {
        Some(checkout) => Ok((text(&checkout.common_dir)?, text(checkout.main_root())?)),
        None => {
            let folder = text(&folder.canonicalize().unwrap_or(folder.into()))?;
            Ok((folder.clone(), folder))
        }
    }
}
