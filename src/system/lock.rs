//! The lock that allows one runner at a time. The OS releases it when its holder dies.

use std::fs::{File, TryLockError};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};

use super::{files, sweep};

/// While held, the file names the mark that the holder's children carry. A name that is still
/// there when the lock is taken was left by a holder that died.
pub struct RunnerLock {
    file: File,
}

impl RunnerLock {
    /// Takes the lock and ends whatever a dead holder left running. `None` if it is held.
    pub fn take(path: &Path) -> Result<Option<Self>> {
        let mut file = files::append_to(path)?;
        match file.try_lock() {
            Err(TryLockError::WouldBlock) => return Ok(None),
            locked => locked.with_context(|| format!("cannot lock {}", path.display()))?,
        }
        let mut dead = String::new();
        file.read_to_string(&mut dead)?;
        if !dead.is_empty() {
            sweep::end_all_of(&dead);
            file.set_len(0)?;
        }
        file.write_all(sweep::start_marking().as_bytes())
            .with_context(|| format!("cannot write {}", path.display()))?;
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
