//! Locks, above all the one for the runner. The OS releases a lock when its holder dies.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::{files, sweep};
use crate::text::message;

/// While held, the file names the mark that the holder's children carry. A name that is still
/// there when the lock is taken was left by a holder that died.
pub struct RunnerLock {
    file: File,
}

impl RunnerLock {
    /// Takes the lock and ends whatever a dead holder left running. `None` if it is held.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let Some(mut file) = try_hold(path)? else { return Ok(None) };
        let mut dead = String::new();
        file.read_to_string(&mut dead)?;
        if !dead.is_empty() {
            sweep::end_all_of(&dead);
            file.set_len(0)?;
        }
        file.write_all(sweep::start_marking().as_bytes())
            .with_context(|| message!("cannot write {}", "{} に書き込めません", path.display()))?;
        Ok(Some(Self { file }))
    }
}

impl Drop for RunnerLock {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // If this fails, the next holder merely sweeps for nothing.
            let _ = self.file.set_len(0);
        }
    }
}

/// Takes the lock at `path` for as long as the file stays open. `None` if it is held.
pub fn try_hold(path: &Path) -> Result<Option<File>> {
    let file = files::append_to(path)?;
    let mut locked = file.try_lock();
    // A shared lock can be had only if the obstacle is a mere `is_held`, which is over in a moment.
    while matches!(locked, Err(TryLockError::WouldBlock)) && !is_held(path) {
        locked = file.try_lock();
    }
    match locked {
        Err(TryLockError::WouldBlock) => Ok(None),
        locked => locked
            .map(|()| Some(file))
            .with_context(|| message!("cannot lock {}", "{} をロックできません", path.display())),
    }
}

pub fn is_held(path: &Path) -> bool {
    File::open(path)
        .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
}
