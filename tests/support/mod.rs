//! What the tests and the benchmarks share.

#![allow(dead_code, unused_imports, reason = "the tests and the benchmarks each use a part")]

mod agent;
mod assertions;
mod commands;
mod conversation;
mod data;
pub mod endpoint;
mod process;
pub mod snapshot;
pub mod study;
pub mod talk;
mod world;

pub use agent::*;
pub use assertions::*;
pub use conversation::*;
pub use data::*;
pub use process::*;
pub use world::*;
