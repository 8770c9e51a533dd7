//! A task's pull request: opening it, keeping it mergeable, and cleaning up after it.

mod ci;
pub mod cleanup;
mod incoming;
pub mod land;
pub mod location;
pub mod notice;
mod pre_push;
pub mod ready;
pub mod repair;
pub mod reprove;
mod reviews;
pub mod sync;
mod tips;
