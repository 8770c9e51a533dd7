//! Memory, which has a store of its own.

mod change;
mod ingest;
mod project;

pub use change::{Add, Forget, Writer, add, forget, import, prepare};
pub use ingest::{Unfinished, ingest, ingest_everything, upkeep};
pub use project::{Found, Project};
