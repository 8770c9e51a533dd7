//! Taking turns at a project's checks, whose tests may share a port or a database.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;

use crate::config::{Config, Paths};
use crate::exec::Scope;
use crate::system::checkout::Checkout;
use crate::system::{digest, lock};

const POLL: Duration = Duration::from_millis(20);

pub struct Turns {
    /// It has a lock for each check that may run at once.
    folder: PathBuf,
    count: u32,
}

impl Turns {
    pub fn of(config: &Config, paths: &Paths, repo: &Path) -> Self {
        let checkout = Checkout::around(repo);
        let project = checkout.as_ref().and_then(|checkout| config.project_of(checkout));
        let key = checkout.map_or(repo.into(), |checkout| checkout.common_dir);
        Self {
            folder: paths.check_locks().join(digest::of(&key.to_string_lossy())),
            count: project.map_or(1, |project| project.max_parallel_checks),
        }
    }

    /// Waits for one, unless `scope` is cancelled. It lasts as long as the file.
    pub fn take(&self, scope: &Scope) -> Result<File> {
        loop {
            for number in 0..self.count {
                if let Some(turn) = lock::try_hold(&self.folder.join(number.to_string()))? {
                    return Ok(turn);
                }
            }
            scope.ensure_not_cancelled()?;
            std::thread::sleep(POLL);
        }
    }
}
