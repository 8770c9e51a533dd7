//! The studies that are left to the timer.

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::quota::ledger;
use crate::store::key_value::{self, QUEUED_STUDIES};
use crate::store::{self, Db};
use crate::study::design::file;
use crate::study::design::plan::Size;

#[derive(Clone, Serialize, Deserialize)]
pub struct Queued {
    pub folder: PathBuf,
    /// For all the ticks that it takes.
    pub budget_usd: f64,
    #[serde(flatten)]
    pub size: Size,
    pub queued_at: Timestamp,
}

impl Queued {
    /// From the ledger, so that a tick that was killed has spent its share too.
    pub fn left_usd(&self, db: &Db) -> Result<f64> {
        Ok(self.budget_usd
            - ledger::of_purpose_since(db, &file::ledger_purpose(&self.folder), self.queued_at)?)
    }
}

pub fn all(db: &Db) -> Result<Vec<Queued>> {
    let list = key_value::get(db, QUEUED_STUDIES)?.filter(|list| !list.is_empty());
    Ok(list.map(|list| serde_json::from_str(&list)).transpose()?.unwrap_or_default())
}

/// Puts `queued` in place of what `folder` had, and says whether it had anything.
pub fn set(db: &Db, folder: &Path, queued: Option<Queued>) -> Result<bool> {
    store::atomically(db, || {
        let mut list = all(db)?;
        let had = list.extract_if(.., |known| known.folder == folder).count() > 0;
        list.extend(queued);
        key_value::set(
            db,
            QUEUED_STUDIES,
            &if list.is_empty() { String::new() } else { serde_json::to_string(&list)? },
        )?;
        Ok(had)
    })
}
