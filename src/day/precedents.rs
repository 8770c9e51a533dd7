//! How earlier work went, from which the difficulty of the next is guessed.

use anyhow::Result;

use super::items;
use crate::activity;
use crate::config::Routing;
use crate::routing::estimate::{self, HISTORY, Precedent};
use crate::store::{self, Db};
use crate::task::Difficulty;

/// The difficulty that the person last gave an item, the items that took
/// more than twice their estimate, and the night's tasks.
pub fn all(db: &Db, settings: &Routing) -> Result<Vec<Precedent>> {
    let sql = "SELECT text, difficulty, max(rowid) FROM
               (SELECT rowid, * FROM launches WHERE difficulty IS NOT NULL AND item IS NOT NULL
                ORDER BY rowid DESC LIMIT ?1) GROUP BY item";
    let chosen: Vec<(String, String)> =
        store::rows(db, sql, [HISTORY], |row| Ok((row.get(0)?, row.get(1)?)))?;
    let chosen = chosen
        .into_iter()
        .filter_map(|(title, level)| Some(Precedent { title, difficulty: level.parse().ok()? }));
    let mut precedents: Vec<Precedent> =
        chosen.chain(estimate::precedents_from_tasks(db, settings)?).collect();
    for item in items::recently_done(db, HISTORY)? {
        if activity::minutes_on(db, &item.id)?
            > 2.0 * item.estimate_minutes.unwrap_or(f64::INFINITY)
        {
            precedents.push(Precedent { title: item.text, difficulty: Difficulty::Hard });
        }
    }
    Ok(precedents)
}
