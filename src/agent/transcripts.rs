//! Finding and reading the transcripts of every built-in agent.

use std::path::{Path, PathBuf};

use super::built_in;
use super::transcript_event::Entry;
use crate::system::files;
use crate::text::json;

/// Reads one line. Results are large, so those of calls that are not `awaited` may be left out.
pub fn read(line: &[u8], awaited: &dyn Fn(&str) -> bool) -> Option<Entry> {
    let line = json::without_lone_surrogates(line);
    built_in().iter().find_map(|agent| agent.read_transcript(&line, awaited))
}

/// Whether a line is one of those that a conversation has even if nothing was said in it.
pub fn is_bookkeeping(line: &[u8]) -> bool {
    let line: serde_json::Value = serde_json::from_slice(line).unwrap_or_default();
    let is_index = ["summary", "file-history-snapshot"].iter().any(|kind| line["type"] == *kind);
    is_index || line["sessionId"].is_string() && line["message"].is_null()
}

/// Where the agents keep their transcripts.
pub fn folders() -> Vec<PathBuf> {
    built_in().iter().flat_map(|agent| agent.transcript_folders()).collect()
}

pub fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "jsonl")
}

/// Those at `place` or else in the agents' folders, and what could not be listed. The oldest is
/// first, so that an original is read before a copy of it.
pub fn find(place: Option<&Path>) -> (Vec<PathBuf>, Vec<String>) {
    let usual = || folders().into_iter().filter(|folder| folder.exists()).collect();
    let places: Vec<PathBuf> = place.map_or_else(usual, |place| vec![place.into()]);
    let mut found = vec![];
    let mut unreadable = vec![];
    let walk = |folder: &PathBuf| walkdir::WalkDir::new(files::resolve(folder)).follow_links(true);
    for entry in places.iter().flat_map(walk) {
        match entry {
            Ok(entry)
                if entry.path().is_file()
                    && (entry.depth() == 0 || is_transcript(entry.path())) =>
            {
                // Copying a folder keeps only the time of the last change.
                let file = entry.path().metadata();
                let times = file.iter().flat_map(|file| [file.created(), file.modified()]);
                found.push((times.flatten().min(), files::resolve(entry.path())));
            }
            Ok(_) => {}
            Err(error) if error.loop_ancestor().is_some() => {}
            Err(error) => unreadable.push(match error.path().zip(error.io_error()) {
                Some((path, cause)) => format!("{}: {cause}", path.display()),
                None => error.to_string(),
            }),
        }
    }
    found.sort();
    // Two links may lead to one file.
    found.dedup();
    (found.into_iter().map(|(_, path)| path).collect(), unreadable)
}
