//! Where the work happens: the base, the worktree, setup and check, and what the diff contains.
//! Nothing here writes to the person's checkout or moves their branches.

pub mod base;
pub mod changes;
mod clean_checkout;
mod environment;
mod includes;
pub mod scan;
pub mod shell;
pub mod snapshot;
mod worktree;

pub use clean_checkout::CleanCheckout;
pub use environment::Environment;
pub use includes::Includes;
pub use worktree::{Conflict, Worktree};
