//! The back ends with containers: Harbor and Pier.

mod command;
pub mod job;
pub mod solvable;
