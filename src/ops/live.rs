//! `doctor --live`: one tiny task through the real agent, its sandbox and the timer's environment.

use std::path::Path;

use anyhow::{Context, Result, anyhow};

use super::{App, Caller, Permit};
use crate::agent::ModelNames;
use crate::config::Config;
use crate::night::Runner;
use crate::night::report::{next_step, status_text};
use crate::quota::ledger::{self, Budget};
use crate::setup::doctor::{Finding, Health};
use crate::setup::timer::rehearsal;
use crate::store::{self, Db};
use crate::system::{clock, files};
use crate::task::draft::Draft;
use crate::task::slices::{self, Spend};
use crate::task::{Status, Task, Warning, import};
use crate::text::tr;
use crate::{demo, improve};

const CAP_USD: f64 = 0.5;
const GOAL: &str = "Change the word in greeting.txt from helo to hello. This only tries the \
    tools, so read nothing else, add no test, and be brief.";
const PROJECT: [(&str, &str); 2] =
    [("greeting.txt", "helo\n"), ("check.sh", "grep -qx hello greeting.txt\n")];

/// Call it before printing anything: with a timer installed, the whole command starts again.
pub fn run(_: Permit, caller: &dyn Caller) -> Result<Finding> {
    let App { paths, config, db } = &App::open(caller)?;
    let evening = rehearsal::enter(paths, config)?;
    let config = &for_one_slice(config);
    let repo = tempfile::Builder::new().prefix("live-").tempdir_in(&paths.data)?;
    demo::create_project(repo.path(), &PROJECT)?;
    // Only its cost belongs in the person's store.
    let scratch = &store::in_memory()?;
    let id = queue(scratch, config, repo.path())?;
    let tell = |line: &str| caller.note(line);
    let runner = Runner::start(scratch, config, paths, &tell, improve::work)?
        .with_context(|| tr!("another runner is at work", "別のランナーが実行中です"))?;
    let reservation = Budget::exactly("doctor:", CAP_USD).reserve(db, clock::now())?;
    let task = runner.run(&id);
    reservation
        .map(|it| it.settle(db, ledger::tonight(scratch, config, clock::now())?))
        .transpose()?;
    files::remove(&paths.worktree(&id))?;
    let task = task?;

    let cost = Spend::of(&slices::of(scratch, &id)?).describe();
    let is_verified = task.status() == Status::Verified;
    let mut notes: Vec<String> = task.progress.warnings.iter().map(Warning::plain).collect();
    notes.extend(evening.warnings(!is_verified));
    let logs = paths.task_logs(&id);
    let (status, detail) = if is_verified {
        files::remove(&logs)?;
        let status = if notes.is_empty() { Health::Ok } else { Health::Warning };
        (status, tr!("a task was verified; cost: {cost}", "タスクを検証できました。費用: {cost}"))
    } else {
        notes.push(tr!("its logs are in {}", "ログは {} にあります", logs.display()));
        let cause = match task.status() {
            Status::Pending => next_step::of(&task, scratch, config, paths)?,
            _ => why_not(&task),
        };
        (
            Health::Error,
            tr!("the task was not verified: {cause}", "タスクを検証できません: {cause}"),
        )
    };
    Ok(Finding {
        name: "live",
        status,
        detail,
        remedy: (!notes.is_empty()).then(|| notes.join("\n")),
    })
}

fn for_one_slice(config: &Config) -> Config {
    let mut config = config.clone();
    config.memory.enabled = false;
    let night = &mut config.night;
    night.max_slices = 1;
    night.max_slice_usd = CAP_USD;
    night.max_task_usd = CAP_USD;
    night.max_night_usd = CAP_USD;
    night.slice_minutes = night.slice_minutes.min(5.0);
    night.review = Some(false);
    night.notify_command = vec!["true".into()];
    config
}

fn queue(db: &Db, config: &Config, repo: &Path) -> Result<String> {
    let agent = config.agent(&config.night.agent);
    let has_ladder = agent.is_some_and(|agent| agent.capabilities().models == ModelNames::Ladder);
    let draft = Draft {
        task_id: repo.file_name().map(|name| name.to_string_lossy().into()),
        repo: Some(repo.to_string_lossy().into()),
        next_step: Some(GOAL.into()),
        check: Some("sh check.sh".into()),
        model: has_ladder.then(|| config.routing.hard_floor_model.clone()),
        effort: Some("low".into()),
        ..Draft::default()
    };
    Ok(import::admit(db, config, draft, clock::now())?.map_err(|flaw| anyhow!(flaw.cause))?.id)
}

fn why_not(task: &Task) -> String {
    task.handoff().map_or_else(|| status_text::grounds(task), |handoff| handoff.reason)
}
