//! Running the agent: starting it, keeping its log, and cutting it off when it must end.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use super::bench::Bench;
use super::choice::{self, Choice};
use super::prompt;
use crate::agent::{self, Agent, Confinement, Ending, Fault, FaultKind, Headless, Observed};
use crate::config::Sandbox;
use crate::quota::readings::{self, Source};
use crate::system::job::{self, Beat};
use crate::system::{clock, files, process, sweep};
use crate::task::slices::{AgentRun, Slice};
use crate::task::{Task, Warning, queue};
use crate::text::redact::KeyBlock;
use crate::text::{Language, plain};
use crate::workspace::Worktree;

/// The agent is asked to wrap up this long before the end, or a fifth of a shorter slice.
const WRAP_UP_SECONDS: f64 = 300.0;
/// How long an agent may stay after giving its result.
const LINGER: Duration = Duration::from_secs(15);

impl Bench<'_> {
    pub fn attend(
        &self,
        task: &Task,
        slice: &mut Slice,
        choice: &Choice,
        worktree: &Worktree,
    ) -> Result<AgentRun> {
        let (config, agent) = (self.runner.config, &choice.agent);
        let fault =
            |kind, detail: &str| Ok(AgentRun::bare(Ending::Fault(Fault::new(kind, detail))));
        let sandbox = match config.night.sandbox {
            Sandbox::Off => Confinement::Off,
            _ if agent.can_sandbox() => Confinement::On,
            Sandbox::Required => return fault(FaultKind::Sandbox, ""),
            Sandbox::Auto => Confinement::Unavailable,
        };
        if sandbox == Confinement::Unavailable && agent.streams_events() {
            queue::update(self.runner.db, &task.id, |task| {
                task.progress.warn(Warning::Unsandboxed)
            })?;
        }
        let budget_usd = config.night.max_slice_usd.min(self.runner.task_budget_left(task)?);
        let ends_at = end_of_slice(task, config.night.slice_minutes, clock::now());
        let mut command = match self.command(task, choice, sandbox, budget_usd, ends_at, worktree) {
            Ok(command) => command,
            Err(error) => return fault(FaultKind::Launch, &format!("{error:#}")),
        };
        let mut watch = Watch::new(self, task, agent, ends_at)?;
        self.note_start(task, slice, agent.streams_events().then_some(budget_usd))?;

        let ended = job::supervise(&mut command, agent.stop_signal(), |beat| watch.on(beat));
        // The report is read only once nothing of the agent's can still change it.
        sweep::end_jobs();
        let ending = match ended {
            Ok(ended) => ended.cut.unwrap_or_else(|| agent.ending(&watch.observed, ended.status)),
            Err(error) => Ending::Fault(Fault::new(
                FaultKind::Launch,
                &format!("{}: {error}", agent.program()),
            )),
        };
        Ok(self.summarize(ending, watch.observed))
    }

    /// What can still be learned, from its log and report, of an agent whose runner died.
    pub fn recover_run(&self, task: &Task) -> AgentRun {
        let mut observed = Observed::default();
        if let (Some(agent), Ok(log)) =
            (choice::agent_of(task, self.runner.config), File::open(self.dir.agent_log()))
        {
            BufReader::new(log)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| agent.read(&line, &mut observed));
        }
        self.summarize(observed.ending.clone().unwrap_or(Ending::Interrupted), observed)
    }

    fn command(
        &self,
        task: &Task,
        choice: &Choice,
        sandbox: Confinement,
        budget_usd: f64,
        ends_at: Timestamp,
        worktree: &Worktree,
    ) -> Result<Command> {
        let (config, yonabe) = (self.runner.config, process::own_path()?);
        // Setup had the same environment, and must not report in the agent's name.
        files::remove(&self.dir.outbox())?;
        files::create_private_dir(&self.dir.outbox())?;
        let mut command = choice.agent.headless(&Headless {
            model: choice.model.as_deref(),
            effort: choice.effort,
            permission_mode: config.night.permission_mode.into(),
            sandbox,
            budget_usd,
            outbox: &self.dir.outbox(),
            scratch: self.dir.path(),
            yonabe: &yonabe,
            extra_args: &config.night.agent_args,
        })?;

        // `yonabe done` must reach this very binary, whatever is on PATH.
        let (mut environment, bin) = (self.environment.clone(), self.dir.path().join("bin"));
        files::create_private_dir(&bin)?;
        std::os::unix::fs::symlink(&yonabe, bin.join("yonabe"))?;
        environment.put_first_on_path(bin);
        worktree.configure_for_agent(&mut environment, self.dir.path())?;
        environment.apply_to(&mut command);

        let minutes = clock::seconds_between(clock::now(), ends_at) / 60.0;
        let prompt =
            Language::En.scope(|| prompt::for_slice(task, ends_at, minutes, config.language()));
        let prompt_file = self.dir.path().join("prompt.md");
        files::write_atomically(&prompt_file, &*self.redactor.redact(&prompt))?;
        command
            .current_dir(worktree.folder())
            .env("PWD", worktree.folder())
            .stdin(process::input(prompt)?);
        Ok(command)
    }

    fn summarize(&self, ending: Ending, observed: Observed) -> AgentRun {
        let clean = |text: &str| {
            plain::tail(self.redactor.redact(&plain::inert(text)).trim(), 2000).into_owned()
        };
        let (report, ending) = match (self.dir.read_report(&self.redactor), ending) {
            (Err(error), Ending::Finished) => (None, Ending::Failed(format!("{error:#}"))),
            (report, ending) => (report.ok().flatten(), ending),
        };
        let key_dropped =
            agent::API_KEY_VARIABLES.iter().any(|name| self.environment.withholds(name));
        let ending = match ending {
            Ending::Fault(Fault { kind: FaultKind::Login, detail }) if key_dropped => {
                Ending::Fault(Fault::new(FaultKind::ApiKeyDropped, &clean(&detail)))
            }
            Ending::Fault(fault) => Ending::Fault(Fault::new(fault.kind, &clean(&fault.detail))),
            Ending::Failed(cause) => Ending::Failed(clean(&cause)),
            other => other,
        };
        let Observed { last_message, denied, session_id, cost, .. } = observed;
        AgentRun { ending, report, last_message: clean(&last_message), denied, session_id, cost }
    }
}

/// A slice ends at the task's deadline too, but is never cut to less than it needs to wrap up.
fn end_of_slice(task: &Task, minutes: f64, now: Timestamp) -> Timestamp {
    let deadline = task.spec.schedule.deadline.unwrap_or(Timestamp::MAX);
    clock::after(now, minutes * 60.0).min(deadline.max(clock::after(now, WRAP_UP_SECONDS)))
}

/// Follows a running agent. Whatever [`Watch::on`] returns ends it.
struct Watch<'a> {
    bench: &'a Bench<'a>,
    task: &'a Task,
    agent: &'a Agent,
    log: File,
    key: KeyBlock,
    observed: Observed,
    ends_at: Timestamp,
    wrap_up_at: Option<Timestamp>,
    has_spoken: bool,
}

impl<'a> Watch<'a> {
    fn new(bench: &'a Bench, task: &'a Task, agent: &'a Agent, ends_at: Timestamp) -> Result<Self> {
        let notice = WRAP_UP_SECONDS.min(clock::seconds_between(clock::now(), ends_at) / 5.0);
        Ok(Self {
            bench,
            task,
            agent,
            log: files::append_to(&bench.dir.agent_log())?,
            key: KeyBlock::default(),
            observed: Observed::default(),
            ends_at,
            wrap_up_at: Some(clock::after(ends_at, -notice)),
            has_spoken: false,
        })
    }

    fn on(&mut self, beat: Beat) -> Option<Ending> {
        match beat {
            Beat::Stdout(line) | Beat::Stderr(line) if self.key.hides(line) => None,
            Beat::Stdout(line) => {
                self.has_spoken = true;
                self.agent.read(line, &mut self.observed);
                self.keep_quota();
                self.write_log(line).or_else(|| self.objection())
            }
            Beat::Stderr(line) => {
                self.observed.append_stderr(line);
                self.write_log(line)
            }
            Beat::Pulse { running, silent } => self.on_pulse(running, silent),
        }
    }

    fn keep_quota(&mut self) {
        let (runner, now) = (self.bench.runner, clock::now());
        let session = self.observed.session_id.as_deref().unwrap_or_default();
        let source =
            Source { agent: self.agent.program(), session, response: now.as_millisecond() };
        // Figures that could not be stored are tried again with the next line.
        if readings::record(runner.db, &source, &self.observed.quota, now).is_ok() {
            self.observed.quota.clear();
        }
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
        let (night, now) = (&self.bench.runner.config.night, clock::now());
        if self.wrap_up_at.take_if(|at| now >= *at).is_some() {
            // Without the notice it is cut off at the end, which we handle too.
            let _ = self.bench.dir.ask_to_wrap_up(&prompt::wrap_up(self.ends_at, self.task));
        }
        let streams = self.agent.streams_events();
        match &self.observed.ending {
            Some(ending) if silent > LINGER || now >= self.ends_at => Some(ending.clone()),
            _ if self.bench.must_stop() => Some(Ending::Interrupted),
            _ if now >= self.ends_at => Some(
                self.observed
                    .limit
                    .map_or(Ending::OutOfTime, |resets_at| Ending::UsageLimit { resets_at }),
            ),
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
