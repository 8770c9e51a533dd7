//! Where the work happens: the base, the worktree, and what the diff contains.
//! Nothing here writes to the person's checkout or moves their branches.

pub mod base;
pub mod changes;
mod includes;
pub mod scan;
pub mod snapshot;
pub mod tree;
pub mod worktree;

pub use includes::{Includes, is_installed};
pub use worktree::{Conflict, Worktree};
