//! Changing the queue.

use std::io::Read;

use anyhow::{Result, ensure};

use super::admit::{self, flag_error};
use super::{Caller, Permit, Writer, items};
use crate::agent::Detail;
use crate::day::plans::{self, Subject};
use crate::memory::Verdict;
use crate::night::learning;
use crate::night::pull_requests::{notice, ready, sync};
use crate::night::takeover::{self, Opened};
use crate::store;
use crate::system::clock;
use crate::task::draft::{self, Draft};
pub use crate::task::import::Imported;
use crate::task::order::{self, Move};
use crate::task::{Status, Task, backoff, import, queue};
use crate::text::{ProblemKind, redact, tr};

pub struct Add {
    pub draft: Draft,
    /// An item of plan.md, whose goal, project and approved plan fill the draft's gaps.
    pub item: Option<String>,
    /// Start from the checkout's uncommitted work.
    pub snapshot: bool,
}

pub fn add(app: &Writer, request: Add, caller: &dyn Caller) -> Result<Task> {
    let Add { mut draft, item, snapshot } = request;
    admit::take_issue(&mut draft, app, caller)?;
    let has_own_plan = draft.plan.is_some();
    if let Some(wanted) = &item {
        take_from_item(&mut draft, wanted, app, caller)?;
    }
    if snapshot {
        admit::take_snapshot(&mut draft, app, caller)?;
    }
    let task = admit::admit(app, draft, caller)?;
    // Any other plan is one that the person has approved by day. An agent could pair it with
    // any check.
    if !has_own_plan && task.spec.plan.is_some() && Permit::for_the_person().is_ok() {
        queue::update(&app.db, &task.id, Task::approve_plan)?;
    }
    after_change(app, &task.id, caller)
}

fn take_from_item(
    draft: &mut Draft,
    wanted: &str,
    app: &Writer,
    caller: &dyn Caller,
) -> Result<()> {
    let (item, folder) = items::existing(app, wanted, caller)?;
    let folder = app.config.folder_of(draft.repo.get_or_insert(folder.to_string_lossy().into()));
    draft.plan =
        draft
            .plan
            .take()
            .or(plans::get(&app.db, &folder, &Subject::Item(item.id.clone()))?.approved);
    if draft.plan.is_none() {
        caller.note(&tr!(
            "The item has no approved plan in this project, so the task has none.",
            "この項目にはこのプロジェクトで承認済みの計画がないため、計画なしで登録します。"
        ));
    }
    draft.next_step.get_or_insert(item.full_title());
    draft.kind = draft.kind.take().or(item.kind.map(|kind| kind.to_string()));
    draft.difficulty = draft.difficulty.take().or(item.difficulty.map(|level| level.to_string()));
    for twin in
        queue::unsettled(&app.db)?.iter().filter(|task| task.spec.item.as_ref() == Some(&item.id))
    {
        caller.note(&tr!(
            "warning: the item is already queued as {}",
            "警告: この項目はすでに {} として登録されています",
            twin.id
        ));
    }
    draft.item = Some(item.id);
    Ok(())
}

/// Queues all the tasks in `source`, or none. An error calls it `name`.
pub fn import(
    app: &Writer,
    name: &str,
    source: impl Read,
    caller: &dyn Caller,
) -> Result<Imported> {
    let imported = import::import(&app.db, &app.config, name, source, clock::now())?;
    for id in &imported.ids {
        let task = app.task(id)?;
        admit::warn_of_hidden_secrets(&task, 0, caller);
        if !task.repo.exists() {
            let gone = Detail::RepositoryGone { path: task.repo };
            caller.note(&tr!("warning: {id}: {gone}", "警告: {id}: {gone}"));
        }
    }
    if !imported.ids.is_empty() {
        app.see_to_the_night(caller);
    }
    Ok(imported)
}

/// Sets the fields that `draft` has. An empty value clears one.
pub fn edit(app: &Writer, id: &str, draft: &Draft, caller: &dyn Caller) -> Result<Task> {
    let id = &app.task(id)?.id;
    let refuse = |message, hint| Err(ProblemKind::State.error(message, hint));
    queue::try_update(&app.db, id, |task| {
        task.ensure_idle()?;
        let before = task.spec.clone();
        let hidden = task.hidden_secrets();
        apply(draft, task, app)?;
        admit::warn_of_hidden_secrets(task, hidden, caller);
        let spec = task.spec.clone();
        if spec == before {
            caller.note(&tr!(
                "Nothing changed; `yonabe queue edit --help` lists the fields.",
                "変更はありません。項目は `yonabe queue edit --help` で確認できます。"
            ));
        }
        if task.work().is_some()
            && (spec.base != before.base || spec.after.is_some() && spec.after != before.after)
        {
            return refuse(
                tr!(
                    "{id} already has a branch, so its base cannot change",
                    "{id} にはすでにブランチがあるため、ベースは変更できません"
                ),
                tr!("cancel it and add a new task", "取り消して新しいタスクを追加してください"),
            );
        }
        if !spec.judges_like(&before) {
            if task.is_done() {
                return refuse(
                    tr!(
                        "{id} has been judged by its present check, setup and kind",
                        "{id} は現在のチェック・セットアップ・種類で判定済みです"
                    ),
                    tr!(
                        "reopen it first with `yonabe queue retry {id}`",
                        "先に `yonabe queue retry {id}` で再開してください"
                    ),
                );
            }
            task.set_proof(None);
        }
        if spec.model != before.model {
            task.progress.raised_model = None;
        }
        if spec.schedule.deadline != before.schedule.deadline {
            task.unexpire();
        }
        admit::ensure_base_exists(task)
    })?;
    after_change(app, id, caller)
}

pub fn cancel(app: &Writer, id: &str, caller: &dyn Caller) -> Result<Task> {
    let task = queue::update(&app.db, &app.task(id)?.id, Task::cancel)?;
    // A runner may be writing to that PR, and says so itself when it has ended.
    if !task.progress.slice_open
        && let Err(error) = notice::if_owed(&app.db, &app.config, &task)
    {
        caller
            .warn(&error, &tr!("the next tick says so on its PR", "PR には次の tick で記載します"));
    }
    Ok(task)
}

/// Lets ticks start it under `night.require_plan`. `seen` is the digest of what the person has
/// read, and `plan` takes the place of that plan.
pub fn approve(
    app: &Writer,
    id: &str,
    seen: Option<&str>,
    plan: Option<String>,
    caller: &dyn Caller,
) -> Result<Task> {
    Permit::for_the_person()?;
    let id = &app.task(id)?.id;
    queue::try_update(&app.db, id, |task| {
        ensure_pending(task)?;
        ensure_unchanged(task, seen.is_none_or(|seen| seen == task.spec.plan_digest()))?;
        let hidden = task.hidden_secrets();
        apply(&Draft { plan, ..Draft::default() }, task, app)?;
        admit::warn_of_hidden_secrets(task, hidden, caller);
        task.approve_plan();
        Ok(())
    })?;
    after_change(app, id, caller)
}

/// Moves a pending task among the others, by raising the priorities that must rise. With
/// `among_its_kind`, those that wait for approval and those that do not are two lists.
pub fn reorder(app: &Writer, id: &str, to: Move, among_its_kind: bool) -> Result<Task> {
    let id = &app.task(id)?.id;
    store::atomically(&app.db, || {
        let moved = app.task(id)?;
        ensure_pending(&moved)?;
        let kind = |task: &Task| among_its_kind && task.awaits_approval(&app.config);
        let mut pending = app.tasks()?;
        pending.retain(|task| task.status() == Status::Pending && kind(task) == kind(&moved));
        for (id, priority) in order::priorities_after(&pending, id, to) {
            queue::update(&app.db, &id, |task| task.spec.priority = priority)?;
        }
        app.task(id)
    })
}

/// Takes its PR out of draft.
pub fn mark_ready(app: &Writer, id: &str) -> Result<Task> {
    ready::mark(&app.db, &app.config, &app.task(id)?)
}

pub(super) fn ensure_unchanged(task: &Task, is_unchanged: bool) -> Result<()> {
    let id = &task.id;
    ensure!(
        is_unchanged,
        ProblemKind::State.error(
            tr!("{id} has changed since you read it", "{id} は表示したあとに変更されています"),
            tr!("nothing was done; read it again", "何も行っていません。読み直してください"),
        )
    );
    Ok(())
}

fn ensure_pending(task: &Task) -> Result<()> {
    let id = &task.id;
    let status = task.status().word();
    ensure!(
        task.status() == Status::Pending,
        ProblemKind::State.error(
            tr!("{id} is {status}, not pending", "{id} は「{status}」で、実行待ちではありません"),
            tr!(
                "`yonabe queue show {id}` says why",
                "理由は `yonabe queue show {id}` で見られます"
            ),
        )
    );
    Ok(())
}

pub struct Retry {
    /// What to tell the next slice. Memory hears it too.
    pub note: Option<String>,
    /// The fields to change on the way, such as the start and the deadline.
    pub changes: Draft,
}

pub fn retry(app: &Writer, id: &str, request: Retry, caller: &dyn Caller) -> Result<Task> {
    let task = reopen(id, request.note.as_deref(), &request.changes, app, caller)?;
    if let Some(note) = request.note.filter(|note| !note.trim().is_empty())
        && let Err(error) = learning::judge(&app.config, &app.paths, &task, Verdict::Retried(note))
    {
        caller.note(&tr!(
            "warning: memory was not told: {error:#}",
            "警告: メモリに記録できません: {error:#}"
        ));
    }
    Ok(task)
}

pub fn answer(app: &Writer, id: &str, text: &str, caller: &dyn Caller) -> Result<Task> {
    let task = app.task(id)?;
    let id = &task.id;
    if task.status() != Status::Waiting {
        return Err(ProblemKind::State.error(
            tr!(
                "{id} is {}, not waiting for an answer",
                "{id} は「{}」で、回答を待っていません",
                task.status().word()
            ),
            tr!(
                "to tell it something anyway, use `yonabe queue retry {id} --note TEXT`",
                "それでも伝えるには `yonabe queue retry {id} --note TEXT` を使ってください"
            ),
        ));
    }
    // The person has seen that the earlier task failed, and wants this one to go on without it.
    let after = task.waits_for_earlier().then(String::new);
    reopen(id, Some(text), &Draft { after, ..Draft::default() }, app, caller)
}

/// Holds the task, so that no tick touches it, while the person does `work` in its worktree.
pub fn take_over(
    app: &Writer,
    id: &str,
    caller: &dyn Caller,
    work: impl FnOnce(Opened) -> Result<()>,
) -> Result<Task> {
    let id = &app.task(id)?.id;
    takeover::with_person(&app.db, &app.config, &app.paths, &|line| caller.note(line), id, work)
}

fn reopen(
    id: &str,
    note: Option<&str>,
    draft: &Draft,
    app: &Writer,
    caller: &dyn Caller,
) -> Result<Task> {
    let task = app.task(id)?;
    let id = &task.id;
    task.ensure_idle()?;
    sync::reopen_pr(&app.db, &app.config, &task)?;
    let note = note.map(|note| redact::typed(note.trim())).filter(|note| !note.is_empty());
    let reopened = queue::try_update(&app.db, id, |task| {
        task.reopen(note, clock::now())?;
        apply(draft, task, app)
    })?;
    admit::warn_of_hidden_secrets(&reopened, task.hidden_secrets(), caller);
    after_change(app, id, caller)
}

fn apply(draft: &Draft, task: &mut Task, app: &Writer) -> Result<()> {
    let draft = admit::with_whole_ids(draft.clone(), app)?;
    draft.apply(&mut task.spec, &app.config, clock::now()).map_err(flag_error)?;
    let find = |id: &str| queue::find(&app.db, id).ok().flatten();
    draft::check_links(Some(&task.id), &task.repo, &task.spec, find).map_err(flag_error)?;
    backoff::lift_faults_over(&app.db, task, task.agent(&app.config))
}

/// The task as it now stands, with a night made ready for it if it is pending.
fn after_change(app: &Writer, id: &str, caller: &dyn Caller) -> Result<Task> {
    let task = app.task(id)?;
    if task.status() == Status::Pending {
        app.see_to_the_night(caller);
    }
    Ok(task)
}
