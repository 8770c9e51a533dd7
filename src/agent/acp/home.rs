//! A home for one run of an agent. Its settings can name commands that run outside any sandbox,
//! so the person's own home must not be its to write.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::{Map, Value};

use super::vendor::{File, Role, Vendor};
use crate::agent::{Isolation, OwnPaths, run_home};
use crate::system::files;

/// Removed when it is dropped.
pub struct Home(PathBuf);

impl Home {
    pub fn make(scratch: &Path, vendor: &Vendor, isolation: Option<&Isolation>) -> Result<Self> {
        let home = Self(run_home(scratch));
        files::remove(&home.0)?;
        files::create_private_dir(&home.0.join(vendor.folder))?;
        for File { theirs, ours, role } in (vendor.files)() {
            let ours = home.0.join(ours);
            files::create_private_dir(ours.parent().unwrap_or(&home.0))?;
            match (role, isolation) {
                (Role::Settings(kept), Some(_)) => {
                    let mut settings = read(&theirs)?;
                    settings.retain(|key, _| kept.contains(&key.as_str()));
                    write(&ours, settings)?;
                }
                _ if !theirs.exists() => {}
                (Role::Guidance, Some(_)) => {}
                (Role::Login | Role::Guidance, _) => symlink(theirs, ours)?,
                // The agent rewrites these as it starts.
                (Role::Settings(_) | Role::State, _) => {
                    files::write_atomically(&ours, files::read_text(&theirs)?.unwrap_or_default())?
                }
            }
        }
        if let Some(isolation) = isolation.filter(|_| !vendor.folder.is_empty()) {
            add_arm(&home.0.join(vendor.folder), vendor.settings_file, isolation)?;
        }
        Ok(home)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Drop for Home {
    fn drop(&mut self) {
        // What stays goes with the logs.
        let _ = files::remove(&self.0);
    }
}

/// What the links in a home lead to.
pub fn paths(all: &[File]) -> OwnPaths {
    let having = |role: Role| {
        let found = all.iter().filter(|it| it.role == role && it.theirs.exists());
        found.map(|it| it.theirs.clone()).collect()
    };
    OwnPaths { readable: having(Role::Guidance), writable: having(Role::Login) }
}

/// Fills `ours` with links to all that is in `theirs` and not yet there. The agent's commands
/// inherit the variable that moves a folder, and must still find other programs' files in it.
pub fn link_the_rest(theirs: &Path, ours: &Path) -> Result<()> {
    files::create_private_dir(ours)?;
    for entry in theirs.read_dir().into_iter().flatten().flatten() {
        let link = ours.join(entry.file_name());
        if link.symlink_metadata().is_err() {
            symlink(entry.path(), link)?;
        }
    }
    Ok(())
}

/// These agents allow comments in their JSON.
pub fn parse(text: &str) -> Result<Map<String, Value>> {
    Ok(json5::from_str(text)?)
}

/// Empty if there is no such file.
pub fn read(file: &Path) -> Result<Map<String, Value>> {
    let text = files::read_text(file)?.filter(|text| !text.trim().is_empty());
    parse(text.as_deref().unwrap_or("{}")).with_context(|| file.display().to_string())
}

fn write(file: &Path, settings: Map<String, Value>) -> Result<()> {
    match settings.is_empty() {
        true => Ok(()),
        false => files::write_atomically(file, Value::from(settings).to_string()),
    }
}

fn add_arm(folder: &Path, settings_file: &str, isolation: &Isolation) -> Result<()> {
    let mut settings = read(&folder.join(settings_file))?;
    settings.extend(parse(isolation.settings.unwrap_or("{}"))?);
    write(&folder.join(settings_file), settings)?;
    let mut skills = isolation.skills.iter();
    skills.try_for_each(|(name, from)| files::copy_tree(from, &folder.join("skills").join(name)))
}
