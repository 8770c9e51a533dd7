//! A task's pull request: opening it, following it, and cleaning up after it.

pub mod cleanup;
pub mod github;
pub mod land;
mod pre_push;
pub mod sync;
