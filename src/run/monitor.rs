//! Following an agent from its launch to its exit.

use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

use anyhow::{Context, Result};

use super::Run;
use super::conversation::Conversation;
use super::cutoff::{Limits, Moment, Rules};
use super::finished::Finished;
use crate::agent::{Agent, Detail, Ending, FaultKind, Job, Observed, Span, Terms};
use crate::config::Night;
use crate::exec::{Event, Log, Policy, Scope, Signal, Stop};
use crate::quota::readings::{self, Source};
use crate::store::Db;
use crate::system::{clock, files};

pub struct Monitor<'a> {
    agent: &'a Agent,
    scope: &'a Scope<'a>,
    cap_usd: f64,
    permission_mode: Option<&'a str>,
    talk: Conversation,
    log: Option<Log<'a>>,
    has_spoken: bool,
    /// The first and the last weekly reading.
    weekly: Option<(f64, f64)>,
}

impl<'a> Monitor<'a> {
    /// With a `policy`, the agent runs in our sandbox.
    pub fn launch(run: &Run<'a>, terms: &Terms<'a>, policy: Option<&Policy>) -> Result<Self> {
        let Run { agent, scope, ref request, log, .. } = *run;
        let log = log.map(|path| Log::append_to(path, &scope.redactor)).transpose()?;
        let mut launch = agent.launch(request, terms)?;
        launch.command.current_dir(request.folder).env("PWD", request.folder);
        Ok(Self {
            talk: Conversation::start(launch, request.prompt, scope, policy)
                .context(agent.program().to_owned())?,
            cap_usd: terms.cap_usd,
            permission_mode: matches!(request.job, Job::Work { .. })
                .then_some(terms.permission_mode),
            has_spoken: false,
            weekly: None,
            agent,
            scope,
            log,
        })
    }

    /// `may_pay` says that it has a payer which the person allows.
    pub fn follow(mut self, db: &Db, night: &Night, limits: &Limits, may_pay: bool) -> Finished {
        let Self { agent, cap_usd, permission_mode, .. } = self;
        let rules = Rules { agent, night, limits, cap_usd, permission_mode, may_pay };
        let mut wrap_up = limits.wrap_up.as_ref();
        let mut cut = None;
        let exit = loop {
            let reason = match self.talk.next_event() {
                Ok(Event::Exited(status)) => break Ok(status),
                Err(error) => break Err(error),
                Ok(Event::Stderr(line)) => self.write_log(&line),
                Ok(Event::Stdout(line)) => {
                    self.has_spoken = true;
                    let at_reserve = self.keep_quota(db, limits);
                    self.write_log(&line)
                        .or_else(|| rules.objection(&self.talk.observed))
                        .or(at_reserve)
                }
                Ok(Event::Tick) => {
                    if (limits.is_waiting)() {
                        self.talk.process.excuse_silence();
                    }
                    if let Some(due) = wrap_up.take_if(|notice| clock::now() >= notice.at) {
                        // Without the notice it is cut off at the end, which we handle too.
                        let _ = files::write_atomically(&due.file, &due.message);
                        self.talk.session.wrap_up(&due.message, &mut self.talk.input);
                    }
                    self.talk.session.catch_up(&mut self.talk.observed);
                    self.keep_quota(db, limits)
                        .or_else(|| rules.objection(&self.talk.observed))
                        .or_else(|| rules.overrun(&self.moment()))
                }
            };
            if cut.is_none() && reason.is_some() {
                cut = reason;
                self.talk.process.stop(Stop::by(self.talk.session.stop(&mut self.talk.input)));
            }
        };
        self.talk.session.catch_up(&mut self.talk.observed);
        self.keep_quota(db, limits);
        let ending = match (cut, &self.talk.observed.ending, &exit) {
            // It got to an end of its own before our signal did.
            (
                Some(Ending::Reserve | Ending::UsageLimit { .. }),
                Some(own @ (Ending::UsageLimit { .. } | Ending::Finished)),
                _,
            ) => own.clone(),
            (Some(cut), ..) => cut,
            (None, _, Ok(status)) => {
                rules.objection(&self.talk.observed).unwrap_or_else(|| self.own_ending(*status))
            }
            (None, _, Err(error)) => Ending::Failed(error.to_string().as_str().into()),
        };
        self.finish(ending, exit.ok())
    }

    fn moment(&self) -> Moment<'_> {
        Moment {
            observed: &self.talk.observed,
            now: clock::now(),
            running: self.talk.process.running_for(),
            silent: self.talk.process.silent_for(),
            has_spoken: self.has_spoken,
            is_cancelled: self.scope.is_cancelled(),
        }
    }

    /// An agent that cannot be logged is ended: the disk is full, so its work could not be kept.
    fn write_log(&mut self, line: &str) -> Option<Ending> {
        let error = self.log.as_mut()?.write(line).err()?.to_string();
        Some(Ending::fault(FaultKind::Repository, Detail::LogNotWritten { error }))
    }

    /// Stores new readings, and ends the run if they reach what is reserved for the day.
    fn keep_quota(&mut self, db: &Db, limits: &Limits) -> Option<Ending> {
        self.talk.observed.quota.first()?;
        let now = clock::now();
        let session = self.talk.observed.session_id.as_deref().unwrap_or_default();
        let source = Source { agent: &self.agent.name, session, response: now.as_millisecond() };
        // Figures that could not be stored are tried again at the next event.
        readings::record(db, &source, &self.talk.observed.quota, now).ok()?;
        for window in
            self.talk.observed.quota.drain(..).filter(|window| window.span == Span::SevenDay)
        {
            self.weekly.get_or_insert((window.used_percent, 0.0)).1 = window.used_percent;
        }
        // At a usage limit the agent ends by itself, and says until when.
        (self.talk.observed.hard_limit().is_none() && (limits.is_at_reserve)())
            .then_some(Ending::Reserve)
    }

    /// How a run that we did not cut off has ended.
    fn own_ending(&self, status: ExitStatus) -> Ending {
        // A shell reports a signal as 128 plus its number.
        let signal = status.signal().or(status.code().map(|code| code - 128));
        let stops = [Signal::HUP, Signal::INT, Signal::KILL, Signal::TERM];
        let was_stopped = stops.iter().any(|stop| Some(stop.as_raw()) == signal)
            || self.talk.session.was_signalled(&self.talk.observed, status);
        let streams_events = self.agent.capabilities().streams_events;
        let observed = &self.talk.observed;
        let complaint = exited(observed, status);
        match (&observed.ending, observed.hard_limit()) {
            (Some(ending), _) => ending.clone(),
            (_, Some(resets_at)) => Ending::UsageLimit { resets_at },
            _ if was_stopped => Ending::Interrupted,
            _ if !streams_events && status.success() => Ending::Finished,
            _ if streams_events && observed.session_id.is_none() => {
                Ending::fault(FaultKind::Launch, complaint)
            }
            _ => Ending::Failed(complaint),
        }
    }

    fn finish(self, ending: Ending, status: Option<ExitStatus>) -> Finished {
        let cost = self.agent.cost(&self.talk.observed);
        // In each case it has ended before the model did anything.
        let was_free = matches!(ending, Ending::WrongMode { .. })
            || matches!(ending, Ending::Fault(_)) && self.talk.observed.is_idle
            || self.agent.capabilities().streams_events && self.talk.observed.session_id.is_none();
        Finished {
            charge_usd: cost.map(|cost| cost.usd).or(was_free.then_some(0.0)),
            weekly_percent: self
                .weekly
                .map(|(first, last)| last - first)
                .filter(|rise| *rise >= 0.0),
            exit: status.map(|status| exited(&self.talk.observed, status)),
            observed: self.talk.observed,
            ending,
            cost,
        }
    }
}

fn exited(observed: &Observed, status: ExitStatus) -> Detail {
    Detail::Exited { stderr: observed.stderr.clone(), wait_status: status.into_raw() }
}
