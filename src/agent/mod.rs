//! The agents that we can run. All that is particular to one is in its driver, which registers
//! itself: a new driver is one file, and its `mod` line here.

mod acp;
pub mod claude;
pub mod codex;
mod custom;
mod driver;
mod ending;
mod layout;
mod observed;
#[cfg(test)]
mod properties;
mod request;
pub mod transcript_event;
pub mod transcripts;
mod two_way;
mod usage;

use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

pub use driver::{
    Capabilities, Commits, Driver, Input, Launch, Login, ModelNames, Session, Surroundings,
};
pub use ending::{Detail, Ending, Fault, FaultKind, Obstacle};
pub use layout::{Container, Guidance, Layout};
pub use observed::{Conduct, Observed};
pub use request::{Allowed, Confinement, Effort, Isolation, Job, Request, Takeover, Terms};
pub use usage::{Cost, CostBasis, Payer, Prices, QuotaWindow, Span, Tokens};

use crate::system::sandbox::{self, Shortfall};

/// A driver, with what the person has set for it.
#[derive(Clone)]
pub struct Agent {
    pub name: String,
    pub settings: Settings,
    driver: Arc<dyn Driver>,
}

#[derive(Clone, Default)]
pub struct Settings {
    /// Added to its command line when it works on a task.
    pub args: Vec<String>,
    /// For an agent with [`ModelNames::Own`].
    pub model: Option<String>,
    pub prices: Option<Prices>,
    /// For one that is to run in our sandbox, having none of its own.
    pub confined: Option<OwnPaths>,
}

/// What an agent needs for itself.
#[derive(Clone, Default)]
pub struct OwnPaths {
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
}

/// A driver that needs no entry in the settings.
struct BuiltIn {
    name: &'static str,
    driver: fn() -> Arc<dyn Driver>,
}
inventory::collect!(BuiltIn);

impl Agent {
    pub fn custom(name: &str, command: &[String]) -> Self {
        let driver = Arc::new(custom::Custom(command.into()));
        Self { name: name.into(), settings: Settings::default(), driver }
    }

    /// One that `command` starts, and that speaks the Agent Client Protocol.
    pub fn acp(name: &str, command: &[String]) -> Self {
        let driver = Arc::new(acp::Acp::custom(command));
        Self { name: name.into(), settings: Settings::default(), driver }
    }

    /// Variables that would bill an API account in place of the subscription.
    pub fn api_key_variables(&self) -> Vec<&'static str> {
        let withheld_from_all = layouts(|layout| layout.api_keys_to_always_withhold);
        withheld_from_all.chain(self.layout().api_keys.iter().copied()).collect()
    }

    /// Why its commands cannot be confined here, if that is so. Finding out starts a process.
    pub fn sandbox_shortfall(&self) -> Option<Shortfall> {
        match self.settings.confined {
            Some(_) => sandbox::shortfall(),
            None if self.capabilities().has_sandbox => self.probe_sandbox(),
            None => Some(Shortfall::NotAskedFor(self.name.clone())),
        }
    }

    /// The same, for an agent that has a sandbox or asks for ours.
    pub fn wanted_sandbox(&self) -> Option<Shortfall> {
        self.sandbox_shortfall().filter(|lack| !matches!(lack, Shortfall::NotAskedFor(_)))
    }

    /// The file at the top of a repository from which it takes instructions.
    pub fn instructions_file(&self) -> &'static str {
        // Most agents read this one.
        self.layout().instructions_file.unwrap_or("AGENTS.md")
    }

    /// Whether dollar caps can hold it.
    pub fn is_capped(&self) -> bool {
        self.capabilities().reports_usage || self.settings.prices.is_some()
    }

    /// What it reported, or else an estimate from its tokens.
    pub fn cost(&self, observed: &Observed) -> Option<Cost> {
        let estimate = observed.tokens.zip(self.settings.prices).map(|(tokens, prices)| Cost {
            usd: prices.of(tokens),
            basis: CostBasis::Estimated,
            billed: observed.is_billed(),
        });
        observed.cost.or(estimate)
    }
}

impl Deref for Agent {
    type Target = dyn Driver;

    fn deref(&self) -> &Self::Target {
        &*self.driver
    }
}

/// By name, and without the person's settings.
pub fn built_in() -> &'static [Agent] {
    static ALL: LazyLock<Vec<Agent>> = LazyLock::new(|| {
        let agent = |entry: &BuiltIn| Agent {
            name: entry.name.into(),
            settings: Settings::default(),
            driver: (entry.driver)(),
        };
        let mut all: Vec<Agent> = inventory::iter::<BuiltIn>().map(agent).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    });
    &ALL
}

/// The names of the built-in agents that are `wanted`.
pub fn names(wanted: fn(&Agent) -> bool) -> Vec<&'static str> {
    built_in().iter().filter(|agent| wanted(agent)).map(|agent| agent.name.as_str()).collect()
}

/// One list from the layouts of all built-in agents.
pub fn layouts(
    list: fn(&'static Layout) -> &'static [&'static str],
) -> impl Iterator<Item = &'static str> {
    built_in().iter().flat_map(move |agent| list(agent.layout())).copied()
}

/// The variables that hold the project's folder in an agent's shell.
pub fn project_variables() -> Vec<&'static str> {
    layouts(|layout| layout.project_variables).collect()
}

/// Of all built-in agents, without repeats.
pub fn instructions_files() -> Vec<&'static str> {
    let mut files = vec![];
    for file in built_in().iter().map(Agent::instructions_file) {
        if !files.contains(&file) {
            files.push(file);
        }
    }
    files
}

/// Of all built-in agents.
pub fn guidance() -> impl Iterator<Item = &'static Guidance> {
    built_in().iter().filter_map(|agent| agent.layout().guidance.as_ref())
}

/// A line of any agent's log as a person would read it. `None` for bookkeeping.
pub fn narrate(line: &str) -> Option<String> {
    match serde_json::from_str::<serde_json::Value>(line) {
        Ok(event) if event["type"].is_string() => {
            built_in().iter().find_map(|agent| agent.narrate(&event))
        }
        _ => Some(line.into()),
    }
}

/// Reads one log of any agent, in which a message may take several lines.
#[derive(Default)]
pub struct Narrator(acp::Narration);

impl Narrator {
    pub fn after(&mut self, line: &str) -> Vec<String> {
        self.0.after(line).unwrap_or_else(|| narrate(line).into_iter().collect())
    }

    /// What is left to tell at the end of the log.
    pub fn rest(&mut self) -> Option<String> {
        self.0.rest()
    }
}

/// Where an agent in our sandbox keeps its own files during a run.
pub fn run_home(scratch: &Path) -> PathBuf {
    scratch.join("agent-home")
}

/// Whether an agent's shell, and not the person's, runs this process.
pub fn is_our_caller() -> bool {
    layouts(|layout| layout.shell_marks)
        .any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()))
}

/// The conversation whose shell runs this process.
pub fn calling_session() -> Option<String> {
    built_in().iter().find_map(|agent| std::env::var(agent.layout().session_id_variable?).ok())
}

/// A tool's result, as a log shows it under its call.
fn result_line(has_failed: bool, output: &str) -> String {
    let output = crate::text::plain::head(output.trim(), 400).replace('\n', "\n    ");
    format!("  {} {output}", if has_failed { "✗" } else { "←" })
}

/// Whether `name` can be passed as a model without being taken for a flag or anything else.
pub fn is_model_name(name: &str) -> bool {
    name.len() <= 200
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-:/@[]".contains(c))
}

fn unix_seconds(value: &serde_json::Value) -> Option<jiff::Timestamp> {
    jiff::Timestamp::from_second(value.as_f64()? as i64).ok()
}
