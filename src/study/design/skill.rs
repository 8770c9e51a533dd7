//! A skill's folder, named by its content.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::study::fault::CellFault;
use crate::system::{digest, files};

pub const SKILL_FILE: &str = "SKILL.md";

pub struct Skill {
    pub name: String,
    pub folder: PathBuf,
    pub digest: String,
}

impl Skill {
    /// An agent knows it by its folder's name, or by the one in its front matter.
    pub fn is_among(&self, names: &BTreeSet<String>) -> bool {
        names.contains(&self.name)
            || self.front_matter("name").is_some_and(|name| names.contains(&name))
    }

    pub fn front_matter(&self, key: &str) -> Option<String> {
        let text = files::read_text(&self.folder.join(SKILL_FILE)).ok()??;
        let mut head =
            text.strip_prefix("---")?.lines().skip(1).take_while(|line| !line.starts_with("---"));
        head.find_map(|line| {
            Some(line.strip_prefix(key)?.strip_prefix(':')?.trim().trim_matches(['"', '\'']).into())
        })
    }

    /// Copies it, unless it has been edited since its cells were named.
    pub fn copy_to(&self, folder: &Path) -> Result<()> {
        files::copy_tree(&self.folder, folder)?;
        anyhow::ensure!(
            digest::of_folder(folder)? == self.digest,
            CellFault::SkillEdited { skill: self.name.clone() }
        );
        Ok(())
    }
}

/// The skill that `path` is, as its folder or its `SKILL.md`, or else those in it.
pub fn all_at(path: &Path) -> Result<Vec<Skill>> {
    let path = path.parent().filter(|_| path.ends_with(SKILL_FILE)).unwrap_or(path);
    let mut folders = vec![path.to_owned()];
    if !path.join(SKILL_FILE).is_file() {
        folders =
            path.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()).collect();
        folders.retain(|folder| folder.join(SKILL_FILE).is_file());
        folders.sort();
    }
    let skill = |named: PathBuf| {
        // The name is that of the link, if it is one.
        let folder = files::resolve(&named);
        let name =
            named.file_name().or(folder.file_name()).unwrap_or_default().to_string_lossy().into();
        Ok(Skill { name, digest: digest::of_folder(&folder)?, folder })
    };
    folders.into_iter().map(skill).collect()
}

/// The folder of each skill that an arm's `skills` name.
pub fn folders(study: &Path, skills: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut folders = vec![];
    for path in skills {
        let found = all_at(&study.join(files::expand_home(path)))?;
        folders.extend(found.into_iter().map(|skill| skill.folder));
    }
    Ok(folders)
}
