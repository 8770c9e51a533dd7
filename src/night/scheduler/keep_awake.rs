//! Keeping the machine awake from queueing until tonight's last task has ended.
//!
//! A small process of ours runs under the system's sleep inhibitor, and exits when nothing is left.

use std::time::Duration;

use anyhow::Result;

use super::readiness::Situation;
use crate::config::{Config, Paths};
use crate::quota::allowance::{Allowance, Exhausted};
use crate::store::{Db, key_value};
use crate::system::{clock, desktop, lock, process};
use crate::task::{Status, Wait, queue};
use crate::text::when;

const POLL: Duration = Duration::from_secs(2);

/// Starts that process if it is needed and not running. An error means that sleep cannot be held
/// off.
pub fn ensure(db: &Db, config: &Config, paths: &Paths) -> Result<()> {
    if lock::is_held(&paths.awake_lock()) || !is_needed(db, config, paths)? {
        return Ok(());
    }
    desktop::keep_awake_during(&[&process::own_path()?.to_string_lossy(), "stay-awake"])
}

/// The body of that process.
pub fn stay(db: &Db, config: &Config, paths: &Paths) -> Result<()> {
    let Some(_only_one) = lock::try_hold(&paths.awake_lock())? else { return Ok(()) };
    while paths.store().exists() && is_needed(db, config, paths)? {
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// Whether a task or a study runs, or can start before the next `day.start`.
fn is_needed(db: &Db, config: &Config, paths: &Paths) -> Result<bool> {
    let mut tasks = queue::active(db)?;
    tasks.retain(|task| matches!(task.status(), Status::Pending | Status::Running));
    let has_study =
        key_value::get(db, key_value::QUEUED_STUDIES)?.is_some_and(|list| !list.is_empty());
    if tasks.is_empty() && !has_study || !config.night.keep_awake {
        return Ok(false);
    }
    let situation = Situation::read(db, config, paths, clock::now())?;
    let morning = when::next_at(config.day.start.0, situation.now, &config.zone());
    if has_study && !paths.paused().exists() {
        let allowance = Allowance::read(db, config, &config.night.agent, situation.now)?;
        let exhausted = allowance.dollars_exhausted().or(allowance.quota_exhausted());
        let parked =
            situation.holds.iter().filter(|hold| hold.is_about_quota()).map(|hold| hold.until);
        let free = parked.chain(exhausted.map(Exhausted::until)).max().unwrap_or(situation.now);
        if config.night.window.open_from(free, &config.zone()) < morning {
            return Ok(true);
        }
    }
    for task in &tasks {
        let start = match situation.wait(task)? {
            _ if task.status() == Status::Running => return Ok(true),
            None | Some(Wait::Unchecked | Wait::WithPerson) => situation.now,
            Some(wait) => match wait.until() {
                Some(until) => situation.due_from(task, until),
                // That takes the person, or an earlier task, which decides for itself.
                None => continue,
            },
        };
        if start < morning && !task.spec.schedule.is_over(start) {
            return Ok(true);
        }
    }
    Ok(false)
}
