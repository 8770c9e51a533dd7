//! Making, running and exporting studies. What only calculates from a snapshot needs no operation.

pub mod init;
pub mod mine;
pub mod run;
pub mod tonight;

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Permit;
use crate::config::Config;
use crate::study;
use crate::study::design::file;
use crate::study::design::study::Study;
use crate::study::results::export::{self, Exported};

pub struct Frozen {
    pub number: usize,
    /// The hold-out that is now in use.
    pub swapped_in: Option<String>,
}

pub fn freeze(_: Permit, config: &Config, dir: &Path) -> Result<Frozen> {
    let _lock = study::run::lock(&file::locate(dir)?)?;
    let (number, swapped_in) = Study::read(dir, config)?.freeze()?;
    Ok(Frozen { number, swapped_in })
}

/// Writes the finished cells of `dirs` as a snapshot, by default inside the first of them.
pub fn export(_: Permit, dirs: &[PathBuf], out: Option<&Path>) -> Result<Exported> {
    let first = file::locate(dirs.first().map_or(".".as_ref(), PathBuf::as_path))?;
    export::write(dirs, &std::path::absolute(out.map_or(first.join("snapshot"), Into::into))?)
}
