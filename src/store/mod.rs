//! The SQLite store: opening, migrating and transactions. Each table has one owning module.

pub mod marks;
pub mod projects;

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{ToSql, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use rusqlite::Connection as Db;

use crate::system::files;
use crate::text::{Problem, ProblemKind, tr};

/// One entry for each format version. A released entry never changes.
const MIGRATIONS: &[M<'static>] = &[M::up(include_str!("migrations/0001_initial.sql"))];

/// Opens the store, creating or migrating it as needed.
pub fn open(path: &Path) -> Result<Db> {
    open_and_migrate(path).map_err(|error| {
        ProblemKind::Store.error(
            tr!("cannot open the store {}: {error:#}", "ストア {} を開けません: {error:#}", path.display()),
            tr!(
                "nothing was changed; check the free space and the file's permissions; only if it is damaged, move it aside to start afresh",
                "何も変更していません。空き容量と権限を確認してください。壊れている場合にかぎり、別の場所に移せば作り直されます"
            ),
        )
    })
}

/// Like [`open`], for `start`, which would rather go on without a store that is locked.
pub fn open_without_waiting(path: &Path) -> Result<Db> {
    let db = open(path)?;
    db.busy_timeout(Duration::from_secs(1))?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(db)
}

pub fn is_at_fault(error: &anyhow::Error) -> bool {
    error.is::<rusqlite::Error>()
        || error.downcast_ref::<Problem>().is_some_and(|problem| problem.kind == ProblemKind::Store)
}

/// Opens the store for a hook or the status line, which neither wait long nor migrate.
pub fn open_briefly(path: &Path) -> Result<Db> {
    let db = if path.exists() { Db::open(path)? } else { open_and_migrate(path)? };
    db.busy_timeout(Duration::from_secs(1))?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    match version(&db)? {
        found if found == MIGRATIONS.len() => Ok(db),
        found => bail!(
            "the store has format {found}, not {}; `yonabe doctor` migrates it",
            MIGRATIONS.len()
        ),
    }
}

/// An empty store that is kept nowhere, for going on without the real one.
pub fn in_memory() -> Result<Db> {
    let mut db = Db::open_in_memory()?;
    Migrations::from_slice(MIGRATIONS).to_latest(&mut db)?;
    Ok(db)
}

/// What SQLite finds wrong with the store, if anything.
pub fn damage(db: &Db) -> Result<Option<String>> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    Ok((verdict != "ok").then_some(verdict))
}

fn open_and_migrate(path: &Path) -> Result<Db> {
    if !path.exists() {
        // SQLite would create it readable by everyone.
        files::append_to(path)?;
    }
    let mut db = Db::open(path)?;
    db.busy_timeout(Duration::from_secs(20))?;
    if version(&db)? != MIGRATIONS.len() {
        // Two first runs at once must not both switch to WAL and migrate.
        let turn = files::append_to(&path.with_extension("db.lock"))?;
        turn.lock()?;
        migrate(&mut db, path)?;
    }
    Ok(db)
}

fn migrate(db: &mut Db, path: &Path) -> Result<()> {
    let (found, ours) = (version(db)?, MIGRATIONS.len());
    if found > ours {
        bail!(
            "a newer yonabe wrote it (format {found}; this one reads up to {ours}), so upgrade yonabe"
        );
    }
    if (1..ours).contains(&found) {
        let backup = path.with_extension(format!("db.v{found}.bak"));
        files::write_atomically(&backup, "")?;
        db.execute("VACUUM INTO ?1", [backup.to_str()]).context("cannot back it up")?;
    }
    db.pragma_update(None, "journal_mode", "WAL")?;
    Ok(Migrations::from_slice(MIGRATIONS).to_latest(db)?)
}

fn version(db: &Db) -> Result<usize> {
    Ok(db.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize)
}

/// Runs `change` in one write transaction, or within the one that is already open.
pub fn atomically<T>(db: &Db, change: impl FnOnce() -> Result<T>) -> Result<T> {
    if !db.is_autocommit() {
        return change();
    }
    let transaction = Transaction::new_unchecked(db, TransactionBehavior::Immediate)?;
    let result = change()?;
    transaction.commit()?;
    Ok(result)
}

/// All rows of a query.
pub fn rows<T>(
    db: &Db,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnMut(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Vec<T>> {
    Ok(db.prepare_cached(sql)?.query_map(parameters, read)?.collect::<Result<_, _>>()?)
}

/// A column of JSON.
pub struct Json<T>(pub T);

impl<T: Serialize> ToSql for Json<T> {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        let text = serde_json::to_string(&self.0);
        text.map(Into::into).map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))
    }
}

impl<T: DeserializeOwned> FromSql for Json<T> {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        serde_json::from_str(value.as_str()?).map(Self).map_err(FromSqlError::other)
    }
}

/// A column of Unix milliseconds.
pub struct Millis(pub Timestamp);

impl ToSql for Millis {
    fn to_sql(&self) -> rusqlite::Result<ToSqlOutput<'_>> {
        Ok(self.0.as_millisecond().into())
    }
}

impl FromSql for Millis {
    fn column_result(value: ValueRef) -> FromSqlResult<Self> {
        Timestamp::from_millisecond(value.as_i64()?).map(Self).map_err(FromSqlError::other)
    }
}
