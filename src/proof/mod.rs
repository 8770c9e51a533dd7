//! Whether a task's check proves its change, test by test.
//!
//! The check runs on the base, on the commit, on the commit with the base's tests and scripts, and
//! on the commit without its code. `split.rs` makes the last two, and `compare.rs` reads the
//! results.

mod base;
mod compare;
mod examination;
mod foreign;
pub mod frozen;
mod hunks;
mod inline;
mod locate;
mod probe;
mod runs;
mod scripts;
mod split;

pub use base::Unrunnable;
pub use compare::{is_listed, unexcused};
pub use examination::Depth;
pub use inline::Graft;
pub use runs::Prover;
pub use split::{File, Role, Split, code_lines, graft};
