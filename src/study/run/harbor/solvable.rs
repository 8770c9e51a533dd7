//! Showing, before an agent is paid, that a task's own solution passes in its container. One that
//! lacks a dependency would otherwise give every arm a score of 0.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::command;
use crate::config::Config;
use crate::exec::Scope;
use crate::study::design::study::Study;
use crate::study::fault::CellFault;
use crate::study::snapshot::{Metric, trial};
use crate::study::tasks::copy::SOLUTION;
use crate::study::tasks::{Task, verify};
use crate::system::{digest, files};
use crate::text::tr;

/// Each task that is not, with the cause. One that has passed is not tried again.
pub fn faults(
    study: &Study,
    config: &Config,
    mut tasks: Vec<&Task>,
    stage: &Path,
    is_cancelled: &dyn Fn() -> bool,
    tell: &dyn Fn(&str),
) -> Result<Vec<(String, CellFault)>> {
    tasks.retain(|task| task.folder.join(SOLUTION).exists() && !proof(study, task).exists());
    if tasks.is_empty() {
        return Ok(vec![]);
    }
    tell(&tr!(
        "trying the tasks' own solutions in their containers",
        "タスクの正解をコンテナで確認しています"
    ));
    let folder = study.folder.join("cells/solutions/job");
    files::remove(&folder)?;
    let scope = Scope::new(config, None, stage).cancelled_when(is_cancelled);
    let said = command::run(
        &scope,
        command::for_solutions(study, &tasks, stage, &folder)?,
        &folder.with_extension("log"),
    )?;
    files::remove(stage)?;
    scope.ensure_not_cancelled()?;
    let trials = trial::readable_in(&folder).collect::<Vec<_>>();
    let mut faults = vec![];
    for task in tasks {
        let cause = match trials.iter().find(|(_, trial)| trial.folder_name() == task.id) {
            Some((_, trial)) if trial.results().value(Metric::F2p) == Some(1.0) => {
                files::write_atomically(&proof(study, task), "")?;
                continue;
            }
            Some((path, trial)) => trial.cell_fault().unwrap_or_else(|| {
                let output = files::read_text(&path.with_file_name("verifier/test-stdout.txt"));
                verify::unsolvable(&output.ok().flatten().unwrap_or_default())
            }),
            None => CellFault::NoJobResult { output: said.clone() },
        };
        faults.push((task.id.clone(), cause));
    }
    Ok(faults)
}

fn proof(study: &Study, task: &Task) -> PathBuf {
    let backend = study.design.backend;
    let harbor = &study.design.harbor;
    study.folder.join("cells/solutions").join(digest::of(&json!([
        task.digest,
        backend,
        harbor.environment,
        harbor.args
    ])))
}
