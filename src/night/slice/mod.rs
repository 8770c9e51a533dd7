//! One slice of a task. `lifecycle.rs` has its steps in order.

pub mod branch;
pub mod budget;
pub mod confine;
pub mod context;
mod findings;
mod finish;
pub mod folder;
mod if_failing;
pub mod lifecycle;
pub mod model_choice;
mod parking;
pub mod prompt;
pub mod prove;
mod repair_prompt;
pub mod replies;
mod review;
mod run_agent;
pub mod self_review;
mod tests_first;
pub mod trial;
mod verdict;
