//! Finding the cells that an earlier patch release of the agent has left.

use std::sync::LazyLock;

use regex::Regex;

use super::state::{State, Update};

/// An agent may be released daily, and a study left for a year.
const FURTHEST_BACK: u32 = 500;
static PATCH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d+\.\d+\.(\d+)").unwrap());

/// `key` gives the baseline's key under a version, and `has_cells` says whether that has any.
pub fn find(
    state: &State,
    version: &str,
    key: impl Fn(&str) -> String,
    has_cells: impl Fn(&str) -> bool,
) -> Option<Update> {
    if let Some(known) = state.updates.get(&key(version)) {
        return Some(known.clone());
    }
    if has_cells(&key(version)) {
        return None;
    }
    // No version is stored with a cell, so each is tried.
    let patch = PATCH.captures(version)?.get(1)?;
    let number: u32 = patch.as_str().parse().ok()?;
    let with = |number| format!("{}{number}{}", &version[..patch.start()], &version[patch.end()..]);
    let mut earlier = (number.saturating_sub(FURTHEST_BACK)..number).rev().map(with);
    let last = earlier.find(|version| has_cells(&key(version)))?;
    let before = state.updates.get(&key(&last)).filter(|update| update.is_kept != Some(false));
    let from = before.map_or(last, |update| update.from.clone());
    Some(Update { from, to: version.into(), is_kept: None })
}
