//! The binary, run as a user runs it, in one test program.

mod frame;
mod gate;
mod import;
mod landing;
mod proof;
mod queue;
mod setup;
mod slice;
mod start;
#[path = "../support/mod.rs"]
mod support;
mod today;
