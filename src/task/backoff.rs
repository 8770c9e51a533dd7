//! The `holds` table: tasks that are parked for a reason that is not their fault.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::agent::{Ending, Fault, FaultKind};
use crate::store::{self, Db, Json};
use crate::system::clock;
use crate::text::tr;

/// Under a quarter of an hour, so that the timer's next tick tries again.
const FIRST_WAIT_SECONDS: f64 = 600.0;
const LONGEST_WAIT_SECONDS: f64 = 2.0 * 3600.0;
const SAME_SECONDS: f64 = 300.0;
/// No window is longer than a week.
const LONGEST_HOLD_SECONDS: f64 = 8.0 * 86_400.0;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub scope: Scope,
    pub cause: Cause,
    pub placed_at: Timestamp,
    pub until: Timestamp,
    /// How often in a row it has been renewed.
    pub repeats: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scope {
    /// Only in stores of the first release.
    Queue,
    Agent(String),
    /// What draws on one of an agent's quotas: that of one model, or the common one.
    Quota {
        agent: String,
        model: Option<String>,
    },
    /// The tasks of one project that have this setup command.
    Setup(i64, String),
    Task(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    UsageLimit,
    Overage,
    Fault(Fault),
}

impl Hold {
    pub fn is_in_force(&self, now: Timestamp) -> bool {
        self.until > now && self.placed_at <= clock::horizon(now)
    }

    /// Whether `agent` has it for running out of its quota, as far as can be told.
    pub fn is_limit_of(&self, agent: &str) -> bool {
        self.is_about_quota()
            || self.scope == Scope::Agent(agent.into())
                && self.cause.fault_kind() == Some(FaultKind::Stalled)
    }

    pub fn is_about_quota(&self) -> bool {
        self.cause.fault_kind().is_none()
    }
}

impl Scope {
    /// The tasks that a fault in a slice of `task` would hit too.
    pub fn of(fault: &Fault, task: &Task, agent: &str) -> Self {
        use FaultKind::*;
        match fault.kind {
            Launch | Login | ApiKeyDropped | Billing | Service | Stalled | PermissionMode
            | Sandbox => Self::Agent(agent.into()),
            // It may come from one project's settings, and a refusal is free.
            NotAllowedToPay => Self::Task(task.id.clone()),
            Setup => Self::Setup(task.project, task.spec.setup.clone().unwrap_or_default()),
            Check | CheckSandbox | Model | PromptBlocked | Repository => {
                Self::Task(task.id.clone())
            }
        }
    }

    /// Whether it is a quota that a run of `agent` with `model` draws on. One name may be an alias.
    pub fn is_quota_of(&self, agent: &str, model: Option<&str>) -> bool {
        let Self::Quota { agent: name, model: limited } = self else { return *self == Self::Queue };
        let is_same = |(a, b): (&str, &str)| a.contains(b) || b.contains(a);
        name == agent && limited.as_deref().zip(model).is_none_or(is_same)
    }

    /// It leaves the model aside.
    pub fn covers(&self, task: &Task, agent: &str) -> bool {
        match self {
            Self::Queue => true,
            Self::Agent(name) | Self::Quota { agent: name, .. } => name == agent,
            Self::Setup(project, setup) => {
                *project == task.project && task.spec.setup.as_ref() == Some(setup)
            }
            Self::Task(id) => *id == task.id,
        }
    }
}

impl Cause {
    fn fault_kind(&self) -> Option<FaultKind> {
        match self {
            Self::Fault(fault) => Some(fault.kind),
            _ => None,
        }
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::UsageLimit => tr!("the usage limit was reached", "利用上限に達しました"),
            Self::Overage => {
                tr!("usage had passed into paid overage", "有料の追加利用に入りました")
            }
            Self::Fault(fault) => fault.to_string(),
        })
    }
}

/// Parks `scope` until `until` or, where that is unknown, for a time that doubles with each repeat.
pub fn place(
    db: &Db,
    scope: Scope,
    cause: Cause,
    until: Option<Timestamp>,
    now: Timestamp,
) -> Result<Hold> {
    let earlier = all(db)?
        .into_iter()
        .find(|hold| hold.scope == scope && hold.cause.fault_kind() == cause.fault_kind());
    // Slices that run side by side meet the same thing at about the same time.
    let is_the_same = |it: &&Hold| clock::seconds_between(it.placed_at, now).abs() < SAME_SECONDS;
    if let Some(same) = earlier
        .as_ref()
        .filter(is_the_same)
        .filter(|it| it.cause == cause && it.until > now && until.is_none())
    {
        return Ok(same.clone());
    }
    let repeats = earlier.map_or(0, |hold| hold.repeats + 1);
    let wait = (FIRST_WAIT_SECONDS * 2f64.powf(repeats.into())).min(LONGEST_WAIT_SECONDS);
    let until = until.filter(|until| *until > now).unwrap_or(clock::after(now, wait));
    let until = until.min(clock::after(now, LONGEST_HOLD_SECONDS));
    let hold = Hold { scope, cause, placed_at: now, until, repeats };
    db.execute(
        "INSERT OR REPLACE INTO holds (scope, record) VALUES (?1, ?2)",
        (Json(&hold.scope), Json(&hold)),
    )?;
    Ok(hold)
}

/// Parks what draws on the quota that `ending` has run out of, if it has. `model` is the only one
/// that it is about.
pub fn at_limit(
    db: &Db,
    ending: &Ending,
    agent: &str,
    model: Option<String>,
) -> Result<Option<Hold>> {
    let (cause, until) = match *ending {
        Ending::UsageLimit { resets_at } => (Cause::UsageLimit, resets_at),
        Ending::Overage { resets_at } => (Cause::Overage, resets_at),
        _ => return Ok(None),
    };
    place(db, Scope::Quota { agent: agent.into(), model }, cause, until, clock::now()).map(Some)
}

/// Every hold, those too that have run out but are not yet known to be over.
pub fn all(db: &Db) -> Result<Vec<Hold>> {
    store::rows(db, "SELECT record FROM holds", [], |row| Ok(row.get::<_, Json<_>>(0)?.0))
}

pub fn lift(db: &Db, is_over: impl Fn(&Hold) -> bool) -> Result<()> {
    for hold in all(db)?.into_iter().filter(is_over) {
        db.execute("DELETE FROM holds WHERE scope = ?1", [Json(&hold.scope)])?;
    }
    Ok(())
}

/// For when the person has looked at a task, and may have mended what parked it.
pub fn lift_faults_over(db: &Db, task: &Task, agent: &str) -> Result<()> {
    lift(db, |hold| !hold.is_about_quota() && hold.scope.covers(task, agent))
}
