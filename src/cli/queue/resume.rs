use std::process::Command;

use anyhow::{Context, Result};

use crate::agent::Takeover;
use crate::cli::{Ui, task_text};
use crate::day::launch::{self, Launch};
use crate::ops::{Writer, queue};
use crate::text::tr;

/// Open the agent in a task's worktree, past the gate; no tick touches the task until you leave
///
/// It goes on with the last slice's conversation if that is still there. A task with a custom agent
/// gets your shell.
#[derive(clap::Args)]
pub struct Args {
    id: String,
    /// Passed on to the agent
    #[arg(last = true, value_name = "AGENT ARGS")]
    agent_args: Vec<String>,
}

pub fn run(args: &Args, app: &Writer, ui: &Ui) -> Result<()> {
    let task = queue::take_over(app, &args.id, ui, |opened| {
        let launch = Launch { folder: opened.folder.into(), no_gate: true, ..Launch::default() }
            .variable()?;
        let argv = opened.agent.interactive(&Takeover {
            folder: opened.folder,
            session: opened.session.as_deref(),
            model: opened.task.spec.model.as_deref(),
            briefing: &opened.briefing,
            variable: (launch::VARIABLE, &launch),
            args: &args.agent_args,
        })?;
        ui.note(&tr!(
            "Opening {} in {}. Ticks leave the task alone until you exit.",
            "{} を {} で開きます。終了するまで tick はこのタスクに触れません。",
            argv[0],
            opened.folder.display()
        ));
        let mut agent = Command::new(&argv[0]);
        agent
            .args(&argv[1..])
            .current_dir(opened.folder)
            .envs(opened.variables)
            .env("PWD", opened.folder)
            .env(launch::VARIABLE, launch);
        agent
            .status()
            .map(drop)
            .with_context(|| tr!("cannot start {}", "{} を起動できません", argv[0]))
    })?;
    task_text::print_details(app, &task, ui)
}
