//! The binary, run as a user runs it, in one test program.

mod allowance;
mod brief;
mod evening;
mod frame;
mod gate;
mod import;
mod improve;
mod landing;
mod memory_advice;
mod memory_commands;
mod memory_endpoints;
mod memory_learning;
mod memory_night;
mod morning;
mod outcomes;
mod outputs;
mod proof;
mod queue;
mod recovery;
mod retro;
mod review;
mod setup;
mod slice;
mod snapshots;
mod start;
mod stores;
mod study_mine;
mod study_report;
mod study_run;
#[path = "../support/mod.rs"]
mod support;
mod timer;
mod today;
