//! Looking up similar experiences, and recording what is injected from them.

pub mod advice;
pub mod eval;
mod inject;
mod lookup;
pub mod recurring;
mod search;
mod similarity;
pub mod wording;

pub use inject::Recalled;
pub use lookup::{Context, Lookup};
pub use search::Searcher;
