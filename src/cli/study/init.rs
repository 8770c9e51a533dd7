use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::json;

use super::mine::{self, Mining};
use crate::agent::{self, Effort, ModelNames};
use crate::cli::{Ui, choice};
use crate::config::DEFAULT_AGENT;
use crate::ops::App;
use crate::study::design::file::{self, Backend};
use crate::study::design::init::{Draft, Wish};
use crate::study::tasks;
use crate::system::files;
use crate::text::tr;

/// Make a study of an edited skill: its committed version against your working copy
///
/// With neither --tasks nor --selection, the tasks are mined from the repository.
#[derive(clap::Args)]
pub struct Args {
    dir: PathBuf,
    /// A skill's folder, or a folder of skills
    #[arg(long, value_name = "PATH", required = true)]
    skill: Vec<PathBuf>,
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
    /// [default: night.agent]
    #[arg(long, value_parser = agent::names(|agent| agent.capabilities().can_read_only))]
    agent: Option<String>,
    /// [default: sonnet, or codex.model]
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
    let place = |path: &PathBuf| {
        std::path::absolute(files::expand_home(path)).map(|path| files::resolve(&path))
    };
    let folder = place(&args.dir)?;
    let tasks = place(args.tasks.as_ref().unwrap_or(&folder.join("tasks")))?;
    let names = [args.agent.as_ref().unwrap_or(&app.config.night.agent), DEFAULT_AGENT];
    let chosen =
        names.into_iter().find_map(|name| app.config.built_in_agent(name)).context("no agent")?;
    let agent = &chosen.name;
    let usual_model = match chosen.capabilities().models {
        ModelNames::Own => chosen.settings.model.as_deref(),
        _ => Some("sonnet"),
    };
    let draft = Draft::of(Wish {
        folder: &folder,
        skills: &args.skill,
        baseline: args.baseline.as_deref(),
        tasks: &tasks,
        selection: args.selection.as_deref(),
        agent,
        model: args.model.as_deref().or(usual_model),
        effort: args.effort,
        backend: args.backend,
    })?;
    let mines = args.tasks.is_none() && args.selection.is_none();
    let mined = mines.then(|| args.mining.mine(None, &tasks, &app, ui)).transpose()?;
    let notes = draft.write()?;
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
        || Ok(json!({"folder": folder, "tasks": tasks::ids_in(&tasks), "mined": mined, "notes": notes})),
        || Ok(found.unwrap_or_default() + &next),
    )
}
