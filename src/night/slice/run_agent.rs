//! Running the agent: its command, its prompt, and what is kept of its run.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Command;

use anyhow::Result;
use jiff::Timestamp;

use super::context::Bench;
use super::model_choice::{self, Choice};
use super::monitor::{WRAP_UP_SECONDS, Watch};
use super::prompt;
use crate::agent::{Confinement, Ending, Fault, FaultKind, Headless, Observed};
use crate::config::Sandbox;
use crate::night::scheduler::allowance::Allowance;
use crate::quota::cost;
use crate::system::{clock, files, job, process, sweep};
use crate::task::slices::{AgentRun, Slice};
use crate::task::{Task, Warning, queue};
use crate::text::{Language, plain};
use crate::workspace::Worktree;

impl Bench<'_> {
    pub fn attend(
        &self,
        task: &Task,
        slice: &mut Slice,
        choice: &Choice,
        worktree: &Worktree,
    ) -> Result<AgentRun> {
        let config = self.runner.config;
        let agent = &choice.agent;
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
        let tonight = Allowance::read(self.runner.db, config, task.agent(config), clock::now())?;
        let budget_usd = config
            .night
            .max_slice_usd
            .min(self.runner.task_budget_left(task)?)
            .min(tonight.left_usd);
        let budget_usd = cost::as_cap(budget_usd);
        let ends_at = end_of_slice(task, config.night.slice_minutes, clock::now());
        let mut command = match self.command(task, choice, sandbox, budget_usd, ends_at, worktree) {
            Ok(command) => command,
            Err(error) => return fault(FaultKind::Launch, &format!("{error:#}")),
        };
        let mut watch = Watch::new(self, task, agent, ends_at, budget_usd)?;
        self.note_start(task, slice, agent.streams_events().then_some(budget_usd))?;

        let ended = job::supervise(&mut command, agent.stop_signal(), |beat| watch.on(beat));
        // The report is read only once nothing of the agent's can still change it.
        sweep::end_jobs();
        let ending = match ended {
            Ok(ended) => watch.ending(ended),
            Err(error) => Ending::Fault(Fault::new(
                FaultKind::Launch,
                &format!("{}: {error}", agent.program()),
            )),
        };
        let weekly_percent = watch.weekly_rise();
        Ok(AgentRun { weekly_percent, ..self.summarize(task, ending, watch.observed) })
    }

    /// What can still be learned, from its log and report, of an agent whose runner died.
    pub fn recover_run(&self, task: &Task) -> AgentRun {
        let mut observed = Observed::default();
        if let (Some(agent), Ok(log)) =
            (model_choice::agent_of(task, self.runner.config), File::open(self.dir.agent_log()))
        {
            BufReader::new(log)
                .lines()
                .map_while(Result::ok)
                .for_each(|line| agent.read(&line, &mut observed));
            agent.catch_up(&mut observed);
        }
        self.summarize(task, observed.ending.clone().unwrap_or(Ending::Interrupted), observed)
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
        let config = self.runner.config;
        let yonabe = process::own_path()?;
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
            extra_args: &config.agent_args(task.agent(config)),
        })?;

        // `yonabe done` must reach this very binary, whatever is on PATH.
        let mut environment = self.environment.clone();
        let bin = self.dir.path().join("bin");
        files::create_private_dir(&bin)?;
        std::os::unix::fs::symlink(&yonabe, bin.join("yonabe"))?;
        environment.put_first_on_path(bin);
        worktree.configure_for_agent(&mut environment, self.dir.path())?;
        environment.apply_to(&mut command);

        let minutes = clock::seconds_between(clock::now(), ends_at) / 60.0;
        self.dir.name_repository(&task.repo)?;
        let recalled = self.runner.recall_for(task);
        let prompt = Language::En.scope(|| {
            prompt::for_slice(task, &choice.agent, ends_at, minutes, config.language(), &recalled)
        });
        let prompt_file = self.dir.path().join("prompt.md");
        files::write_atomically(&prompt_file, &*self.redactor.redact(&prompt))?;
        command
            .current_dir(worktree.folder())
            .env("PWD", worktree.folder())
            .stdin(process::input(prompt)?);
        Ok(command)
    }

    fn summarize(&self, task: &Task, ending: Ending, observed: Observed) -> AgentRun {
        let clean = |text: &str| {
            plain::tail(self.redactor.redact(&plain::inert(text)).trim(), 2000).into_owned()
        };
        let (report, ending) = match (self.dir.read_report(&self.redactor), ending) {
            (Err(error), Ending::Finished) => (None, Ending::Failed(format!("{error:#}"))),
            (report, ending) => (report.ok().flatten(), ending),
        };
        let key_dropped = model_choice::agent_of(task, self.runner.config).is_some_and(|agent| {
            agent.api_key_variables().iter().any(|name| self.environment.withholds(name))
        });
        let ending = ending.for_the_record(key_dropped, clean);
        let cost = cost::of(&observed, self.runner.config);
        let Observed { last_message, denied, session_id, tokens, .. } = observed;
        AgentRun {
            ending,
            report,
            last_message: clean(&last_message),
            denied,
            session_id,
            cost,
            tokens,
            weekly_percent: None,
            study_usd: 0.0,
        }
    }
}

/// A slice ends at the task's deadline too, but is never cut to less than it needs to wrap up.
fn end_of_slice(task: &Task, minutes: f64, now: Timestamp) -> Timestamp {
    let deadline = task.spec.schedule.deadline.unwrap_or(Timestamp::MAX);
    clock::after(now, minutes * 60.0).min(deadline.max(clock::after(now, WRAP_UP_SECONDS)))
}
