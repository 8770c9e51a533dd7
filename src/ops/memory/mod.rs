//! Memory, which has a store of its own.

mod change;
mod ingest;
mod project;
mod rules;

pub use change::{Add, Forget, Writer, add, forget, import, prepare, unwanted};
pub use ingest::{Unfinished, ingest, ingest_everything, upkeep};
pub use project::{Found, Project};
pub use rules::{Decision, Promoted, Proposed, Review, decide, promote, propose, review};
