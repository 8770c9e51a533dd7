//! The lock that a process holds for as long as it works on a task. It names the mark of that
//! process's children, so whoever takes it after a crash ends them and no others.

use anyhow::Result;

use crate::config::Paths;
use crate::system::files;
use crate::system::lock::{self, RunnerLock};

/// `None` if another process has it.
pub fn take(paths: &Paths, task: &str) -> Result<Option<RunnerLock>> {
    RunnerLock::take(&paths.leases().join(task))
}

pub fn is_held(paths: &Paths, task: &str) -> bool {
    lock::is_held(&paths.leases().join(task))
}

/// The tasks that are being worked on.
pub fn holders(paths: &Paths) -> Vec<String> {
    all(paths).filter(|task| is_held(paths, task)).collect()
}

/// Ends what dead holders have left. Only the runner may, since it alone starts new ones.
pub fn clear_stale(paths: &Paths) -> Result<()> {
    for task in all(paths) {
        if let Some(_lease) = take(paths, &task)? {
            files::remove(&paths.leases().join(task))?;
        }
    }
    Ok(())
}

fn all(paths: &Paths) -> impl Iterator<Item = String> {
    let entries = std::fs::read_dir(paths.leases()).into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok())
}
