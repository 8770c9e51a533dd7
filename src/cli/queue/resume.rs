use std::process::Command;

use anyhow::{Context, Result};

use crate::agent::Agent;
use crate::agent::claude::interactive::{Additions, Passed};
use crate::agent::claude::transcript;
use crate::cli::{Ui, task_text};
use crate::day::launch::{self, Launch};
use crate::night::takeover::Seat;
use crate::ops::{Writer, queue};
use crate::system::process;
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
    let task = queue::take_over(app, &args.id, ui, |seat| {
        let launch =
            Launch { folder: seat.folder.into(), no_gate: true, ..Launch::default() }.variable()?;
        let argv = command_line(&seat, &launch, &args.agent_args)?;
        ui.note(&tr!(
            "Opening {} in {}. Ticks leave the task alone until you exit.",
            "{} を {} で開きます。終了するまで tick はこのタスクに触れません。",
            argv[0],
            seat.folder.display()
        ));
        let mut agent = Command::new(&argv[0]);
        agent
            .args(&argv[1..])
            .current_dir(seat.folder)
            .env("PWD", seat.folder)
            .env(launch::VARIABLE, launch);
        agent
            .status()
            .map(drop)
            .with_context(|| tr!("cannot start {}", "{} を起動できません", argv[0]))
    })?;
    task_text::print_details(app, &task, ui)
}

fn command_line(seat: &Seat, launch: &str, theirs: &[String]) -> Result<Vec<String>> {
    let ours = match (&seat.agent, &seat.session) {
        (Agent::Claude, session) => {
            // Claude Code deletes transcripts after 30 days.
            let resume = session
                .iter()
                .filter(|id| transcript::exists(id))
                .flat_map(|id| ["--resume".into(), id.clone()]);
            let passed = Passed::read(&resume.chain(theirs.iter().cloned()).collect::<Vec<_>>())?;
            return Ok(passed.argv(Additions {
                model: passed.model.as_deref().or(seat.task.spec.model.as_deref()),
                effort: passed.effort.as_deref(),
                permission_mode: passed.permission_mode.as_deref(),
                context: Some(seat.briefing.clone()),
                variable: (launch::VARIABLE, launch),
                project: seat.folder,
                yonabe: &process::own_path()?,
            }));
        }
        (Agent::Codex, Some(session)) => vec!["codex".into(), "resume".into(), session.clone()],
        (Agent::Codex, None) => vec!["codex".into()],
        (Agent::Custom(_), _) => vec![std::env::var("SHELL").unwrap_or("/bin/sh".into())],
    };
    Ok([&ours[..], theirs].concat())
}
