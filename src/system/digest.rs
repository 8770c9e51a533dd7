//! Names for content.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

use super::files;
use crate::text::message;

const LENGTH: usize = 16;

pub fn of(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("plain data");
    hex(Sha256::new_with_prefix(json))[..LENGTH].into()
}

/// Of the names, contents and executable bits of the files, wherever the folder is.
pub fn of_folder(folder: &Path) -> Result<String> {
    of_files(folder, files::tree(folder)?)
}

pub fn of_files(folder: &Path, names: impl IntoIterator<Item = PathBuf>) -> Result<String> {
    let mut hasher = Sha256::new();
    for name in names {
        let path = folder.join(&name);
        let file = File::open(&path)
            .with_context(|| message!("cannot read {}", "{} を読めません", path.display()))?;
        let facts = file.metadata()?;
        let runs = facts.permissions().mode() & 0o100 != 0;
        hasher.update(format!("{}\0{runs}\0{}\0", name.display(), facts.len()));
        feed(&mut hasher, file)?;
    }
    Ok(hex(hasher)[..LENGTH].into())
}

/// The whole digest of one file's content.
pub fn sha256(path: &Path) -> Result<String> {
    let mut hasher = Sha256::new();
    feed(&mut hasher, File::open(path)?)?;
    Ok(hex(hasher))
}

fn feed(hasher: &mut Sha256, file: File) -> Result<()> {
    let mut file = BufReader::new(file);
    while let piece @ [_, ..] = file.fill_buf()? {
        let length = piece.len();
        hasher.update(piece);
        file.consume(length);
    }
    Ok(())
}

pub fn hex(hasher: Sha256) -> String {
    hasher.finalize().iter().map(|byte| format!("{byte:02x}")).collect()
}
