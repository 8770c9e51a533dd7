//! `queue resume`: the person works in a task's worktree, and no tick touches it meanwhile.

use std::ffi::OsString;
use std::path::Path;

use anyhow::Result;

use super::context::Context;
use super::pull_requests::sync;
use super::slice::branch::{self, Entered};
use super::slice::context::SliceContext;
use super::slice::{confine, prompt};
use crate::agent::{Agent, Confinement, Detail};
use crate::check::SetupFailed;
use crate::config::{Config, Paths};
use crate::exec::{Policy, Scope};
use crate::store::Db;
use crate::system::{lock, signals};
use crate::task::{Status, Task, queue, slices};
use crate::text::{Language, ProblemKind, tr};

/// What to open, and where.
pub struct Opened<'a> {
    pub task: &'a Task,
    pub folder: &'a Path,
    pub agent: Agent,
    /// The conversation of the last slice.
    pub session: Option<String>,
    pub briefing: String,
    /// They lead tools to the caches that setup has filled.
    pub variables: Vec<(&'static str, OsString)>,
}

/// Prepares the worktree, runs `work` in it, and commits what that leaves.
pub fn with_person(
    db: &Db,
    config: &Config,
    paths: &Paths,
    tell: &dyn Fn(&str),
    id: &str,
    work: impl FnOnce(Opened) -> Result<()>,
) -> Result<Task> {
    let id = &queue::get(db, id)?.id;
    let busy = |message| {
        ProblemKind::Busy.error(
            message,
            tr!("try again when that has ended", "それが終わってからやり直してください"),
        )
    };
    // The OS drops this lock with us, so a crash cannot leave the task held.
    let _held = lock::try_hold(&paths.takeover_lock(id))?.ok_or_else(|| {
        busy(tr!(
            "{id} is already open in `queue resume`",
            "{id} はすでに `queue resume` で開いています"
        ))
    })?;
    let mut task = queue::try_update(db, id, |task| task.ensure_idle())?;
    sync::ensure_not_merged(&task)?;
    if task.progress.slice_open {
        return Err(busy(tr!(
            "the last slice of {id} waits for a tick to check it",
            "{id} の直前のスライスは tick によるチェック待ちです"
        )));
    }
    // It needs no runner's lock: it touches only this task, which it holds.
    let night = Context::new(db, config, paths, tell);
    signals::catch()?;
    let judged = task.branch().map(|branch| branch.head.clone());
    let entered = branch::enter(night, &mut task)?;
    let context = SliceContext::new(night, &task, task.progress.last_slice)?;
    // A server that setup starts is there until the person leaves.
    let scope = confine::scope_for_setup(&context, &task, &entered.branch.base);
    let set_up = match &scope {
        Ok(scope) => context.set_up(scope, &task, &entered)?.map_err(|it| it.fault().to_string()),
        Err(error) => Err(context.scope.redactor.redact(&SetupFailed::explain(error)).into()),
    };
    if let Err(fault) = set_up {
        night.say(&task, &fault);
        entered.finish_preparing()?;
    }
    let Entered { branch, worktree } = entered;
    let mut its = slices::of(db, id)?;
    its.retain(|slice| slice.agent.as_deref() == Some(task.agent(config)));
    let session = its.into_iter().rev().find_map(|slice| slice.run?.session_id);
    let agent = config
        .agent(task.agent(config))
        .ok_or_else(|| Detail::NotInSettings { agent: task.agent(config).into() })?;
    let briefing = Language::En.scope(|| prompt::for_person(&task));
    let has_caches =
        |scope: &&Scope| scope.check_policy.is_some() || scope.confinement() == Ok(Confinement::On);
    let policy = scope.iter().find(has_caches).and_then(|scope| scope.agent_policy.as_ref());
    let variables = policy.map(Policy::cache_variables).unwrap_or_default();
    let folder = worktree.folder();
    let worked = work(Opened { task: &task, folder, agent, session, briefing, variables });

    // `yonabe done` may have run meanwhile, and judged a newer commit.
    let mut after = queue::get(db, id)?;
    let branch = after.branch().cloned().unwrap_or(branch);
    let was_judged_again = after.progress.last_slice != task.progress.last_slice;
    let judged = if was_judged_again { Some(branch.head.clone()) } else { judged };
    let head =
        branch::save(night, &mut after, branch, "Changes made in `yonabe queue resume`")?.head;
    worked?;
    queue::update(db, id, |task| {
        // The verdict was about another commit.
        if matches!(task.status(), Status::Verified | Status::Unverified) && Some(head) != judged {
            task.wait_for_person();
        }
    })
}
