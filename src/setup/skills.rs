//! Our skills in Claude Code's folder. Each ends in a checksum, by which we know an edited one.
//!
//! They are the plugin's, in folders named as Claude Code names those: of two skills with one
//! name, it lists only the person's own.

use std::hash::Hasher;
use std::path::PathBuf;

use anyhow::Result;

use super::Changes;
use crate::agent::claude::home;
use crate::system::files;

const SKILLS: [(&str, &str); 2] = [
    ("queue", include_str!("../../plugin/skills/queue/SKILL.md")),
    ("today", include_str!("../../plugin/skills/today/SKILL.md")),
];
const FILE: &str = "SKILL.md";
const SEAL: &str = "\n<!-- Written by `yonabe init`, which leaves it alone once you edit it. ";

/// `name` is how a shell reaches this binary.
pub fn install(name: &str, changes: &mut Changes) -> Result<()> {
    for (skill, text) in SKILLS {
        let [folder, earlier] = folders_of(skill);
        if earlier.exists() && !folder.exists() {
            std::fs::rename(&earlier, &folder)?;
            changes.changed.push(earlier);
        }
        let file = folder.join(FILE);
        let wanted = sealed(&outside_the_plugin(text, name));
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
    for file in SKILLS.iter().flat_map(|(skill, _)| folders_of(skill)).map(|it| it.join(FILE)) {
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

/// A skill that does not hide the plugin's.
pub fn under_earlier_name() -> Option<PathBuf> {
    let earlier = SKILLS.map(|(skill, _)| folders_of(skill)).map(|[_, earlier]| earlier);
    earlier.into_iter().find(|folder| folder.join(FILE).exists())
}

/// Where it goes, and where the first release put it.
fn folders_of(skill: &str) -> [PathBuf; 2] {
    [':', '-'].map(|joint| home::folder().join(format!("skills/yonabe{joint}{skill}")))
}

/// No plugin's name stands before its own there, and the binary need not be on PATH.
fn outside_the_plugin(text: &str, name: &str) -> String {
    text.replacen("\nname: ", "\nname: yonabe-", 1)
        .replace("yonabe queue ", &format!("{name} queue "))
        .replace("yonabe today ", &format!("{name} today "))
}

fn sealed(text: &str) -> String {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(text.as_bytes());
    format!("{text}{SEAL}{:016x} -->\n", hasher.finish())
}

fn is_untouched(found: &str) -> bool {
    found.rsplit_once(SEAL).is_some_and(|(text, _)| sealed(text) == found)
}
