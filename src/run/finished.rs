//! What is known of a run that has ended.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;

use crate::agent::{Agent, Cost, Detail, Ending, FaultKind, Input, Observed};
use crate::exec::Scope;
use crate::text::plain;

const KEPT_CHARS: usize = 2000;

pub struct Finished {
    pub ending: Ending,
    pub observed: Observed,
    /// How its process exited, if we saw that.
    pub exit: Option<Detail>,
    pub cost: Option<Cost>,
    /// What the ledger settles to. `None` leaves the whole cap reserved.
    pub charge_usd: Option<f64>,
    /// How many points of the weekly quota went by while it ran.
    pub weekly_percent: Option<f64>,
}

impl Finished {
    pub(super) fn unstarted(ending: Ending) -> Self {
        Self {
            ending,
            observed: Observed::default(),
            cost: None,
            charge_usd: Some(0.0),
            weekly_percent: None,
            exit: None,
        }
    }

    /// From the log of a run that we did not see end. `home` is where it kept its own files, if
    /// not in the usual place. A log may lack the last lines, so only a stated cost is believed.
    pub fn from_log(agent: &Agent, log: &Path, home: Option<&Path>) -> Self {
        let mut reader = agent.reader(home);
        let mut observed = Observed::default();
        let lines = File::open(log).into_iter().flat_map(|log| BufReader::new(log).lines());
        for line in lines.map_while(Result::ok) {
            reader.read(&line, &mut observed, &mut Input::default());
        }
        reader.catch_up(&mut observed);
        let cost = agent.cost(&observed);
        Self {
            ending: observed.ending.clone().unwrap_or(Ending::Interrupted),
            charge_usd: cost.map(|cost| cost.usd),
            weekly_percent: None,
            exit: None,
            cost,
            observed,
        }
    }

    /// With its texts fit to be stored, and a failed login blamed on the key if we withheld one.
    pub fn redacted(mut self, scope: &Scope) -> Self {
        // Cutting comes last: half a secret would not be known for one.
        let clean = |detail: &mut Detail| {
            if let Detail::Quoted(text) | Detail::Exited { stderr: text, .. } = detail {
                let inert = plain::inert(text);
                *text = plain::tail(scope.redactor.redact(&inert).trim(), KEPT_CHARS).into();
            }
        };
        self.exit.iter_mut().for_each(clean);
        match &mut self.ending {
            Ending::Fault(fault) => {
                if fault.kind == FaultKind::Login && !scope.withheld_keys().is_empty() {
                    fault.kind = FaultKind::ApiKeyDropped;
                }
                clean(&mut fault.detail);
            }
            Ending::Failed(detail) => clean(detail),
            _ => {}
        }
        self
    }
}
