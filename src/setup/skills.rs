//! Our skills in Claude Code's folder. Each ends in a checksum, by which we know an edited one.

use std::hash::Hasher;
use std::path::PathBuf;

use anyhow::Result;

use super::Changes;
use crate::agent::claude::home;
use crate::system::files;

const SKILLS: [(&str, &str); 2] = [
    ("yonabe-queue", include_str!("skills/queue.md")),
    ("yonabe-today", include_str!("skills/today.md")),
];
const SEAL: &str = "\n<!-- Written by `yonabe init`, which leaves it alone once you edit it. ";

/// `name` is how a shell reaches this binary.
pub fn install(name: &str, changes: &mut Changes) -> Result<()> {
    for (skill, template) in SKILLS {
        let file = file_of(skill);
        let wanted = sealed(&template.replace("{yonabe}", name));
        match files::read_text(&file)? {
            Some(found) if found == wanted => {}
            Some(found) if !is_untouched(&found) => changes.kept.push(file),
            _ => {
                files::write_atomically(&file, wanted)?;
                changes.changed.push(file);
            }
        }
    }
    Ok(())
}

pub fn uninstall(changes: &mut Changes) -> Result<()> {
    for file in SKILLS.map(|(skill, _)| file_of(skill)) {
        match files::read_text(&file)? {
            Some(found) if is_untouched(&found) => {
                files::remove(&file)?;
                // This fails, as it should, if the person keeps other files there.
                file.parent().map(std::fs::remove_dir);
                changes.changed.push(file);
            }
            Some(_) => changes.kept.push(file),
            None => {}
        }
    }
    Ok(())
}

fn file_of(skill: &str) -> PathBuf {
    home::folder().join("skills").join(skill).join("SKILL.md")
}

fn sealed(text: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    format!("{text}{SEAL}{:016x} -->\n", hasher.finish())
}

fn is_untouched(found: &str) -> bool {
    found.rsplit_once(SEAL).is_some_and(|(text, _)| sealed(text) == found)
}
