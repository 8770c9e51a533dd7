//! What happened in a conversation, from a line of any agent's transcript or event stream.

use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::claude::{self, home};
use super::codex;
use crate::system::files;

/// One line's news.
#[derive(Default)]
pub struct Entry {
    /// Names the line in every copy of the conversation, where the agent gives lines such a name.
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    pub session: Option<String>,
    pub cwd: Option<PathBuf>,
    pub events: Vec<TranscriptEvent>,
}

pub enum TranscriptEvent {
    /// No prompt in this conversation has a better claim to be the person's than this.
    Opening(Voice),
    Prompt(String, Voice),
    Call {
        id: String,
        act: Act,
    },
    Result {
        id: String,
        ended: Ended,
    },
    /// The person stopped the agent.
    Interrupt,
    /// The person ran a command themselves. Its output follows, without an exit code.
    PersonRan(String),
    PersonSaw(String),
}

/// Who wrote a prompt, from the most to the least certainly the person.
#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    serde::Serialize,
    serde::Deserialize,
)]
pub enum Voice {
    #[default]
    Typed,
    /// Given to a headless run, by the person's hand or by a script.
    Headless,
    /// Another agent, a plan or a skill.
    Other,
}

#[derive(Clone, Debug)]
pub enum Act {
    Run(String),
    /// `old` is empty for a new file, and both are if the agent does not tell.
    Change {
        tool: String,
        path: String,
        old: String,
        new: String,
    },
}

pub enum Ended {
    Passed(String),
    Failed(String),
    /// By the person, with what they typed.
    Rejected(Option<String>),
    /// It never ran, or its end is not known.
    Void,
}

/// Reads one line. Results are large, so those of calls that are not `awaited` may be left out.
pub fn read(line: &[u8], awaited: &dyn Fn(&str) -> bool) -> Option<Entry> {
    claude::transcript_events::read(line, awaited).or_else(|| codex::transcript_events::read(line))
}

/// Where the agents keep their transcripts.
pub fn transcript_folders() -> [PathBuf; 3] {
    [
        home::folder().join("projects"),
        codex::home().join("sessions"),
        codex::home().join("archived_sessions"),
    ]
}

pub fn is_transcript(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "jsonl")
}

/// Those at `place` or else in the agents' folders, and what could not be listed. The oldest is first,
/// so that an original is read before a copy of it.
pub fn transcripts(place: Option<&Path>) -> (Vec<PathBuf>, Vec<String>) {
    let usual = || transcript_folders().into_iter().filter(|folder| folder.exists()).collect();
    let folders: Vec<PathBuf> = place.map_or_else(usual, |place| vec![place.into()]);
    let mut found = vec![];
    let mut unreadable = vec![];
    for entry in folders.iter().flat_map(|folder| walkdir::WalkDir::new(files::resolve(folder))) {
        match entry {
            Ok(entry)
                if entry.path().is_file()
                    && (entry.depth() == 0 || is_transcript(entry.path())) =>
            {
                // Copying a folder keeps only the time of the last change.
                let file = entry.path().metadata();
                let times = file.iter().flat_map(|file| [file.created(), file.modified()]);
                found.push((times.flatten().min(), entry.into_path()));
            }
            Ok(_) => {}
            Err(error) => unreadable.push(error.to_string()),
        }
    }
    found.sort();
    (found.into_iter().map(|(_, path)| path).collect(), unreadable)
}

/// Whether `text` opens with a tag such as `<task-notification>`, as what a program inserts does.
pub(super) fn is_inserted(text: &str) -> bool {
    let tag = text.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|tag| {
        tag.contains(['-', '_']) && tag.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c))
    })
}
