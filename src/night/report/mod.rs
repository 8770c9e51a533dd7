//! What became of a task, in words: for the terminal, the pull request, the morning and the
//! review page.

pub mod diff;
pub mod group;
pub mod morning;
pub mod next_step;
pub mod proof_text;
pub mod pull_request;
mod remarks;
pub mod screenshots;
mod sections;
pub mod status_text;
pub mod task_page;
