//! The SQLite store: opening, migrating and transactions. Each table has one owning module.

pub mod backup;
pub mod health;
pub mod key_value;
pub mod projects;
pub mod salvage;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::types::{FromSql, FromSqlError, FromSqlResult, ToSqlOutput, ValueRef};
use rusqlite::{OptionalExtension, ToSql, Transaction, TransactionBehavior};
use rusqlite_migration::{M, Migrations};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use rusqlite::Connection as Db;

use crate::system::files;
use crate::text::{Problem, ProblemKind, message};

/// A kind of SQLite file, as one migration for each of its versions. A released one never changes.
#[derive(Clone, Copy)]
pub struct Format(pub &'static [M<'static>]);

pub const MAIN: Format = Format(&[M::up(include_str!("migrations/0001_initial.sql"))]);
/// The next process to open the file reads the whole log, so a hook leaves no more than this.
const MAX_LEFT_LOG_BYTES: u64 = 256 << 10;

/// How long a command waits for a lock, and how long a hook or `start` does.
const PATIENCE: Duration = Duration::from_secs(20);
const MOMENT: Duration = Duration::from_secs(1);

/// Opens the store, creating or migrating it as needed.
pub fn open(path: &Path) -> Result<Db> {
    MAIN.open(path)
}

/// Like [`open`], for `start`, which would rather go on without a store that is locked.
pub fn open_without_waiting(path: &Path) -> Result<Db> {
    let db =
        MAIN.open_and_migrate(path, MOMENT).map_err(|error| health::cannot_use(path, &error))?;
    db.pragma_update(None, "synchronous", "NORMAL")?;
    Ok(db)
}

pub fn is_at_fault(error: &anyhow::Error) -> bool {
    error.is::<rusqlite::Error>()
        || error.downcast_ref::<Problem>().is_some_and(|problem| problem.kind == ProblemKind::Store)
}

/// Opens the store for a hook or the status line, which neither wait long nor migrate.
pub fn open_briefly(path: &Path) -> Result<Db> {
    MAIN.open_briefly(path)
}

/// An empty store that is kept nowhere, for going on without the real one.
pub fn in_memory() -> Result<Db> {
    MAIN.in_memory()
}

impl Format {
    pub fn open(self, path: &Path) -> Result<Db> {
        self.open_and_migrate(path, PATIENCE).map_err(|error| health::cannot_use(path, &error))
    }

    pub fn open_briefly(self, path: &Path) -> Result<Db> {
        Ok(self.open_briefly_from(self.0.len(), path)?.0)
    }

    /// For a reader that knows every version from `oldest` on. Also returns the one that it found.
    pub fn open_briefly_from(self, oldest: usize, path: &Path) -> Result<(Db, usize)> {
        let db = if path.exists() {
            health::check_file(path).and_then(|()| Ok(Db::open(path)?))?
        } else {
            self.open_and_migrate(path, PATIENCE)?
        };
        db.busy_timeout(MOMENT)?;
        let found = version(&db)?;
        let ours = self.0.len();
        ensure!(
            (oldest..=ours).contains(&found),
            message!(
                "the store has format {found}, not {ours}; `yonabe doctor` migrates {}",
                "ストアの形式が {ours} ではなく {found} です。`yonabe doctor` が {} \
                     を移行します",
                path.display()
            )
        );
        db.pragma_update(None, "synchronous", "NORMAL")?;
        // A hook reads each page once, and reusing a buffer is quicker than getting a new one.
        db.pragma_update(None, "cache_size", 40)?;
        // Or a statement with a bound `LIMIT` is compiled again each time that it runs.
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
        // A checkpoint waits for the disk twice, which takes longer than all else that a hook does.
        let log = path.with_extension("db-wal").metadata();
        let is_short = log.is_ok_and(|log| log.len() < MAX_LEFT_LOG_BYTES);
        db.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, is_short)?;
        Ok((db, found))
    }

    pub fn in_memory(self) -> Result<Db> {
        let mut db = Db::open_in_memory()?;
        Migrations::from_slice(self.0).to_latest(&mut db)?;
        Ok(db)
    }

    /// Removes the rolling backups of the file at `path`, and those from before its migrations.
    pub fn remove_backups(self, path: &Path) -> Result<()> {
        (1..=self.0.len()).try_for_each(|version| files::remove(&backup_of(path, version)))?;
        backup::remove_all(path)
    }

    /// For an export. If the store is damaged, it is opened only to be read, and `true` says so.
    pub fn open_to_export(self, path: &Path) -> Result<(Db, bool)> {
        match self.open_if_sound(path) {
            Ok(db) => Ok((db, false)),
            Err(error) => {
                let has_tables =
                    |db: &Db| db.query_row("SELECT 1 FROM sqlite_schema", [], |_| Ok(())).is_ok();
                let db = health::is_damage(&error).then(|| salvage::open(path).ok()).flatten();
                Ok((db.filter(has_tables).ok_or_else(|| health::cannot_use(path, &error))?, true))
            }
        }
    }

    /// One that is locked, read-only or newer gives an error instead.
    pub fn is_damaged(self, path: &Path) -> Result<bool> {
        match self.open_if_sound(path) {
            Err(error) if !health::is_damage(&error) => Err(health::cannot_use(path, &error)),
            opened => Ok(opened.is_err()),
        }
    }

    fn open_if_sound(self, path: &Path) -> Result<Db> {
        let db = self.open_and_migrate(path, PATIENCE)?;
        health::damage(&db)?.map_or(Ok(db), |it| Err(health::Unusable::Damaged(it).into()))
    }

    fn open_and_migrate(self, path: &Path, wait: Duration) -> Result<Db> {
        if !path.exists() {
            self.create(path)?;
        }
        health::check_file(path)?;
        let mut db = Db::open(path)?;
        db.busy_timeout(wait)?;
        if version(&db)? != self.0.len() {
            let _turn = take_turn(path)?;
            self.migrate(&mut db, path)?;
        }
        Ok(db)
    }

    /// It appears whole, so that an empty file can only mean damage.
    fn create(self, path: &Path) -> Result<()> {
        let _turn = take_turn(path)?;
        if path.exists() {
            return Ok(());
        }
        backup::before_a_fresh_start(path)?;
        let new = path.with_extension("new");
        ["new", "new-wal", "new-shm"]
            .iter()
            .try_for_each(|it| files::remove(&path.with_extension(it)))?;
        // SQLite would create it readable by everyone.
        files::append_to(&new)?;
        let mut db = Db::open(&new)?;
        self.migrate(&mut db, &new)?;
        db.close().map_err(|(_, error)| error)?;
        Ok(std::fs::rename(new, path)?)
    }

    fn migrate(self, db: &mut Db, path: &Path) -> Result<()> {
        let found = version(db)?;
        let ours = self.0.len();
        ensure!(found <= ours, health::Unusable::Newer { found, ours });
        if (1..ours).contains(&found) {
            let backup = backup_of(path, found);
            files::write_atomically(&backup, "")?;
            db.execute("VACUUM INTO ?1", [backup.to_str()])
                .with_context(|| message!("cannot back it up", "バックアップできません"))?;
        }
        db.pragma_update(None, "journal_mode", "WAL")?;
        // The error itself would quote the whole migration, twice.
        Migrations::from_slice(self.0).to_latest(db).map_err(|error| match error {
            rusqlite_migration::Error::RusqliteError {
                err: rusqlite::Error::SqlInputError { msg, .. },
                ..
            } => anyhow!(msg),
            rusqlite_migration::Error::RusqliteError { err, .. } => err.into(),
            other => other.into(),
        })
    }
}

/// Held while a store is created, migrated or replaced.
fn take_turn(path: &Path) -> Result<File> {
    let turn = files::append_to(&path.with_extension("db.lock"))?;
    turn.lock()?;
    Ok(turn)
}

fn backup_of(path: &Path, version: usize) -> PathBuf {
    path.with_extension(format!("db.v{version}.bak"))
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

/// The first row of a query, if it has one.
pub fn row<T>(
    db: &Db,
    sql: &str,
    parameters: impl rusqlite::Params,
    read: impl FnOnce(&rusqlite::Row) -> rusqlite::Result<T>,
) -> Result<Option<T>> {
    Ok(db.prepare_cached(sql)?.query_row(parameters, read).optional()?)
}

/// Runs a statement that may be run often, and returns how many rows it changed.
pub fn change(db: &Db, sql: &str, parameters: impl rusqlite::Params) -> Result<usize> {
    Ok(db.prepare_cached(sql)?.execute(parameters)?)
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

#[cfg(test)]
mod tests {
    use super::*;

    const FIRST: M = M::up("CREATE TABLE notes (text TEXT); REPLACE INTO notes VALUES ('kept')");

    #[test]
    fn a_store_is_backed_up_before_a_migration_and_one_that_fails_changes_nothing() {
        const OLD: Format = Format(&[FIRST]);
        const BROKEN: Format = Format(&[FIRST, M::up("DROP TABLE notes; DROP TABLE missing")]);
        const NEW: Format = Format(&[FIRST, M::up("ALTER TABLE notes RENAME TO remarks")]);
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.db");
        let text = |db: Db, table: &str| {
            db.query_row(&format!("SELECT text FROM {table}"), [], |row| row.get::<_, String>(0))
                .unwrap()
        };
        OLD.open(&path).unwrap();
        assert!(NEW.open_briefly(&path).is_err() && BROKEN.open(&path).is_err());
        assert_eq!(text(OLD.open(&path).unwrap(), "notes"), "kept");
        assert_eq!(text(NEW.open(&path).unwrap(), "remarks"), "kept");
        assert_eq!(text(OLD.open(&backup_of(&path, 1)).unwrap(), "notes"), "kept");
    }
}
