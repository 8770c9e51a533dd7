//! The command line of one job, and the files that it refers to.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::agent::Container;
use crate::exec::{Event, Lines, Log, Scope, Signal, Stop};
use crate::study::design::arm::Arm;
use crate::study::design::arm_memory;
use crate::study::design::file::{Backend, Harbor};
use crate::study::design::plan::Cell;
use crate::study::design::study::Study;
use crate::study::run::Runner;
use crate::study::tasks::{self, Task};
use crate::system::{files, process};
use crate::text::{plain, tr};

const KEPT_CHARS: usize = 400;
/// A second signal would abort the stopping of containers, some of which are billed.
const CLEAN_UP: Duration = Duration::from_secs(90);

/// All of `batch` are of one arm. The job's results go to `job`.
pub fn for_cells(runner: &Runner, batch: &[&Cell], cap_usd: f64, job: &Path) -> Result<Command> {
    let study = &runner.plan.study;
    let arm = runner.plan.arm(batch[0]);
    let stage = runner.workplace();
    files::remove(&stage)?;
    batch.iter().try_for_each(|cell| stage_task(runner, cell, &stage))?;
    arm.skills
        .iter()
        .try_for_each(|skill| skill.copy_to(&stage.join("skills").join(&skill.name)))?;

    let mut command = for_staged(study, &stage, job);
    command.args(arm.model.iter().flat_map(|model| ["-m", model]));
    command.args(["--ak", &format!("reasoning_effort={}", arm.effort)]);
    if let Some(option) = container(arm)?.cap_option {
        // In quotes, or it would be read as a number, which the option refuses.
        command.args(["--ak", &format!("{option}=\"{cap_usd}\"")]);
    }
    match study.design.backend {
        Backend::Pier => for_pier(&mut command, arm, &stage)?,
        _ => for_harbor(&mut command, arm, &stage)?,
    }
    command.args(&study.design.harbor.args);
    Ok(command)
}

/// Runs each task's own solution in place of an agent.
pub fn for_solutions(study: &Study, tasks: &[&Task], stage: &Path, job: &Path) -> Result<Command> {
    files::remove(stage)?;
    tasks
        .iter()
        .try_for_each(|task| files::copy_tree(&task.folder, &stage.join("tasks").join(&task.id)))?;
    let mut command = for_staged(study, stage, job);
    command.args(["-a", "oracle"]).args(&study.design.harbor.args);
    Ok(command)
}

fn for_staged(study: &Study, stage: &Path, job: &Path) -> Command {
    let backend = study.design.backend;
    let Harbor { environment, concurrency, .. } = &study.design.harbor;
    let mut command = process::command(backend.to_string());
    command.arg("run").arg("-p").arg(stage.join("tasks"));
    command
        .arg("-o")
        .arg(job.parent().unwrap_or(job))
        .arg("--job-name")
        .arg(job.file_name().unwrap_or_default());
    command.args(["-k", "1", "-n", &concurrency.to_string(), "-y", "--quiet"]);
    let is_class = backend == Backend::Pier && environment.contains(':');
    command.args([if is_class { "--environment-import-path" } else { "--env" }, environment]);

    command.env("HARBOR_TELEMETRY", "0").current_dir(&study.folder);
    command
}

/// Returns the end of what it printed, all of which goes to `log`.
pub fn run(scope: &Scope, command: Command, log: &Path) -> Result<String> {
    let mut log = Log::append_to(log, &scope.redactor)?;
    let mut said = String::new();
    let mut job = scope.spawn(command, Lines::Text)?;
    loop {
        match job.next_event()? {
            Event::Stdout(line) | Event::Stderr(line) => {
                // A traceback comes in boxes.
                said += &line.replace(|c| ('─'..='╿').contains(&c), "");
                said = plain::tail(said.trim(), KEPT_CHARS).into_owned() + "\n";
                // The job's own folder has the results.
                let _ = log.write(&line);
            }
            Event::Tick if scope.is_cancelled() => {
                job.stop(Stop { signal: Some(Signal::INT), grace: CLEAN_UP })
            }
            Event::Tick => {}
            Event::Exited(_) => break,
        }
    }
    scope.end();
    Ok(said.trim().into())
}

pub fn container(arm: &Arm) -> Result<&'static Container> {
    let name = &arm.agent.name;
    arm.agent.layout().container.as_ref().with_context(|| {
        tr!("{name} cannot run in a container", "{name} はコンテナでは実行できません")
    })
}

/// A container has no place for an arm's instructions and memory but the task's own instruction.
fn stage_task(runner: &Runner, cell: &Cell, stage: &Path) -> Result<()> {
    let arm = runner.plan.arm(cell);
    let task = runner.plan.task(cell);
    let folder = stage.join("tasks").join(&task.id);
    let home = stage.join("memory").join(&task.id);
    files::copy_tree(&task.folder, &folder)?;
    let instruction = match runner.plan.memories.get(&task.id).filter(|_| arm.memory) {
        Some(lines) => arm_memory::instruction_with(lines, task, &home, &folder)?,
        None => task.instruction.clone(),
    };
    let parts: Vec<String> =
        [arm.invocation(true) + &instruction].into_iter().chain(arm.instructions.clone()).collect();
    Ok(std::fs::write(folder.join(tasks::INSTRUCTION), parts.join("\n\n"))?)
}

fn for_harbor(command: &mut Command, arm: &Arm, stage: &Path) -> Result<()> {
    command.args(["-a", container(arm)?.name]);
    for skill in &arm.skills {
        command.arg("--skill").arg(stage.join("skills").join(&skill.name));
    }
    if let Some(settings) = &arm.settings {
        let file = stage.join(container(arm)?.settings_file);
        files::write_atomically(&file, settings)?;
        command.arg("--ak").arg(OsString::from_iter(["config=".as_ref(), file.as_os_str()]));
    }
    Ok(())
}

/// `--mounts-json` would replace the mounts through which Pier gets its logs, so skills come with
/// an agent class.
fn for_pier(command: &mut Command, arm: &Arm, stage: &Path) -> Result<()> {
    if arm.skills.is_empty() {
        command.args(["-a", container(arm)?.name]);
        return Ok(());
    }
    let Container { pier_module, pier_class, .. } = container(arm)?;
    let source = format!(
        "{}\n\nfrom {pier_module} import {pier_class}\n\n\n\
         class Agent(WithSkills, {pier_class}):\n    pass\n",
        include_str!("pier_agents.py")
    );
    files::write_atomically(&stage.join("yonabe_agents.py"), source)?;
    let theirs = std::env::var_os("PYTHONPATH");
    let path = std::env::join_paths(
        [stage.into()].into_iter().chain(theirs.iter().flat_map(std::env::split_paths)),
    )?;
    command.args(["--agent-import-path", "yonabe_agents:Agent"]).env("PYTHONPATH", path);
    Ok(())
}
