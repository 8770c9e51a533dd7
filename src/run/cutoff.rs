//! When a running agent must be ended. Pure.

use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;

use super::billing;
use crate::agent::{Agent, Cost, CostBasis, Detail, Ending, FaultKind, Observed, Payer};
use crate::config::Night;

/// How long an agent may stay after giving its result.
const LINGER: Duration = Duration::from_secs(10);

/// What a caller adds to the rules that hold for every run.
pub struct Limits<'a> {
    pub deadline: Deadline,
    pub wrap_up: Option<WrapUp>,
    /// Asked after each new quota reading: whether the rest is reserved for the day.
    pub is_at_reserve: &'a dyn Fn() -> bool,
    /// Whether what the agent has reported makes the rest of the run a waste.
    pub is_wasted: &'a dyn Fn(&Observed) -> bool,
    /// Whether it waits for an answer of ours, so that its silence means nothing.
    pub is_waiting: &'a dyn Fn() -> bool,
}

#[derive(Clone, Copy)]
pub enum Deadline {
    At(Timestamp),
    /// Of running, which leaves out any time that the machine slept.
    Minutes(f64),
}

pub struct WrapUp {
    pub at: Timestamp,
    pub message: String,
    /// Where it is left for a hook, or for the agent to find.
    pub file: PathBuf,
}

/// A running agent at one moment.
pub struct Moment<'a> {
    pub observed: &'a Observed,
    pub now: Timestamp,
    pub running: Duration,
    pub silent: Duration,
    pub has_spoken: bool,
    pub is_cancelled: bool,
}

pub struct Rules<'a> {
    pub agent: &'a Agent,
    pub night: &'a Night,
    pub limits: &'a Limits<'a>,
    pub cap_usd: f64,
    /// The mode that it must run in, if it works under one of the person's choosing.
    pub permission_mode: Option<&'a str>,
    pub may_pay: bool,
}

impl Limits<'_> {
    pub fn until(deadline: Deadline) -> Self {
        Self {
            deadline,
            wrap_up: None,
            is_at_reserve: &|| false,
            is_wasted: &|_| false,
            is_waiting: &|| false,
        }
    }
}

impl Rules<'_> {
    /// A reason to end it at once, from what it has reported.
    pub fn objection(&self, observed: &Observed) -> Option<Ending> {
        if (self.limits.is_wasted)(observed) {
            return Some(Ending::Interrupted);
        }
        let key = observed.key_source.clone().filter(|_| !self.may_pay).map(Payer::Key);
        if let Some(fault) = key.and_then(|key| billing::refusal(&key, self.night)) {
            return Some(Ending::Fault(fault));
        }
        let overage = observed.overage.filter(|_| !self.night.use_credits);
        match (self.permission_mode, &observed.permission_mode) {
            (Some(wanted), Some(got)) if got != wanted => {
                Some(Ending::WrongMode { got: got.clone() })
            }
            _ => overage.map(|resets_at| Ending::Overage { resets_at }),
        }
    }

    /// A reason that has come with time.
    pub fn overrun(&self, moment: &Moment) -> Option<Ending> {
        let Moment { observed, running, silent, .. } = *moment;
        let is_late = match self.limits.deadline {
            Deadline::At(end) => moment.now >= end,
            Deadline::Minutes(minutes) => running.as_secs_f64() > minutes * 60.0,
        };
        let is_over = is_late || silent > LINGER;
        // An agent that reports dollars keeps to its cap itself.
        let is_past_cap =
            |cost: Cost| cost.basis == CostBasis::Estimated && cost.usd > self.cap_usd;
        let is_silent = silent.as_secs_f64() > self.night.silence_minutes * 60.0;
        let first_output = self.night.first_output_seconds;
        match (&observed.ending, observed.hard_limit()) {
            (Some(own), _) => (is_over || moment.is_cancelled).then(|| own.clone()),
            _ if self.agent.cost(observed).is_some_and(is_past_cap) => Some(Ending::OutOfBudget),
            _ if moment.is_cancelled => Some(Ending::Interrupted),
            (_, Some(resets_at)) if is_over => Some(Ending::UsageLimit { resets_at }),
            _ if is_late && observed.is_idle || is_silent && observed.awaits_model => {
                Some(Ending::fault(FaultKind::Stalled, ""))
            }
            _ if is_late => Some(Ending::OutOfTime),
            _ if !self.agent.capabilities().streams_events => None,
            _ if !moment.has_spoken && running.as_secs_f64() > first_output => {
                Some(Ending::fault(FaultKind::Launch, Detail::NoOutput { seconds: first_output }))
            }
            _ => is_silent.then_some(Ending::Hung),
        }
    }
}
