//! Rolling copies of a store, as `backups/NAME.N.db` beside it. They go by number, since a clock
//! can be wrong.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde::Serialize;

use super::{Db, Format, health};
use crate::system::files;
use crate::text::message;

const LAST: usize = 3;
const DAYS: usize = 7;
const MAX_TOTAL_BYTES: u64 = 1 << 30;
/// A larger store takes too long to copy after each change.
const SMALL_BYTES: u64 = 8 << 20;
const HOUR: Duration = Duration::from_secs(3600);
const DAY: Duration = Duration::from_secs(24 * 3600);

#[derive(Clone, Serialize)]
pub struct Backup {
    pub path: PathBuf,
    pub made_at: Timestamp,
    pub bytes: u64,
    pub kind: Kind,
    #[serde(skip)]
    number: u64,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Rolling,
    /// The last one before a fresh start. It stays.
    Kept,
    /// What a restore has replaced, which may be damaged. It stays.
    Replaced,
}

impl Backup {
    pub fn path_once_kept(&self) -> PathBuf {
        if self.kind == Kind::Rolling {
            self.path.with_extension("kept.db")
        } else {
            self.path.clone()
        }
    }
}

/// Newest first.
pub fn all(store: &Path) -> Vec<Backup> {
    let entries = fs::read_dir(folder(store)).into_iter().flatten().flatten();
    let read = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok()?;
        let middle = name.strip_prefix(&format!("{}.", stem(store)))?.strip_suffix(".db")?;
        let (number, kind) = match middle.split_once('.') {
            Some((number, "kept")) => (number, Kind::Kept),
            Some((number, "replaced")) => (number, Kind::Replaced),
            _ => (middle, Kind::Rolling),
        };
        let file = entry.metadata().ok()?;
        let made_at = file.modified().ok()?.try_into().ok()?;
        let number = number.parse().ok()?;
        Some(Backup { path: entry.path(), made_at, bytes: file.len(), kind, number })
    };
    let mut backups: Vec<Backup> = entries.filter_map(read).collect();
    backups.sort_by_key(|backup| Reverse(backup.number));
    backups
}

pub fn newest(store: &Path) -> Option<Backup> {
    all(store).into_iter().find(|backup| backup.kind != Kind::Replaced)
}

/// Copies the store if `db` has changed it.
pub fn after_changes(db: &Db) -> Result<()> {
    let store = Path::new(db.path().unwrap_or_default());
    let is_small = store.metadata().is_ok_and(|file| file.len() <= SMALL_BYTES);
    let is_due = db.total_changes() > 0 && (is_small || age(store).is_none_or(|age| age > HOUR));
    if is_due { make(db) } else { Ok(()) }
}

/// Whether it has gone a day without one.
pub fn is_due(store: &Path) -> bool {
    let born = || store.metadata().ok()?.created().ok()?.elapsed().ok();
    store.exists() && age(store).or_else(born).is_none_or(|age| age > DAY)
}

/// A damaged store is refused, so that it never pushes out a good copy.
pub fn make(db: &Db) -> Result<()> {
    let store = Path::new(db.path().unwrap_or_default());
    health::ensure_sound(db)?;
    files::create_private_dir(&folder(store))?;
    let turn = files::append_to(&folder(store).join("lock"))?;
    turn.lock()?;
    let copy = folder(store).join(format!("{}.part", stem(store)));
    files::remove(&copy)?;
    let file = files::append_to(&copy)?;
    let written = db.execute("VACUUM INTO ?1", [copy.to_str()]).map_err(anyhow::Error::from);
    let saved = written.and_then(|_| Ok(file.sync_data()?));
    // On a full disk, half a copy must not take what is left.
    saved.inspect_err(|_| drop(files::remove(&copy))).with_context(|| {
        message!("cannot back up {}", "{} をバックアップできません", store.display())
    })?;
    fs::rename(copy, next(store, "db"))?;
    outdated(all(store)).iter().try_for_each(|backup| files::remove(&backup.path))
}

/// For when the store is gone. What is left of it must not be lost, or mix with a new one.
pub(super) fn before_a_fresh_start(store: &Path) -> Result<()> {
    if let Some(last) = newest(store) {
        fs::rename(&last.path, last.path_once_kept())?;
    }
    set_aside(store).map(drop)
}

/// Removes every copy, for when something must be gone for good.
pub fn remove_all(store: &Path) -> Result<()> {
    let is_ours = |file: &PathBuf| {
        file.file_name().is_some_and(|name| name.to_string_lossy().starts_with(&*stem(store)))
    };
    files::plain_files(&folder(store)).filter(is_ours).try_for_each(|file| files::remove(&file))
}

impl Format {
    /// Puts a copy of `backup` in the store's place, and returns where the old file went.
    pub fn restore(self, store: &Path, backup: &Path) -> Result<Option<PathBuf>> {
        files::create_private_dir(&folder(store))?;
        let scratch = tempfile::tempdir_in(folder(store))?;
        let copy = scratch.path().join("copy.db");
        for ending in ["", "-wal"] {
            let [from, to] = [backup, &copy].map(|file| side_file(file, ending));
            if ending.is_empty() || from.exists() {
                std::io::copy(&mut fs::File::open(from)?, &mut files::append_to(&to)?)?;
            }
        }
        let db = self.open_if_sound(&copy)?;
        let tables = "SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name";
        let names = |db: &Db| super::rows(db, tables, [], |row| row.get::<_, String>(0));
        ensure!(
            names(&db)? == names(&self.in_memory()?)?,
            message!("it is not a copy of {}", "{} のコピーではありません", store.display())
        );
        db.pragma_update(None, "journal_mode", "WAL")?;
        db.close().map_err(|(_, error)| error)?;
        let _turn = super::take_turn(store)?;
        let replaced = set_aside(store)?;
        fs::rename(copy, store)?;
        Ok(replaced)
    }
}

fn set_aside(store: &Path) -> Result<Option<PathBuf>> {
    let aside = next(store, "replaced.db");
    files::remove(&side_file(store, "-shm"))?;
    for ending in ["-wal", ""].into_iter().filter(|ending| side_file(store, ending).exists()) {
        files::create_private_dir(&folder(store))?;
        fs::rename(side_file(store, ending), side_file(&aside, ending))?;
    }
    Ok(aside.exists().then_some(aside))
}

/// All but the last few and the last of each recent day, as far as those fit.
fn outdated(mut backups: Vec<Backup>) -> Vec<Backup> {
    backups.retain(|backup| backup.kind == Kind::Rolling);
    let mut days = BTreeSet::new();
    let mut kept = 0;
    let mut bytes = 0;
    backups.retain(|backup| {
        let day = backup.made_at.as_second() / 86_400;
        let is_last_of_a_day = days.len() < DAYS && days.insert(day);
        let fits = kept == 0 || bytes + backup.bytes <= MAX_TOTAL_BYTES;
        let stays = fits && (kept < LAST || is_last_of_a_day);
        kept += usize::from(stays);
        bytes += if stays { backup.bytes } else { 0 };
        !stays
    });
    backups
}

/// One from the future counts as old.
fn age(store: &Path) -> Option<Duration> {
    Some(newest(store)?.path.metadata().ok()?.modified().ok()?.elapsed().unwrap_or(Duration::MAX))
}

fn next(store: &Path, ending: &str) -> PathBuf {
    let number = all(store).first().map_or(1, |last| last.number + 1);
    folder(store).join(format!("{}.{number}.{ending}", stem(store)))
}

fn folder(store: &Path) -> PathBuf {
    store.with_file_name("backups")
}

fn stem(store: &Path) -> std::borrow::Cow<'_, str> {
    store.file_stem().unwrap_or_default().to_string_lossy()
}

fn side_file(file: &Path, ending: &str) -> PathBuf {
    let mut name = file.as_os_str().to_owned();
    name.push(ending);
    name.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_three_and_one_for_each_of_seven_days_stay_as_far_as_they_fit() {
        let left = |bytes: u64| -> Vec<u64> {
            let backup = |number: u64| Backup {
                path: PathBuf::new(),
                made_at: Timestamp::from_second(number as i64 * 21_600).unwrap(),
                bytes,
                kind: Kind::Rolling,
                number,
            };
            let gone = outdated((0..40).rev().map(backup).collect());
            (0..40).filter(|number| gone.iter().all(|it| it.number != *number)).collect()
        };
        assert_eq!(left(1), [15, 19, 23, 27, 31, 35, 37, 38, 39]);
        assert_eq!(left(2 << 30), [39]);
    }
}
