//! Unattended work: choosing a task, running a slice of it, proving and landing the result.

pub mod base_trial;
pub mod collisions;
pub mod context;
mod done_by_hand;
pub mod issues;
pub mod learning;
mod notify;
pub mod preflight;
pub mod probe;
pub mod pull_requests;
pub mod report;
mod runner;
pub mod scheduler;
pub mod slice;
pub mod slots;
pub mod takeover;
mod tick;
mod upkeep;

pub use done_by_hand::claim_by_hand;
pub use runner::{Runner, work};
pub use slice::folder::{SliceDir, tidy};
