//! What pays for a run, and whether the person has allowed that.

use std::path::Path;

use crate::agent::{Agent, Fault, FaultKind, Payer, Surroundings};
use crate::config::Night;
use crate::exec::Scope;

/// As far as its settings and variables show. With `None`, its events may still name a key.
pub fn payer(agent: &Agent, scope: &Scope, folder: &Path) -> Option<Payer> {
    let variable = |name: &str| scope.variable(name);
    agent.payer(&Surroundings { folder, args: &agent.settings.args, variable: &variable })
}

pub fn refusal(payer: &Payer, night: &Night) -> Option<Fault> {
    let (Payer::Key(source) | Payer::ForeignProvider(source)) = payer else { return None };
    let is_allowed = night.use_api_key || night.pass_env.contains(source);
    (!is_allowed).then(|| Fault::new(FaultKind::NotAllowedToPay, source.as_str()))
}
