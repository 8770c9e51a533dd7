//! One question to an agent's model, with none of anyone's hooks. Claude Code gets no tools, and Codex can only read.

use std::io::{BufRead, BufReader};
use std::time::Duration;

use anyhow::{Result, bail};

use super::{Agent, OUTER_AGENT, Observed};
use crate::system::process;

const LIMIT: Duration = Duration::from_secs(120);

pub struct Question<'a> {
    pub prompt: &'a str,
    pub model: Option<&'a str>,
    pub budget_usd: f64,
    pub use_api_key: bool,
}

/// The answer is the last message of what is returned. Its `ending` is always set.
pub fn ask(agent: &Agent, question: &Question) -> Result<Observed> {
    let mut command = process::command(agent.program());
    match agent {
        Agent::Claude => command
            .args(["-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"])
            .args(["--tools=", "--strict-mcp-config", "--settings", r#"{"disableAllHooks":true}"#])
            .args(["--max-budget-usd", &question.budget_usd.to_string()]),
        Agent::Codex => command
            .args([
                "exec",
                "--json",
                "--sandbox",
                "read-only",
                "--skip-git-repo-check",
                "--ephemeral",
            ])
            .args(["-c", "features.hooks=false", "-c", "notify=[]", "-"]),
        Agent::Custom(_) => bail!("only claude and codex can be asked a question"),
    };
    for name in OUTER_AGENT {
        command.env_remove(name);
    }
    agent.withhold_keys(&mut command, question.use_api_key);
    // An empty folder has no instructions or settings of a project's.
    let folder = tempfile::tempdir()?;
    command.args(question.model.iter().flat_map(|model| ["--model", model]));
    command.current_dir(folder.path()).stdin(process::input(question.prompt)?);
    let output = process::capture(&mut command, LIMIT)?;
    let mut observed = Observed { stderr: output.stderr, ..Observed::default() };
    for line in BufReader::new(output.stdout).lines() {
        agent.read(&line?, &mut observed);
    }
    observed.ending = Some(agent.ending(&observed, output.status));
    Ok(observed)
}
