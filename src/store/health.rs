//! Telling what is wrong with a store, and what the person can do about it.

use std::path::Path;

use anyhow::{Result, ensure};
use rusqlite::ErrorCode;
use rustix::fs::{Access, access};

use super::Db;
use crate::text::{ProblemKind, tr};

/// Every page size is a multiple of this.
const SMALLEST_PAGE: u64 = 512;

#[derive(Debug, thiserror::Error)]
pub(super) enum Unusable {
    #[error("{}", tr!("it is read-only", "読み取り専用です"))]
    ReadOnly,
    #[error("{}", tr!("it is damaged: {}", "壊れています: {}", .0))]
    Damaged(String),
    #[error("{}", tr!(
        "a newer yonabe wrote it (format {}; this one reads up to {})",
        "新しい yonabe が書いたものです（形式 {}。この版は {} まで）",
        .found,
        .ours
    ))]
    Newer { found: usize, ours: usize },
}

/// SQLite would take a file of a few bytes for a new one, and give a read-only file read-only side
/// files.
pub(super) fn check_file(path: &Path) -> Result<()> {
    ensure!(access(path, Access::WRITE_OK).is_ok(), Unusable::ReadOnly);
    let bytes = path.metadata()?.len();
    ensure!(bytes > 0, Unusable::Damaged(tr!("it is empty", "空になっています")));
    ensure!(
        bytes % SMALLEST_PAGE == 0,
        Unusable::Damaged(tr!(
            "it is cut short, or is not a database",
            "途中で切れているか、データベースではありません"
        ))
    );
    Ok(())
}

/// What SQLite finds wrong with the store, if anything. It reads every page.
pub fn damage(db: &Db) -> Result<Option<String>> {
    let verdict: String = db.query_row("PRAGMA quick_check(1)", [], |row| row.get(0))?;
    Ok((verdict != "ok").then_some(verdict))
}

/// For before a change: SQLite itself would write to a store until it met the damage.
pub fn ensure_sound(db: &Db) -> Result<()> {
    let found = damage(db)
        .and_then(|damage| damage.map_or(Ok(()), |damage| Err(Unusable::Damaged(damage).into())));
    found.map_err(|error| cannot_use(db.path().unwrap_or_default().as_ref(), &error))
}

pub(super) fn is_damage(error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(error.downcast_ref(), Some(Unusable::Damaged(_)))
        || matches!(code, Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

pub(super) fn cannot_use(path: &Path, error: &anyhow::Error) -> anyhow::Error {
    ProblemKind::Store.error(
        tr!(
            "cannot use the store {}: {}",
            "ストア {} を使えません: {}",
            path.display(),
            cause(error)
        ),
        remedy(error),
    )
}

/// SQLite's errors repeat themselves in their sources.
pub fn cause(error: &anyhow::Error) -> String {
    error
        .chain()
        .filter(|link| !link.is::<rusqlite::ffi::Error>())
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

pub fn remedy(error: &anyhow::Error) -> String {
    match (error.downcast_ref(), error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code))
    {
        (Some(Unusable::Newer { .. }), _) => tr!(
            "upgrade yonabe; the file was not changed",
            "yonabe を更新してください。ファイルは変更していません"
        ),
        (Some(Unusable::ReadOnly), _) | (_, Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen)) => {
            tr!(
                "make it writable, with its folder and its -wal and -shm files",
                "ファイルとそのフォルダ、-wal・-shm ファイルを書き込み可能にしてください"
            )
        }
        (_, Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked)) => {
            tr!(
                "close the other program that holds yonabe.db or memory.db, and try again",
                "yonabe.db か memory.db \
                 を使っているほかのプログラムを終了してからやり直してください"
            )
        }
        _ if is_damage(error) => tr!(
            "`yonabe restore` goes back to the last backup; or save what is readable with `yonabe \
             queue export` or `yonabe memory export`, and move it aside to start afresh",
            "`yonabe restore` で直近のバックアップに戻せます。または `yonabe queue export` か \
             `yonabe memory export` で読める分を救出し、\
             ファイルを別の場所に移して作り直してください"
        ),
        _ => tr!(
            "check the free space, and run `yonabe doctor`",
            "空き容量を確認し、`yonabe doctor` を実行してください"
        ),
    }
}
