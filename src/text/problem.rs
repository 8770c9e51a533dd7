//! Errors that the person can act on.

use serde::Serialize;

/// An error with a kind for scripts and a next step for people.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub kind: ProblemKind,
    pub message: String,
    pub hint: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ProblemKind {
    Usage,
    Input,
    Config,
    NotFound,
    /// The request does not fit the state that things are in.
    State,
    Busy,
    Store,
    Environment,
    /// Not allowed for the caller, such as an agent inside a slice.
    Refused,
}

impl ProblemKind {
    pub fn error(self, message: String, hint: String) -> anyhow::Error {
        Problem { kind: self, message, hint }.into()
    }
}

/// The candidate that `word` most resembles.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let similarity = |candidate: &str| strsim::jaro_winkler(&word, &candidate.to_lowercase());
    candidates.into_iter().max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}
