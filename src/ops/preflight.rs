//! Trying tonight's tasks without the agent.

use anyhow::Result;

use super::run::wait_for_runner;
use super::{Caller, Writer};
use crate::night::Runner;
use crate::night::preflight::Rehearsal;
use crate::night::probe::{self, Probe};
use crate::night::scheduler::forecast::{self, Fit, Typical};
use crate::night::scheduler::readiness::Situation;
use crate::night::scheduler::timer_status::TimerStatus;
use crate::quota::allowance::Allowance;
use crate::setup::timer::rehearsal;
use crate::system::{clock, desktop};
use crate::task::{Status, Task, queue};
use crate::text::tr;

pub struct Preflight {
    pub tasks: Vec<Tried>,
    pub probes: Vec<Probe>,
    pub allowance: Allowance,
    pub typical: Typical,
    pub warnings: Vec<String>,
}

pub struct Tried {
    pub task: Task,
    pub rehearsal: Rehearsal,
    pub fit: Fit,
}

impl Preflight {
    /// Warnings alone do not fail it.
    pub fn passes(&self) -> bool {
        self.probes.iter().all(|probe| probe.ok)
            && self.tasks.iter().all(|tried| tried.rehearsal.problems.is_empty())
    }
}

/// No `ids` means all the pending tasks.
pub fn run(app: &Writer, ids: &[String], caller: &dyn Caller) -> Result<Preflight> {
    let config = &app.config;
    let evening = rehearsal::enter(&app.paths, config)?;
    let now = clock::now();
    let wanted = ids.iter().map(|id| Ok(app.task(id)?.id)).collect::<Result<Vec<_>>>()?;
    let mut pending = queue::active(&app.db)?;
    pending.retain(|task| task.status() == Status::Pending && !task.spec.schedule.is_over(now));
    pending.sort_by_key(crate::task::schedule::urgency);

    let allowance = Allowance::read(&app.db, config, &config.night.agent, now)?;
    let typical = Typical::read(&app.db, now)?;
    let situation = Situation::read(&app.db, config, &app.paths, now)?;
    let parked_until =
        |task: &Task| Some(situation.hold_over(&situation.assigned(task, true).ok()?)?.until);
    let fits = forecast::fits(
        &pending,
        parked_until,
        typical,
        &allowance,
        queue::count_open_prs(&app.db)?,
        config,
        now,
    );
    let tell = |line: &str| caller.note(line);
    let runner = wait_for_runner(app, &tell)?;
    let chosen = pending
        .into_iter()
        .zip(fits)
        .filter(|(task, _)| wanted.is_empty() || wanted.contains(&task.id));
    let results =
        chosen.map(|(task, fit)| rehearse(&runner, task, fit)).collect::<Result<Vec<_>>>()?;
    let tasks = || results.iter().map(|tried| &tried.task);
    let others = config.night_agents().into_iter().skip(1).filter(|_| !results.is_empty());
    let probes = probe::all(
        config,
        tasks().map(|task| task.agent(config)).chain(others).collect(),
        tasks().map(|task| task.repo.clone()).collect(),
    );
    let battery = desktop::is_on_battery().then(|| {
        tr!(
            "the machine is on battery; plug it in, and leave the lid open",
            "バッテリー駆動中です。電源につなぎ、ふたは開けておいてください"
        )
    });
    let warnings: Vec<String> =
        battery.into_iter().chain(TimerStatus::read(&app.paths).warning()).collect();
    let mut found = Preflight { tasks: results, probes, allowance, typical, warnings };
    found.warnings.extend(evening.warnings(!found.passes()));
    Ok(found)
}

fn rehearse(runner: &Runner, task: Task, fit: Fit) -> Result<Tried> {
    let rehearsal = runner.rehearse(&task)?;
    let fit = if rehearsal.problems.is_empty() {
        fit
    } else {
        Fit::DoesNot(tr!("it cannot run", "実行できません"))
    };
    Ok(Tried { task, rehearsal, fit })
}
