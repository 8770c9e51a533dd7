//! A task's pull request: opening it, following it, and cleaning up after it.

pub mod cleanup;
pub mod land;
pub mod sync;
