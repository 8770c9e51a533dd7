//! The person's own instructions and skills. The job sees them, and must not copy them into a
//! repository.

use std::path::Path;

use crate::agent::{self, Guidance};
use crate::study::design::skill::SKILL_FILE;
use crate::system::files;
use crate::text::{plain, redact};

const MAX_FILES: usize = 12;
const MAX_CHARS: usize = 6000;

pub struct OwnFile {
    /// As a proposal would name it.
    pub name: String,
    pub text: String,
}

pub fn read() -> Vec<OwnFile> {
    let folders = agent::guidance().filter_map(|guidance| Some((guidance, guidance.own_folder?())));
    let files = folders.flat_map(|(guidance, folder)| {
        names_in(&folder, guidance).into_iter().filter_map(move |name| {
            let text = files::read_text(&folder.join(&name)).ok()??;
            Some(OwnFile {
                name: format!("~/{}/{name}", guidance.folder),
                text: plain::head(&redact::redact(&text), MAX_CHARS).into(),
            })
        })
    });
    files.take(MAX_FILES).collect()
}

fn names_in(folder: &Path, guidance: &Guidance) -> Vec<String> {
    let skills = folder.join("skills").read_dir().into_iter().flatten().flatten();
    let skills = skills.map(|skill| format!("skills/{}/{SKILL_FILE}", skill.file_name().display()));
    guidance.instructions_files.iter().map(ToString::to_string).chain(skills).collect()
}
