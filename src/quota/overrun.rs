//! When a run that has a cap and a time limit must be ended.

use std::time::Duration;

use super::cost;
use crate::agent::{Ending, Fault, FaultKind, Observed};
use crate::config::Config;
use crate::system::signals;

/// How long an agent may stay after giving its result.
pub const LINGER: Duration = Duration::from_secs(10);

pub struct Limits<'a> {
    pub config: &'a Config,
    pub cap_usd: f64,
    pub minutes: f64,
    /// Whether silence means anything.
    pub streams_events: bool,
}

impl Limits<'_> {
    pub fn ending(
        &self,
        observed: &Observed,
        running: Duration,
        silent: Duration,
    ) -> Option<Ending> {
        let night = &self.config.night;
        match (&observed.ending, observed.limit) {
            (Some(ending), _) => (silent > LINGER).then(|| ending.clone()),
            _ if signals::stop_requested() => Some(Ending::Interrupted),
            _ if let Some(resets_at) = observed.overage => Some(Ending::Overage { resets_at }),
            (_, Some(resets_at)) if silent > LINGER => Some(Ending::UsageLimit { resets_at }),
            _ if cost::has_passed(self.cap_usd, observed, self.config) => Some(Ending::OutOfBudget),
            _ if running.as_secs_f64() > self.minutes * 60.0 => Some(Ending::OutOfTime),
            _ if !self.streams_events => None,
            _ if observed.session_id.is_none()
                && running.as_secs_f64() > night.first_output_seconds =>
            {
                Some(Ending::Fault(Fault::new(FaultKind::Launch, "night.first_output_seconds")))
            }
            _ => (silent.as_secs_f64() > night.silence_minutes * 60.0).then_some(Ending::Hung),
        }
    }
}
