//! The weekly self-review: from a week's evidence to a few proposed changes. Nothing is applied by
//! itself.

pub mod evidence;
pub mod filter;
mod guard;
mod measure;
mod own_files;
mod prose;
mod rules;
mod work;

use std::path::Path;

use anyhow::{Result, anyhow};
use jiff::Timestamp;

pub use work::work;

use crate::config::{Config, Paths};
use crate::quota::readings;
use crate::store::{self, Db, key_value};
use crate::system::clock;
use crate::task::draft::Draft;
use crate::task::{Task, import, proposal, queue};
use crate::text::{Language, when};

/// The reset before which the job was last queued.
const MARK: &str = "self_review_for";
const LAST_QUEUED: &str = "self_review_queued_at";
/// Two readings of one reset can differ a little.
const SAME_WEEK_SECONDS: f64 = 3.0 * 86_400.0;

/// Queues the week's job if its time has come.
pub fn queue_if_due(
    db: &Db,
    config: &Config,
    paths: &Paths,
    now: Timestamp,
) -> Result<Option<Task>> {
    let is_near =
        |reset| clock::seconds_between(now, reset) <= config.improve.hours_before_reset * 3600.0;
    let weekly = readings::current(db, &config.night.agent, now)?.seven_day;
    let Some(reset) = weekly
        .filter(|reading| reading.used_percent < 100.0 && is_near(reading.resets_at))
        .map(|reading| reading.resets_at)
    else {
        return Ok(None);
    };
    let has_run = || {
        let last = key_value::get(db, MARK)?.and_then(|reset| reset.parse::<Timestamp>().ok());
        anyhow::Ok(
            last.is_some_and(|last| clock::seconds_between(last, reset).abs() < SAME_WEEK_SECONDS),
        )
    };
    if !config.improve.enabled || !can_read_only(config, &config.night.agent) || has_run()? {
        return Ok(None);
    }
    // The person has just run it themselves.
    let by_hand = key_value::get(db, LAST_QUEUED)?.and_then(|at| at.parse::<Timestamp>().ok());
    if by_hand.is_some_and(|at| {
        at <= clock::horizon(now)
            && clock::seconds_between(at, reset) <= config.improve.hours_before_reset * 3600.0
    }) {
        return Ok(None);
    }
    let Some(week) = evidence::richest(db, config, paths, now)? else { return Ok(None) };
    store::atomically(db, || {
        if has_run()? {
            return Ok(None);
        }
        key_value::set(db, MARK, &reset.to_string())?;
        queue(db, config, &week.root, &config.night.agent, Some(reset)).map(Some)
    })
}

/// Whether the agent can be kept to reading, without which it could write what no proposal may
/// touch.
pub fn can_read_only(config: &Config, agent: &str) -> bool {
    config.agent(agent).is_some_and(|agent| agent.capabilities().can_read_only)
}

/// Puts a job for the project at `root` at the head of the queue.
pub fn queue(
    db: &Db,
    config: &Config,
    root: &Path,
    agent: &str,
    deadline: Option<Timestamp>,
) -> Result<Task> {
    let now = clock::now();
    let none = Some(String::new());
    let day = config.zone().to_datetime(now).date();
    let mut ids = (1..).map(|number| {
        if number == 1 { format!("improve-{day}") } else { format!("improve-{day}-{number}") }
    });
    let first = queue::active(db)?
        .iter()
        .map(|task| task.spec.priority)
        .max()
        .unwrap_or(0)
        .saturating_add(1000);
    let [goal, dod, verify] = Language::En.scope(|| proposal::terms(&day.to_string()));
    let draft = Draft {
        task_id: ids.find(|id| !queue::find(db, id).is_ok_and(|task| task.is_some())),
        repo: Some(root.to_string_lossy().into()),
        next_step: Some(goal),
        dod: Some(dod),
        verify: Some(verify),
        check: none.clone(),
        setup: none.clone(),
        agent: Some(agent.into()),
        difficulty: Some("normal".into()),
        priority: Some(first),
        startable_at: Some(when::whole_second(now)),
        deadline: deadline.map(when::whole_second),
        is_self_review: true,
        ..Draft::default()
    };
    key_value::set(db, LAST_QUEUED, &now.to_string())?;
    import::admit(db, config, draft, now)?.map_err(|flaw| anyhow!(flaw.cause))
}
