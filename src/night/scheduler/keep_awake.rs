//! Keeping the machine awake from queueing until tonight's last task has ended.
//!
//! A small process of ours runs under the system's sleep inhibitor, and exits when nothing is left.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use anyhow::Result;

use super::readiness::Situation;
use crate::config::{Config, Paths};
use crate::quota::allowance::{Allowance, Exhausted};
use crate::store::{Db, key_value};
use crate::system::{clock, desktop, lock, process};
use crate::task::{Status, Task, Wait, queue, recurring};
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
    // A restore puts another file in its place.
    let file = || paths.store().metadata().ok().map(|file| file.ino());
    let first = file();
    while file() == first && is_needed(db, config, paths)? {
        std::thread::sleep(POLL);
    }
    Ok(())
}

/// Whether a task or a study runs, or can start before the next `day.start`.
fn is_needed(db: &Db, config: &Config, paths: &Paths) -> Result<bool> {
    let awaits_a_slice = |task: &Task| {
        task.status() == Status::Pending || config.night.repair_prs && task.needs_repair()
    };
    let is_open = |task: &Task| awaits_a_slice(task) || task.status() == Status::Running;
    let recurring = recurring::all(db)?;
    let has_study =
        key_value::get(db, key_value::QUEUED_STUDIES)?.is_some_and(|list| !list.is_empty());
    let is_idle =
        !has_study && recurring.is_empty() && !queue::any_active(db, |it| Ok(is_open(it)))?;
    if !config.night.keep_awake || is_idle {
        return Ok(false);
    }
    let situation = Situation::read(db, config, paths, clock::now())?;
    let morning = when::next_at(config.day.start.0, situation.now, &config.zone());
    if !paths.paused().exists() && recurring.iter().any(|it| it.due_from(situation.now) < morning) {
        return Ok(true);
    }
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
    queue::any_active(db, |task| {
        if !awaits_a_slice(task) {
            return Ok(is_open(task));
        }
        let start = match situation.wait(task)? {
            None | Some(Wait::Unchecked | Wait::WithPerson) => Some(situation.now),
            // With no time, it takes the person, or an earlier task, which decides for itself.
            Some(wait) => wait.until().map(|until| situation.due_from(task, until)),
        };
        Ok(start.is_some_and(|start| start < morning && !task.spec.schedule.is_over(start)))
    })
}
