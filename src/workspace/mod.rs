//! Where the work happens: the base, the worktree, and what the diff contains.
//! Nothing here writes to the person's checkout or moves their branches.

pub mod base;
pub mod changes;
pub mod clone;
mod clone_config;
pub mod git_dir;
mod includes;
mod lfs;
mod nested;
pub mod scan;
pub mod snapshot;
pub mod stage;
pub mod tree;
pub mod worktree;

pub use includes::{Includes, is_installed};
pub use worktree::{Conflict, Worktree};
