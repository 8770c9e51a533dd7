//! `yonabe memory`.

mod change;
mod eval;
mod ingest;
mod look;
mod recipe;
mod rules;
mod search;
mod why;

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

pub use ingest::summary as ingest_summary;

use super::Ui;
use crate::ops::memory::{self, Project, Unfinished, Writer};
use crate::ops::{self, Permit};

/// Recipes for errors, your rules and notes, and what worked before
#[derive(clap::Args)]
pub struct Args {
    /// A folder, or a name under [projects] [default: the current folder's]
    #[arg(short, long, global = true)]
    project: Option<String>,
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Count what is remembered, and how often memory has fired
    Stats,
    Search(search::Args),
    Show(look::ShowArgs),
    Why(why::Args),
    Add(change::AddArgs),
    Propose(rules::ProposeArgs),
    Review(rules::ReviewArgs),
    Promote(rules::PromoteArgs),
    Forget(change::ForgetArgs),
    /// Print the project's memory as JSON Lines that `memory import` reads
    Export,
    /// Take in an export or an episodes.jsonl, all or nothing
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Learn from the transcripts that the agents have kept
    ///
    /// With --project it reads only that project's, and those under PATH whose folder is gone.
    Ingest {
        /// A transcript or a folder [default: the agents' own folders]
        path: Option<PathBuf>,
        /// Also read again what was read before. What you have forgotten stays forgotten
        #[arg(long)]
        again: bool,
    },
    /// Make the embedder ready: download the local model if it is set, and embed what waits
    Prepare,
    Eval(eval::Args),
    /// Finish what a hook had no time for
    #[command(hide = true)]
    Upkeep {
        #[arg(requires = "session")]
        transcript: Option<PathBuf>,
        session: Option<String>,
        #[arg(long)]
        ended: bool,
    },
}

impl Args {
    pub fn is_for_agents_too(&self) -> bool {
        use Command::{Propose, Show, Stats, Why};
        self.project.is_none() && matches!(self.command, Stats | Show(_) | Why(_) | Propose(_))
    }
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let (paths, config) = ops::settings(ui)?;
    let name = args.project.as_deref();
    let project = || Project::open(&config, &paths, name);
    let writer = || Writer::open(&config, &paths, name);
    match &args.command {
        Command::Stats => look::stats(&project()?, ui),
        Command::Search(args) => search::run(args, &project()?, ui),
        Command::Show(args) => look::show(args, &project()?, ui),
        Command::Why(args) => why::run(args, &project()?, ui),
        Command::Propose(args) => rules::propose(args, &config, &paths, name, ui),
        Command::Review(args) => rules::review(args, &writer()?, ui),
        Command::Promote(args) => rules::promote(args, &writer()?, ui),
        Command::Add(args) => change::add(args, &writer()?, ui),
        Command::Forget(args) => change::forget(args, &writer()?, ui),
        Command::Export => look::export(&config, &paths, name, ui),
        Command::Import { file } => change::import(file, &writer()?, ui),
        Command::Ingest { path, again } => {
            let report =
                memory::ingest(Permit::get()?, &config, &paths, path.as_deref(), name, *again, ui)?;
            ui.data(|| Ok(json!(report)), || Ok(ingest_summary(&report)))
        }
        Command::Prepare => change::prepare(&writer()?, ui),
        Command::Eval(args) => eval::run(args, &config, &paths, ui),
        Command::Upkeep { transcript, session, ended } => {
            let folder =
                std::path::absolute(name.map_or(".".into(), |name| config.folder_of(name)))?;
            let left = transcript.clone().zip(session.clone()).map(|(transcript, session)| {
                Unfinished { transcript, session, folder, ended: *ended }
            });
            memory::upkeep(Permit::get()?, &config, &paths, left)
        }
    }
}
