//! The binary, run as a user runs it, in one test program.

mod frame;
mod import;
mod landing;
mod proof;
mod queue;
mod slice;
#[path = "../support/mod.rs"]
mod support;
