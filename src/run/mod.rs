//! The one loop over a running agent, whoever it is and whatever it is for. It reserves the
//! agent's cap, keeps its log and quota readings, cuts it off, and settles its cost.

pub mod billing;
mod confined;
mod conversation;
mod cutoff;
mod finished;
pub mod login;
mod monitor;
pub mod structured;
#[cfg(test)]
mod tests;

use std::path::Path;

use anyhow::Result;
use confined::Confined;
pub use cutoff::{Deadline, Limits, WrapUp};
pub use finished::Finished;
use monitor::Monitor;

use crate::agent::{Agent, Ending, FaultKind, Request, Terms};
use crate::config::Config;
use crate::exec::Scope;
use crate::quota::ledger::{self, Budget};
use crate::store::Db;
use crate::system::clock;

pub struct Run<'a> {
    pub agent: &'a Agent,
    /// It is ended with the agent.
    pub scope: &'a Scope<'a>,
    pub request: Request<'a>,
    /// `None` for a run that no dollar cap can hold.
    pub budget: Option<Budget<'a>>,
    pub limits: Limits<'a>,
    pub log: Option<&'a Path>,
}

impl Run<'_> {
    /// Runs the agent to its end. An error is the store's: all else is in the ending.
    pub fn start(&self, db: &Db, config: &Config) -> Result<Finished> {
        let confinement = match Confined::of(self, config) {
            Ok(confinement) => confinement,
            Err(fault) => return Ok(Finished::unstarted(Ending::Fault(fault))),
        };
        let payer = billing::payer(self.agent, self.scope, self.request.folder);
        if let Some(fault) = payer.as_ref().and_then(|it| billing::refusal(it, &config.night)) {
            return Ok(Finished::unstarted(Ending::Fault(fault)));
        }
        let reserved = self.budget.as_ref().map(|budget| budget.reserve(db, clock::now()));
        let reservation = match reserved.transpose()? {
            Some(None) => return Ok(Finished::unstarted(Ending::Reserve)),
            reserved => reserved.flatten(),
        };
        let terms = Terms {
            cap_usd: reservation.as_ref().map_or(f64::INFINITY, |it| ledger::as_cap(it.cap_usd)),
            sandbox: confinement.kind,
            allowed: &confinement.allowed,
            command_minutes: config.night.slice_minutes,
            permission_mode: config.night.permission_mode.into(),
            extra_args: &self.agent.settings.args,
            scratch: self.scope.scratch(),
        };
        let mut finished = match Monitor::launch(self, &terms, confinement.policy.as_ref()) {
            Ok(monitor) => monitor.follow(db, &config.night, &self.limits, payer.is_some()),
            Err(error) => Finished::unstarted(Ending::fault(FaultKind::Launch, &error)),
        };
        if let Some(cost) = finished.cost.as_mut().filter(|_| payer.is_some()) {
            cost.billed = Some(true);
        }
        // What the agent leaves is read only once nothing of its own can still change it.
        self.scope.end();
        if let Some((reservation, usd)) = reservation.zip(finished.charge_usd) {
            reservation.settle(db, usd)?;
        }
        Ok(finished.redacted(self.scope))
    }
}
