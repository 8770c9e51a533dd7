//! Making a study of an edited skill.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::mine;
use crate::agent::Effort;
use crate::config::DEFAULT_AGENT;
use crate::ops::{App, Caller, Permit};
use crate::study::design::arm_agent;
use crate::study::design::file::Backend;
use crate::study::design::init::{Draft, Options};
use crate::study::mine::Mined;
use crate::study::tasks;
use crate::system::files;
use crate::text::{ProblemKind, tr};

pub struct Request<'a> {
    pub dir: &'a Path,
    pub skills: &'a [PathBuf],
    pub instructions: Option<&'a Path>,
    /// A revision, or a folder, that has the baseline's skills.
    pub baseline: Option<&'a str>,
    pub tasks: Option<&'a Path>,
    pub selection: Option<&'a Path>,
    pub agent: Option<&'a str>,
    pub model: Option<&'a str>,
    pub effort: Effort,
    pub backend: Option<Backend>,
    /// Used with neither `tasks` nor a `selection`.
    pub mining: mine::Request<'a>,
}

pub struct Made {
    pub folder: PathBuf,
    pub task_ids: Vec<String>,
    pub mined: Option<Mined>,
    pub notes: Vec<String>,
}

pub fn run(permit: Permit, app: &App, request: Request, caller: &dyn Caller) -> Result<Made> {
    let place = |path: &Path| {
        std::path::absolute(files::expand_home(path)).map(|path| files::resolve(&path))
    };
    let folder = place(request.dir)?;
    let tasks = place(request.tasks.unwrap_or(&folder.join("tasks")))?;
    let usual = app.config.built_in_agent(&app.config.night.agent);
    let name = request.agent.or(usual.as_ref().map(|agent| &*agent.name)).unwrap_or(DEFAULT_AGENT);
    let agent = &arm_agent::named(&app.config, name).ok_or_else(|| {
        let cause = tr!("there is no agent `{name}`", "エージェント `{name}` はありません");
        ProblemKind::Usage.error(cause, arm_agent::names_hint(&app.config))
    })?;
    let usual_model = agent.settings.model.as_deref().or(agent.layout().study_model);
    let draft = Draft::of(Options {
        folder: &folder,
        skills: request.skills,
        instructions: request.instructions,
        baseline: request.baseline,
        tasks: &tasks,
        selection: request.selection,
        agent,
        model: request.model.or(usual_model),
        effort: request.effort,
        backend: request.backend,
    })?;
    let mines = request.tasks.is_none() && request.selection.is_none();
    let mined =
        mines.then(|| mine::run(permit, app, request.mining, &tasks, caller)).transpose()?;
    let notes = draft.write()?;
    Ok(Made { task_ids: tasks::ids_in(&tasks), folder, mined, notes })
}
