use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::mine::{self, Mining};
use crate::agent::Effort;
use crate::cli::{Ui, choice};
use crate::ops::study::init::{self, Made, Request};
use crate::ops::{App, Permit};
use crate::study::design::file::{self, Backend};
use crate::text::tr;

/// Make a study of an edited skill or instructions: the committed version against yours
///
/// With neither --tasks nor --selection, the tasks are mined from the repository.
#[derive(clap::Args)]
pub struct Args {
    dir: PathBuf,
    /// A skill's folder, or a folder of skills
    #[arg(long, value_name = "PATH", required_unless_present = "instructions")]
    skill: Vec<PathBuf>,
    /// The agent's file of instructions for the repository
    #[arg(long, value_name = "FILE")]
    instructions: Option<PathBuf>,
    /// The commit or the folder whose version is the baseline [default: HEAD; outside git, the
    /// skill as it is now]
    #[arg(long, value_name = "REVISION|FOLDER")]
    baseline: Option<String>,
    /// A folder of tasks in Harbor's format
    #[arg(long, value_name = "FOLDER")]
    tasks: Option<PathBuf>,
    /// A frozen selection, yonabe's or Agent Layer's, of the tasks in that folder
    #[arg(long, value_name = "FILE")]
    selection: Option<PathBuf>,
    /// A built-in agent, or a name under [agents] [default: night.agent, if that is built in]
    #[arg(long)]
    agent: Option<String>,
    /// [default: the agent's usual one]
    #[arg(long)]
    model: Option<String>,
    #[arg(
        long,
        default_value = "medium",
        ignore_case = true,
        value_parser = choice::of::<Effort>()
    )]
    effort: Effort,
    /// [default: local, if the tasks can run there]
    #[arg(long, ignore_case = true, value_parser = choice::of::<Backend>())]
    backend: Option<Backend>,
    #[command(flatten)]
    mining: Mining,
}

pub fn run(args: &Args, ui: &Ui) -> Result<()> {
    let app = App::open(ui)?;
    let request = Request {
        dir: &args.dir,
        skills: &args.skill,
        instructions: args.instructions.as_deref(),
        baseline: args.baseline.as_deref(),
        tasks: args.tasks.as_deref(),
        selection: args.selection.as_deref(),
        agent: args.agent.as_deref(),
        model: args.model.as_deref(),
        effort: args.effort,
        backend: args.backend,
        mining: args.mining.request(),
    };
    let Made { folder, task_ids, mined, notes } = init::run(Permit::get()?, &app, request, ui)?;
    notes.iter().for_each(|note| ui.note(note));
    let next = tr!(
        "Wrote {}. Set its [rules], and then see the price with:\n  yonabe study run {} --dry-run",
        "{} を作成しました。[rules] を決めてから、費用を確認してください:\n  yonabe study run {} \
         --dry-run",
        args.dir.join(file::FILE).display(),
        super::quoted(&args.dir)
    );
    let found = mined.as_ref().map(|mined| mine::describe(mined, &args.dir.join("tasks")) + "\n");
    ui.data(
        || Ok(json!({"folder": folder, "tasks": task_ids, "mined": mined, "notes": notes})),
        || Ok(found.unwrap_or_default() + &next),
    )
}
