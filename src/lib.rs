//! Runs a coding agent's queued tasks unattended and lands verified draft pull requests.
//!
//! The library exposes only the entry point of the `yonabe` binary.

mod activity;
mod agent;
mod brief;
mod check;
mod cli;
mod config;
mod day;
mod demo;
mod exec;
mod forge;
mod hook;
mod improve;
mod memory;
mod night;
mod ops;
mod proof;
mod quota;
mod report;
mod retro;
mod routing;
mod run;
mod setup;
mod stats;
mod status;
mod store;
mod study;
mod system;
mod task;
mod text;
mod web;
mod workspace;

use std::process::ExitCode;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let args: Vec<_> = std::env::args_os().skip(1).collect();
    let wants_help = args.iter().any(|arg| arg == "--help" || arg == "-h");
    // A hook must not reach clap, whose usage error (2) would block the agent.
    if args.first().is_some_and(|command| command == "hook") && !wants_help {
        return hook::run();
    }
    if args.first().is_some_and(|command| command == exec::init::COMMAND) {
        return exec::init::run();
    }
    cli::run(hook::run)
}
