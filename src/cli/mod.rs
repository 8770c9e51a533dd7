//! The command line. Each command has a file that parses, calls and prints.

mod brief;
mod check;
mod choice;
mod completions;
mod config;
mod demo;
mod doctor;
mod document;
mod done;
mod improve;
mod init;
mod input;
mod memory;
mod morning;
mod plan;
mod progress;
mod project;
mod queue;
#[cfg(test)]
mod reference;
mod restore;
mod retro;
mod review;
mod run;
mod schedule;
mod start;
mod status;
mod statusline;
mod study;
mod table;
mod task_args;
mod task_text;
mod tick;
mod today;
mod ui;
mod work;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::ops::{self, App, Permit};
use crate::system::clock;
use crate::text::Language;
use ui::Ui;

/// Runs a coding agent's queued tasks unattended and lands verified draft pull requests
#[derive(Parser)]
#[command(
    name = "yonabe",
    version,
    after_help = "Try `yonabe demo`: it needs no account and no network."
)]
struct Cli {
    /// Print data, and any error, as JSON
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Review(review::Args),
    /// Set up a repository for tasks
    #[command(subcommand)]
    Project(project::Command),
    Brief(brief::Args),
    /// Keep the queue of tasks, across all projects
    #[command(subcommand)]
    Queue(queue::Command),
    Tick(tick::Args),
    Check(check::Args),
    Done(done::DoneArgs),
    Defer(done::DeferArgs),
    /// Manage the timer that ticks every quarter of an hour
    #[command(subcommand)]
    Schedule(schedule::Command),
    Morning(morning::Args),
    /// Show quota, spend, the queue, and why nothing is running
    Status,
    Start(start::Args),
    /// Today's list in plan.md
    #[command(subcommand)]
    Today(today::Command),
    /// The plan that opens the gate for an item or a conversation
    #[command(subcommand)]
    Plan(plan::Command),
    Memory(memory::Args),
    /// Measure, for a few dollars, whether a change to skills helps
    #[command(subcommand)]
    Study(study::Command),
    Improve(improve::Args),
    Retro(retro::Args),
    Init(init::Args),
    /// Take our hooks, status line and skills out of Claude Code, and remove the timer; data is
    /// kept
    Uninstall,
    Doctor(doctor::Args),
    Restore(restore::Args),
    /// Show the whole loop in a scratch repository, with a script standing in for the agent
    Demo,
    /// Show the settings
    #[command(subcommand)]
    Config(config::Command),
    Completions(completions::Args),
    /// Answer one of the agent's hook events, given as JSON on standard input
    Hook,
    Statusline(statusline::Args),
    /// Wait until tonight's last task has ended; this runs under the sleep inhibitor
    #[command(hide = true)]
    StayAwake,
    #[command(hide = true)]
    Work(work::Args),
}

impl Command {
    /// Whether an agent may run it. A new command is refused unless it is listed here.
    fn is_allowed_in_a_slice(&self) -> bool {
        match self {
            Self::Check(_)
            | Self::Done(_)
            | Self::Defer(_)
            | Self::Hook
            | Self::Status
            | Self::Demo
            | Self::Completions(_)
            | Self::Config(_) => true,
            Self::Queue(command) => command.only_reads(),
            Self::Memory(args) => args.is_for_agents_too(),
            Self::Plan(plan::Command::Show(_))
            | Self::Today(today::Command::Show | today::Command::Pace) => true,
            _ => false,
        }
    }
}

pub fn run(hook: fn() -> ExitCode) -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return ui::usage_error(&error),
    };
    let ui = Ui { json: cli.json };
    ui.speak(Language::of_locale());
    dispatch(cli.command, &ui, hook).unwrap_or_else(|error| ui.fail(&error))
}

fn dispatch(command: Command, ui: &Ui, hook: fn() -> ExitCode) -> Result<ExitCode> {
    // The operations refuse too. This comes before any file is read or question asked, and covers
    // the commands that only calculate.
    if !command.is_allowed_in_a_slice() {
        Permit::get()?;
    }
    clock::start()?;
    match command {
        Command::Run(args) => return run::run(args, ui),
        Command::Check(_) => return check::run(ui),
        Command::Hook => return Ok(hook()),
        Command::Queue(command) => return queue::run(command, ui),
        Command::Schedule(command) => schedule::run(&command, ui),
        Command::Morning(args) => morning::run(&args, ui),
        Command::Review(args) => review::run(&args, ui),
        Command::Project(command) => project::run(command, ui),
        Command::Status => status::run(ui),
        Command::StayAwake => ops::schedule::stay_awake(Permit::get()?, &App::open(ui)?),
        Command::Work(args) => work::run(&args, ui),
        Command::Tick(args) => tick::run(&args, ui),
        Command::Done(args) => done::done(args, ui),
        Command::Defer(args) => done::defer(args, ui),
        Command::Start(args) => start::run(args, ui),
        Command::Today(command) => today::run(&command, ui),
        Command::Plan(command) => plan::run(command, ui),
        Command::Memory(args) => memory::run(&args, ui),
        Command::Study(command) => return study::run(&command, ui),
        Command::Brief(args) => brief::run(args, ui),
        Command::Improve(args) => improve::run(args, ui),
        Command::Retro(args) => retro::run(&args, ui),
        Command::Init(args) => init::init(&args, ui),
        Command::Uninstall => init::uninstall(ui),
        Command::Doctor(args) => return doctor::run(&args, ui),
        Command::Restore(args) => restore::run(&args, ui),
        Command::Statusline(args) => statusline::run(&args, ui),
        Command::Completions(args) => completions::run(&args, ui),
        Command::Demo => demo::run(ui),
        Command::Config(command) => config::run(&command, ui),
    }?;
    Ok(ExitCode::SUCCESS)
}
