//! What a person can ask for, through the command line or any other front end.
//!
//! An operation takes a typed request, returns a typed result and prints nothing. One that an
//! agent may not use takes a [`Permit`] or a [`Writer`], and neither can be had inside a slice.

mod access;
mod admit;
mod app;
pub mod backups;
pub mod brief;
pub mod check;
pub mod done;
pub mod improve;
pub mod inbox;
pub mod items;
pub mod live;
pub mod log;
pub mod memory;
pub mod plan;
pub mod preflight;
pub mod project;
pub mod queue;
pub mod recurring;
pub mod reports;
pub mod review;
pub mod run;
pub mod schedule;
pub mod setup;
pub mod start;
pub mod status_line;
pub mod study;
pub mod tasks;
pub mod tick;
pub mod today;

use anyhow::Result;

pub use access::{Permit, Writer};
pub use app::{App, settings};

use crate::store::health;
use crate::text::{Language, Problem, ProblemKind, redact, tr};

/// Gets what is being done, how much of it is done, and how much there is.
pub type ProgressBar = Box<dyn Fn(&str, u64, u64)>;

/// The front end, as an operation sees it while it works.
pub trait Caller {
    /// Gets the language of the settings, as soon as they are read.
    fn speak(&self, language: Language);

    /// Gets a line of progress, or a warning.
    fn note(&self, text: &str);

    /// Gets an error that the operation outlives, and what it does `instead`.
    fn warn(&self, error: &anyhow::Error, instead: &str);

    /// Something that shows a long step's progress, until it is dropped.
    fn progress_bar(&self) -> ProgressBar;

    /// The index of the label that the person picks. `None` if nobody is there to ask.
    fn choose(&self, question: &str, labels: Vec<String>) -> Result<Option<usize>>;
}

/// Any error of an operation, with its kind and a next step.
pub fn explain(error: &anyhow::Error) -> Problem {
    let (kind, hint) = match error.downcast_ref::<Problem>() {
        Some(problem) => (problem.kind, problem.hint.clone()),
        None if error.is::<rusqlite::Error>() => (ProblemKind::Store, health::remedy(error)),
        None if error.is::<crate::exec::Cancelled>() => (
            ProblemKind::Environment,
            tr!("run it again when you are ready", "都合のよいときに、もう一度実行してください"),
        ),
        None => (
            ProblemKind::Environment,
            tr!(
                "mend that and run the command again",
                "原因を取り除いてから、もう一度実行してください"
            ),
        ),
    };
    Problem { kind, message: redact::redact(&health::cause(error)), hint }
}
