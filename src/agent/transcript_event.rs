//! What happened in a conversation, from a line of any agent's transcript or event stream.

use std::path::PathBuf;

use jiff::Timestamp;

/// One line's news.
#[derive(Default)]
pub struct Entry {
    /// Names the line in every copy of the conversation, where the agent gives lines such a name.
    pub id: Option<String>,
    pub at: Option<Timestamp>,
    pub session: Option<String>,
    pub cwd: Option<PathBuf>,
    pub events: Vec<TranscriptEvent>,
    /// Whether the agent would have marked a long paste in this line's prompt.
    pub marks_pastes: bool,
    /// The name of something that we should have been able to read, and could not.
    pub unknown: Option<String>,
}

pub enum TranscriptEvent {
    /// No prompt in this conversation has a better claim to be the person's than this.
    Opening(Voice),
    /// Pasted lines are quoted with `>`, where the agent has marked them.
    Prompt(String, Voice),
    Call {
        id: String,
        act: Act,
    },
    Result {
        id: String,
        ended: Ended,
    },
    /// The call goes on as a process, whose end a later call will bring.
    Detached {
        id: String,
        process: String,
    },
    /// This call asks after that process.
    Polled {
        id: String,
        process: String,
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

/// Whether `text` opens with a tag such as `<task-notification>`, as what a program inserts does.
pub(super) fn is_inserted(text: &str) -> bool {
    let tag = text.trim_start().strip_prefix('<').and_then(|rest| rest.split(['>', ' ']).next());
    tag.is_some_and(|tag| {
        tag.contains(['-', '_']) && tag.chars().all(|c| c.is_ascii_lowercase() || "-_".contains(c))
    })
}
