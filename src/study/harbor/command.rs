//! The command line of one job, and the files that it refers to.

use std::ffi::OsString;
use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::agent::Agent;
use crate::study::arm::Arm;
use crate::study::design::Backend;
use crate::study::plan::Cell;
use crate::study::run::Runner;
use crate::study::{recollection, tasks};
use crate::system::{files, process};
use crate::workspace::Environment;

/// All of `batch` are of one arm. The job's results go to `job`.
pub fn of(runner: &Runner, batch: &[&Cell], cap_usd: f64, job: &Path) -> Result<Command> {
    let (design, arm, stage) =
        (&runner.plan.study.design, runner.plan.arm(batch[0]), runner.workplace());
    files::remove(&stage)?;
    batch.iter().try_for_each(|cell| stage_task(runner, cell, &stage))?;
    arm.skills
        .iter()
        .try_for_each(|skill| skill.copy_to(&stage.join("skills").join(&skill.name)))?;

    let mut command = process::command(design.backend.to_string());
    command.arg("run").arg("-p").arg(stage.join("tasks"));
    command
        .arg("-o")
        .arg(job.parent().unwrap_or(job))
        .arg("--job-name")
        .arg(job.file_name().unwrap_or_default());
    command.args(["-k", "1", "-n", &batch.len().to_string(), "-y", "--quiet"]);
    command.args(arm.model.iter().flat_map(|model| ["-m", model]));
    command.args(["--ak", &format!("reasoning_effort={}", arm.effort)]);
    if arm.agent == Agent::Claude {
        // In quotes, or it would be read as a number, which the option refuses.
        command.args(["--ak", &format!("max_budget_usd=\"{cap_usd}\"")]);
    }
    let environment = &design.harbor.environment;
    if design.backend == Backend::Pier {
        command.args([
            if environment.contains(':') { "--environment-import-path" } else { "--env" },
            environment,
        ]);
        for_pier(&mut command, arm, &stage)?;
    } else {
        command.args(["--env", environment]);
        for_harbor(&mut command, arm, &stage)?;
    }
    let night = &runner.config.night;
    let keys = if night.use_api_key { &[] } else { arm.agent.api_key_variables() };
    Environment::withholding(keys, &night.pass_env, &stage).apply_to(&mut command);
    command
        .args(&design.harbor.args)
        .env("HARBOR_TELEMETRY", "0")
        .current_dir(&runner.plan.study.folder);
    Ok(command)
}

pub fn agent_name(agent: &Agent) -> &'static str {
    if *agent == Agent::Codex { "codex" } else { "claude-code" }
}

/// A container has no place for an arm's instructions and memory but the task's own instruction.
fn stage_task(runner: &Runner, cell: &Cell, stage: &Path) -> Result<()> {
    let (arm, task) = (runner.plan.arm(cell), runner.plan.task(cell));
    let (folder, home) = (stage.join("tasks").join(&task.id), stage.join("memory").join(&task.id));
    files::copy_tree(&task.folder, &folder)?;
    let instruction = match runner.plan.memories.get(&task.id).filter(|_| arm.memory) {
        Some(lines) => recollection::instruction_with(lines, task, &home, &folder)?,
        None => task.instruction.clone(),
    };
    let parts: Vec<String> = [instruction].into_iter().chain(arm.instructions.clone()).collect();
    Ok(std::fs::write(folder.join(tasks::INSTRUCTION), parts.join("\n\n"))?)
}

fn for_harbor(command: &mut Command, arm: &Arm, stage: &Path) -> Result<()> {
    command.args(["-a", agent_name(&arm.agent)]);
    for skill in &arm.skills {
        command.arg("--skill").arg(stage.join("skills").join(&skill.name));
    }
    if let Some(settings) = &arm.settings {
        let file =
            stage.join(if arm.agent == Agent::Codex { "config.toml" } else { "settings.json" });
        files::write_atomically(&file, settings)?;
        command.arg("--ak").arg(OsString::from_iter(["config=".as_ref(), file.as_os_str()]));
    }
    Ok(())
}

/// `--mounts-json` would replace the mounts through which Pier gets its logs, so skills come with
/// an agent class.
fn for_pier(command: &mut Command, arm: &Arm, stage: &Path) -> Result<()> {
    if arm.skills.is_empty() {
        command.args(["-a", agent_name(&arm.agent)]);
        return Ok(());
    }
    files::write_atomically(&stage.join("yonabe_agents.py"), include_str!("pier_agents.py"))?;
    let class = if arm.agent == Agent::Codex { "CodexWithSkills" } else { "ClaudeWithSkills" };
    let theirs = std::env::var_os("PYTHONPATH");
    let path = std::env::join_paths(
        [stage.into()].into_iter().chain(theirs.iter().flat_map(std::env::split_paths)),
    )?;
    command
        .args(["--agent-import-path", &format!("yonabe_agents:{class}")])
        .env("PYTHONPATH", path);
    Ok(())
}
