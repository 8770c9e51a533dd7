//! What holds the agent of one run: its own sandbox, or ours.

use std::path::Path;

use anyhow::Result;

use super::Run;
use crate::agent::{
    Agent, Allowed, Confinement, Fault, FaultKind, Job, OwnPaths, Request, run_home,
};
use crate::config::{Config, Paths};
use crate::exec::{Policy, Scope, create_missing};
use crate::system::{files, process};

pub struct Confined {
    pub kind: Confinement,
    /// For its own sandbox.
    pub allowed: Allowed,
    /// For ours.
    pub policy: Option<Policy>,
}

impl Confined {
    pub fn of(run: &Run, config: &Config) -> Result<Self, Fault> {
        let own = run.agent.settings.confined.as_ref();
        let works = matches!(run.request.job, Job::Work { .. });
        let kind = if works || own.is_some() { run.scope.confinement()? } else { Confinement::Off };
        let is_on = kind == Confinement::On;
        // An agent that runs free still needs the caches that a confined setup has filled.
        let uses_caches = works && (is_on || run.scope.check_policy.is_some());
        let allowed =
            run.scope.agent_policy.as_ref().filter(|_| uses_caches).map(Policy::for_an_agent);
        let policy = own.filter(|_| is_on).map(|own| policy(run, own, config));
        let unprepared = |error| Fault::new(FaultKind::Launch, &error);
        Ok(Self {
            kind,
            allowed: allowed.transpose().map_err(unprepared)?.unwrap_or_default(),
            policy: policy.transpose().map_err(unprepared)?,
        })
    }
}

fn policy(run: &Run, own: &OwnPaths, config: &Config) -> Result<Policy> {
    let Request { job, folder, .. } = &run.request;
    let mut policy = for_reading(run.agent, own, run.scope, folder, config)?;
    if job.isolation().is_some() && run.agent.sandbox_paths().is_some() {
        // These agents look for the person's skills there, wherever their home is.
        policy = policy.hiding(&files::expand_home("~/.agents/skills".as_ref()));
    }
    Ok(match job {
        Job::Work { outbox, .. } => policy.writing(folder).writing(outbox),
        Job::Read { .. } | Job::Answer => policy,
    })
}

/// Our sandbox for an agent that may change only its own files.
pub fn for_reading(
    agent: &Agent,
    own: &OwnPaths,
    scope: &Scope,
    folder: &Path,
    config: &Config,
) -> Result<Policy> {
    let scratch = scope.scratch();
    let mut policy = match &scope.agent_policy {
        Some(policy) => policy.clone(),
        None => Policy::new(config, &Paths::locate()?, Some(folder), scratch),
    };
    create_missing(&own.writable);
    // Its program, or a script that its command names, may be in a temporary folder.
    let words = agent.custom_command().unwrap_or_default().iter().map(Path::new);
    let named = words.filter(|word| word.is_absolute() && word.is_file());
    let yonabe = process::own_path()?;
    let readable = own.readable.iter().map(AsRef::as_ref).chain(named);
    policy = readable.chain([scratch, folder, &yonabe]).fold(policy, Policy::reading);
    policy = own.writable.iter().map(AsRef::as_ref).fold(policy, Policy::writing);
    Ok(policy.writing(&run_home(scratch)))
}
