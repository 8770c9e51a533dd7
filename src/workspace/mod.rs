//! Where the work happens: the base, the worktree, and what the diff contains.
//! Nothing here writes to the person's checkout or moves their branches.

mod added_text;
pub mod base;
pub mod changes;
pub mod clone;
pub mod clone_config;
mod commits;
pub mod git_dir;
mod includes;
pub mod lfs;
pub mod merge;
mod nested;
pub mod patch;
pub mod remotes;
pub mod scan;
pub mod screenshots;
pub mod snapshot;
pub mod stage;
pub mod submodules;
pub mod tree;
mod versions;
pub mod worktree;

pub use commits::CommitRules;
pub use includes::{Includes, is_build_output, is_installed};
pub use worktree::{Conflict, Worktree};
