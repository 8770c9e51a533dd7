//! The formats and command lines of Harbor and Pier.

mod command;
pub mod job;
pub mod solvable;
pub mod trial;
