//! The `tasks` table.

use std::path::PathBuf;

use anyhow::{Context, Result};
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};

use super::draft::NewTask;
use super::id::{self, by_prefix};
use super::record::Record;
use super::upkeep::Upkeep;
use super::{Difficulty, Status, Task};
use crate::store::{self, Db, Json, Millis, projects};
use crate::system::checkout::Checkout;
use crate::text::{ProblemKind, message, nearest, tr};

const SELECT: &str =
    "SELECT tasks.id, project_id, root, created_at, status, spec, progress, key, position
                      FROM tasks JOIN projects ON projects.id = project_id";

pub fn add(db: &Db, new: NewTask, now: Timestamp) -> Result<Task> {
    store::atomically(db, || {
        let id = match new.id {
            Some(id) => id,
            None => fresh_id(db, &new.spec.goal)?,
        };
        let sql = "INSERT INTO tasks (id, project_id, created_at, status, active, spec, progress)
                   VALUES (?1, ?2, ?3, 'pending', 1, ?4, ?5)";
        let project = projects::register(db, &new.repo)?;
        db.prepare_cached(sql)?
            .execute(params![id, project, Millis(now), Json(&new.spec), Json(Record::default())])
            .with_context(|| {
                message!("cannot add the task {id}", "タスク {id} を追加できません")
            })?;
        get(db, &id)
    })
}

pub fn find(db: &Db, id: &str) -> Result<Option<Task>> {
    Ok(db
        .prepare_cached(&format!("{SELECT} WHERE tasks.id = ?1"))?
        .query_row([id], read)
        .optional()?)
}

pub fn get(db: &Db, id: &str) -> Result<Task> {
    if let Some(task) = find(db, id)? {
        return Ok(task);
    }
    let hint = match nearest(id, ids(db)?.iter().rev().map(String::as_str)) {
        Some(near) => tr!(
            "the nearest is `{near}`; `yonabe queue list` shows all",
            "最も近いのは `{near}` です。一覧は `yonabe queue list` で見られます"
        ),
        None => tr!(
            "the queue is empty; add a task with `yonabe queue add`",
            "キューは空です。`yonabe queue add` で追加してください"
        ),
    };
    Err(ProblemKind::NotFound
        .error(tr!("there is no task `{id}`", "タスク `{id}` はありません"), hint))
}

/// The task with the id that the person has typed, or with the only one that begins so.
pub fn named(db: &Db, typed: &str) -> Result<Task> {
    if let Some(task) = find(db, typed)? {
        return Ok(task);
    }
    get(db, &by_prefix(typed, ids(db)?)?)
}

/// Newest first.
pub fn ids(db: &Db) -> Result<Vec<String>> {
    store::rows(db, "SELECT id FROM tasks ORDER BY position DESC", [], |row| row.get(0))
}

/// Every task, oldest first.
pub fn all(db: &Db) -> Result<Vec<Task>> {
    store::rows(db, &format!("{SELECT} ORDER BY position"), [], read)
}

/// The tasks for which a tick has something to do, oldest first.
pub fn active(db: &Db) -> Result<Vec<Task>> {
    store::rows(db, &format!("{SELECT} WHERE active ORDER BY position"), [], read)
}

/// It holds only one at a time.
pub fn any_active(db: &Db, is_meant: impl Fn(&Task) -> Result<bool>) -> Result<bool> {
    for task in db.prepare(&format!("{SELECT} WHERE active"))?.query_map([], read)? {
        if is_meant(&task?)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Every task that can be read, oldest first and one at a time.
pub fn each(db: &Db, visit: impl FnMut(Task) -> Result<()>) -> Result<()> {
    let sql = format!("{SELECT} WHERE position >= ?1 ORDER BY position");
    store::salvage::each(db, &sql, read, visit)
}

/// The active tasks, and those that wait for the person.
pub fn unsettled(db: &Db) -> Result<Vec<Task>> {
    store::rows(
        db,
        &format!("{SELECT} WHERE active OR status = 'waiting' ORDER BY position"),
        [],
        read,
    )
}

/// Those in which any task was queued.
pub fn repositories(db: &Db) -> Result<Vec<PathBuf>> {
    let sql = "SELECT root FROM projects WHERE id IN (SELECT project_id FROM tasks)";
    store::rows(db, sql, [], |row| row.get::<_, String>(0).map(Into::into))
}

/// The tasks for any issue, oldest first.
pub fn with_an_issue(db: &Db) -> Result<Vec<Task>> {
    let sql = format!("{SELECT} WHERE spec -> 'issue' IS NOT NULL ORDER BY position");
    store::rows(db, &sql, [], read)
}

/// The PRs that await review, with those that are still to be opened.
pub fn count_open_prs(db: &Db) -> Result<u32> {
    // The index `awaiting_review` has the same condition.
    let sql = "SELECT count(*) FROM tasks INDEXED BY awaiting_review
        WHERE active AND status != 'cancelled'
        AND coalesce(progress ->> '$.pr.state' = 'open',
            progress -> '$.landing.owed' IS NOT NULL)";
    Ok(db.prepare_cached(sql)?.query_row([], |row| row.get(0))?)
}

/// The newest tasks that were worked on to an end.
pub fn recently_ended(db: &Db, count: u32) -> Result<Vec<Ended>> {
    // Only these fields are read, since `start` waits for this.
    let sql = "SELECT spec ->> 'goal', spec -> 'difficulty', spec ->> 'model',
        status = 'verified', progress ->> 'counted_slices',
                      coalesce(progress ->> 'stop' IN ('failures', 'slices', 'idle'), 0)
               FROM tasks WHERE status IN ('verified', 'stopped') ORDER BY position DESC LIMIT ?1";
    store::rows(db, sql, [count], |row| {
        let difficulty = row.get::<_, Json<_>>(1)?.0;
        Ok(Ended {
            goal: row.get(0)?,
            difficulty,
            model: row.get(2)?,
            verified: row.get(3)?,
            slices: row.get(4)?,
            gave_up: row.get(5)?,
        })
    })
}

pub struct Ended {
    pub goal: String,
    pub difficulty: Option<Difficulty>,
    pub model: Option<String>,
    pub verified: bool,
    pub slices: u32,
    /// It was stopped because the agent got nowhere.
    pub gave_up: bool,
}

/// Reads, changes and writes a task in one transaction, and returns it as changed.
pub fn update(db: &Db, id: &str, change: impl FnOnce(&mut Task)) -> Result<Task> {
    try_update(db, id, |task| {
        change(task);
        Ok(())
    })
}

/// Like [`update`], for what is known of its PR.
pub fn update_upkeep(db: &Db, id: &str, change: impl FnOnce(&mut Upkeep)) -> Result<Task> {
    update(db, id, |task| task.pr_mut().map_or((), |pr| change(&mut pr.upkeep)))
}

/// Like [`update`], for a change that may refuse.
pub fn try_update(db: &Db, id: &str, change: impl FnOnce(&mut Task) -> Result<()>) -> Result<Task> {
    store::atomically(db, || {
        let mut task = get(db, id)?;
        change(&mut task)?;
        let sql = "UPDATE tasks SET status = ?2, active = ?3, spec = ?4, progress = ?5, project_id \
                 = ?6 WHERE id = ?1";
        let spec = Json(&task.spec);
        let progress = Json(Record::of(&task));
        db.prepare_cached(sql)?.execute(params![
            id,
            task.status().to_string(),
            task.is_active(),
            spec,
            progress,
            task.project
        ])?;
        Ok(task)
    })
}

fn read(row: &Row) -> rusqlite::Result<Task> {
    let status = row.get::<_, String>(4)?.parse::<Status>();
    let status = status.map_err(rusqlite::types::FromSqlError::other)?;
    let (state, progress) = row.get::<_, Json<Record>>(6)?.0.read(status);
    let root = PathBuf::from(row.get::<_, String>(2)?);
    let common_dir = PathBuf::from(row.get::<_, String>(7)?);
    // The checkouts of a bare repository come and go.
    let other = (!root.exists()).then(|| Checkout::linked_to(&common_dir)).flatten();
    Ok(Task {
        id: row.get(0)?,
        project: row.get(1)?,
        repo: other.unwrap_or(root),
        created_at: row.get::<_, Millis>(3)?.0,

        spec: row.get::<_, Json<_>>(5)?.0,
        state,
        progress,
    })
}

/// A few of the goal's words and a random end, such as `fix-login-form-3fa9`.
pub(super) fn fresh_id(db: &Db, goal: &str) -> Result<String> {
    let stem = id::stem(goal);
    // The end grows, so that a crowded stem cannot keep this from ending.
    for digits in 4.. {
        let end: String = std::iter::repeat_with(|| fastrand::digit(16)).take(digits).collect();
        let id = format!("{stem}-{end}");
        if find(db, &id)?.is_none() {
            return Ok(id);
        }
    }
    unreachable!("ids are unbounded")
}
