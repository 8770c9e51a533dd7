//! What became of a task, in words: for the terminal, the pull request and the morning.

pub mod morning;
pub mod next_step;
pub mod proof_text;
pub mod pull_request;
mod remarks;
pub mod status_text;
