//! Looking up similar experiences, and recording what is injected from them.

pub mod advice;
mod attempts;
mod audience;
pub mod eval;
mod fitness;
mod inject;
mod lookup;
pub mod recipes;
pub mod recurring;
mod search;
mod similarity;
pub mod wording;

pub use audience::{Audience, Recalled};
pub use lookup::{Context, Lookup};
pub use search::Searcher;
