//! The `holds` table: tasks that are parked for a reason that is not their fault.

use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::Task;
use crate::agent::{Fault, FaultKind};
use crate::store::{self, Db, Json};
use crate::system::clock;
use crate::text::tr;

/// Under a quarter of an hour, so that the timer's next tick tries again.
const FIRST_WAIT_SECONDS: f64 = 600.0;
const LONGEST_WAIT_SECONDS: f64 = 2.0 * 3600.0;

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
    Queue,
    Agent(String),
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
    pub fn is_about_quota(&self) -> bool {
        self.cause.fault_kind().is_none()
    }
}

impl Scope {
    /// The tasks that a fault in a slice of `task` would hit too.
    pub fn of(fault: &Fault, task: &Task, agent: &str) -> Self {
        use FaultKind::*;
        match fault.kind {
            Launch | Login | ApiKeyDropped | Billing | Service | PermissionMode | Sandbox => {
                Self::Agent(agent.into())
            }
            Setup => Self::Setup(task.project, task.spec.setup.clone().unwrap_or_default()),
            Check | CheckSandbox | Model | PromptBlocked | Repository => {
                Self::Task(task.id.clone())
            }
        }
    }

    pub fn covers(&self, task: &Task, agent: &str) -> bool {
        match self {
            Self::Queue => true,
            Self::Agent(name) => name == agent,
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
    let repeats = earlier.map_or(0, |hold| hold.repeats + 1);
    let wait = (FIRST_WAIT_SECONDS * 2f64.powf(repeats.into())).min(LONGEST_WAIT_SECONDS);
    let until = until.filter(|until| *until > now).unwrap_or(clock::after(now, wait));
    let hold = Hold { scope, cause, placed_at: now, until, repeats };
    db.execute(
        "INSERT OR REPLACE INTO holds (scope, record) VALUES (?1, ?2)",
        (Json(&hold.scope), Json(&hold)),
    )?;
    Ok(hold)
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
