//! Following a running agent: keeping its log and quota, and saying when it must end.

use std::fs::File;
use std::io::Write;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::context::Bench;
use super::prompt;
use crate::agent::{Agent, Ending, Fault, FaultKind, Observed, Span};
use crate::night::scheduler::allowance::Allowance;
use crate::quota::cost;
use crate::quota::overrun::LINGER;
use crate::quota::readings::{self, Source};
use crate::system::job::{Beat, Ended};
use crate::system::{clock, files};
use crate::task::Task;
use crate::text::redact::KeyBlock;

/// The agent is asked to wrap up this long before the end, or a fifth of a shorter slice.
pub const WRAP_UP_SECONDS: f64 = 300.0;

/// Whatever [`Watch::on`] returns ends it.
pub struct Watch<'a> {
    bench: &'a Bench<'a>,
    task: &'a Task,
    agent: &'a Agent,
    log: File,
    key: KeyBlock,
    pub observed: Observed,
    budget_usd: f64,
    /// The first and the last weekly reading.
    weekly: Option<(f64, f64)>,
    ends_at: Timestamp,
    wrap_up_at: Option<Timestamp>,
    has_spoken: bool,
}

impl<'a> Watch<'a> {
    pub fn new(
        bench: &'a Bench,
        task: &'a Task,
        agent: &'a Agent,
        ends_at: Timestamp,
        budget_usd: f64,
    ) -> Result<Self> {
        let notice = WRAP_UP_SECONDS.min(clock::seconds_between(clock::now(), ends_at) / 5.0);
        Ok(Self {
            bench,
            task,
            agent,
            log: files::append_to(&bench.dir.agent_log())?,
            key: KeyBlock::default(),
            observed: Observed::default(),
            budget_usd,
            weekly: None,
            ends_at,
            wrap_up_at: Some(clock::after(ends_at, -notice)),
            has_spoken: false,
        })
    }

    pub fn on(&mut self, beat: Beat) -> Option<Ending> {
        match beat {
            Beat::Stdout(line) | Beat::Stderr(line) if self.key.hides(line) => None,
            Beat::Stdout(line) => {
                self.has_spoken = true;
                self.agent.read(line, &mut self.observed);
                let logged = self.write_log(line);
                let reserve = self.keep_quota();
                logged.or_else(|| self.objection()).or(reserve)
            }
            Beat::Stderr(line) => {
                self.observed.append_stderr(line);
                self.write_log(line)
            }
            Beat::Pulse { running, silent } => self.on_pulse(running, silent),
        }
    }

    /// How the run has ended, now that the agent has gone.
    pub fn ending(&mut self, ended: Ended<Ending>) -> Ending {
        self.agent.catch_up(&mut self.observed);
        self.keep_quota();
        match (ended.cut, &self.observed.ending) {
            // It got to an end of its own before our signal did.
            (
                Some(Ending::Reserve | Ending::UsageLimit { .. }),
                Some(own @ (Ending::UsageLimit { .. } | Ending::Finished)),
            ) => own.clone(),
            (cut, _) => cut
                .or_else(|| self.objection())
                .unwrap_or_else(|| self.agent.ending(&self.observed, ended.status)),
        }
    }

    pub fn weekly_rise(&self) -> Option<f64> {
        self.weekly.map(|(first, last)| last - first).filter(|rise| *rise >= 0.0)
    }

    /// Stores new readings, and ends the run if they reach what is reserved for the day.
    fn keep_quota(&mut self) -> Option<Ending> {
        let runner = self.bench.runner;
        let now = clock::now();
        self.observed.quota.first()?;
        let session = self.observed.session_id.as_deref().unwrap_or_default();
        let source =
            Source { agent: self.agent.program(), session, response: now.as_millisecond() };
        // Figures that could not be stored are tried again with the next line.
        readings::record(runner.db, &source, &self.observed.quota, now).ok()?;
        for window in self.observed.quota.drain(..).filter(|window| window.span == Span::SevenDay) {
            self.weekly.get_or_insert((window.used_percent, 0.0)).1 = window.used_percent;
        }
        let exhausted =
            Allowance::read(runner.db, runner.config, source.agent, now).ok()?.quota_exhausted();
        // At a usage limit the agent ends by itself, and says until when.
        (exhausted.is_some() && runner.scheduled.get() && self.observed.limit.is_none())
            .then_some(Ending::Reserve)
    }

    /// An agent that cannot be logged is ended: the disk is full, so its work could not be kept.
    fn write_log(&mut self, line: &str) -> Option<Ending> {
        let error = self
            .log
            .write_all(format!("{}\n", self.bench.redactor.redact_line(line)).as_bytes())
            .err()?;
        Some(Ending::Fault(Fault::new(
            FaultKind::Repository,
            &format!("cannot write the log: {error}"),
        )))
    }

    /// A reason to end it at once, from what it has reported.
    fn objection(&self) -> Option<Ending> {
        let wanted: &str = self.bench.runner.config.night.permission_mode.into();
        if let Some(got) = self.observed.permission_mode.as_ref().filter(|got| *got != wanted) {
            return Some(Ending::WrongMode { got: got.clone() });
        }
        self.observed.overage.map(|resets_at| Ending::Overage { resets_at })
    }

    fn on_pulse(&mut self, running: Duration, silent: Duration) -> Option<Ending> {
        let night = &self.bench.runner.config.night;
        let now = clock::now();
        if self.wrap_up_at.take_if(|at| now >= *at).is_some() {
            // Without the notice it is cut off at the end, which we handle too.
            let _ = self.bench.dir.ask_to_wrap_up(&prompt::wrap_up(self.ends_at, self.task));
        }
        self.agent.catch_up(&mut self.observed);
        if let Some(ending) = self.keep_quota().or_else(|| self.objection()) {
            return Some(ending);
        }
        let streams = self.agent.streams_events();
        match &self.observed.ending {
            None if cost::has_passed(self.budget_usd, &self.observed, self.bench.runner.config) => {
                Some(Ending::OutOfBudget)
            }
            Some(ending) if silent > LINGER || now >= self.ends_at => Some(ending.clone()),
            _ if self.bench.must_stop() => Some(Ending::Interrupted),
            _ if let Some(resets_at) = self.observed.limit
                && (silent > LINGER || now >= self.ends_at) =>
            {
                Some(Ending::UsageLimit { resets_at })
            }
            _ if now >= self.ends_at => Some(Ending::OutOfTime),
            _ if streams
                && !self.has_spoken
                && running.as_secs_f64() > night.first_output_seconds =>
            {
                let detail = format!(
                    "no output in {} s (night.first_output_seconds)",
                    night.first_output_seconds
                );
                Some(Ending::Fault(Fault::new(FaultKind::Launch, &detail)))
            }
            _ if streams && silent.as_secs_f64() > night.silence_minutes * 60.0 => {
                Some(Ending::Hung)
            }
            _ => None,
        }
    }
}
