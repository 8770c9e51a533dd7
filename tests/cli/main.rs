//! The binary, run as a user runs it, in one test program.

mod allowance;
mod architecture;
mod brief;
mod command_line;
mod demo;
mod evening;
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
mod settings;
mod setup;
mod slice;
mod start;
mod stores;
mod study_mine;
mod study_report;
mod study_run;
mod study_select;
#[path = "../support/mod.rs"]
mod support;
mod timer;
mod today;
