//! Backing the two stores up, and going back to a backup.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::{Caller, Permit};
use crate::config::Paths;
use crate::memory;
use crate::night::slots::lease;
use crate::store::backup::{self, Backup, Kind};
use crate::store::{self, Format};
use crate::system::lock::RunnerLock;
use crate::text::{ProblemKind, tr};

#[derive(Serialize)]
pub struct Restored {
    pub store: PathBuf,
    pub from: PathBuf,
    /// Where the file that was there has gone.
    pub replaced: Option<PathBuf>,
}

fn stores(paths: &Paths) -> [(PathBuf, Format); 2] {
    [(paths.store(), store::MAIN), (paths.memory(), memory::FORMAT)]
}

pub fn list(paths: &Paths) -> Vec<Backup> {
    stores(paths).iter().flat_map(|(store, _)| backup::all(store)).collect()
}

pub(super) fn are_due(paths: &Paths) -> bool {
    stores(paths).iter().any(|(store, _)| backup::is_due(store))
}

/// For what the hooks have written.
pub(super) fn daily(paths: &Paths) -> Result<()> {
    let due = stores(paths).into_iter().filter(|(store, _)| backup::is_due(store));
    let made: Vec<_> = due.map(|(store, format)| backup::make(&format.open(&store)?)).collect();
    made.into_iter().collect()
}

/// Tells that an export is of a damaged store, and fails if it has saved nothing.
pub(super) fn after_a_salvage(store: &Path, count: usize, caller: &dyn Caller) -> Result<()> {
    let store = store.display();
    let hint =
        tr!("`yonabe restore` may bring back more", "`yonabe restore` で残りが戻る場合があります");
    if count == 0 {
        let cause = tr!(
            "{store} is damaged, and none could be read",
            "{store} は壊れていて、1 件も読めません"
        );
        return Err(ProblemKind::Store.error(cause, hint));
    }
    caller.note(&tr!(
        "warning: {store} is damaged, so this is only what could be read ({count}); {hint}",
        "警告: {store} は壊れているため、読めた {count} 件だけを出力しました。{hint}"
    ));
    Ok(())
}

/// Restores `wanted`, or else each store that is damaged or gone from its newest sound backup.
pub fn restore(
    _: Permit,
    paths: &Paths,
    wanted: Option<&Path>,
    caller: &dyn Caller,
) -> Result<Vec<Restored>> {
    let _no_runner = RunnerLock::take(&paths.runner_lock())?
        .filter(|_| lease::holders(paths).is_empty())
        .ok_or_else(|| {
            ProblemKind::Busy.error(
                tr!("a runner is at work", "ランナーが実行中です"),
                tr!("wait for it to end", "終了を待ってください"),
            )
        })?;
    if let Some(wanted) = wanted {
        return restore_named(paths, wanted).map(|restored| vec![restored]);
    }
    let mut restored = vec![];
    for (store, format) in stores(paths) {
        let mut backups = backup::all(&store);
        backups.retain(|backup| backup.kind != Kind::Replaced);
        let is_wanted =
            if store.exists() { format.is_damaged(&store)? } else { !backups.is_empty() };
        if !is_wanted {
            continue;
        }
        let attempt = |backup: &Backup| {
            let instead = tr!("trying an older one", "ひとつ前のものを試します");
            put_back(&store, format, &backup.path).inspect_err(|it| caller.warn(it, &instead)).ok()
        };
        restored.push(backups.iter().find_map(attempt).ok_or_else(|| none_for(&store))?);
    }
    Ok(restored)
}

/// `wanted` is a path, or a name from the list.
fn restore_named(paths: &Paths, wanted: &Path) -> Result<Restored> {
    let listed = list(paths).into_iter().map(|it| it.path).find(|path| path.ends_with(wanted));
    let Some(file) = listed.or(wanted.is_file().then(|| wanted.into())) else {
        return Err(ProblemKind::NotFound.error(
            tr!("there is no backup {}", "バックアップ {} がありません", wanted.display()),
            tr!("`yonabe restore --list` shows all", "一覧は `yonabe restore --list` で見られます"),
        ));
    };
    // Each store takes only a copy of itself. The name says whose refusal to report.
    let mut stores = stores(paths);
    if file.file_name().is_some_and(|it| it.to_string_lossy().contains("memory")) {
        stores.reverse();
    }
    let [named, other] = stores;
    put_back(&named.0, named.1, &file)
        .or_else(|error| put_back(&other.0, other.1, &file).map_err(|_| error))
}

fn put_back(store: &Path, format: Format, from: &Path) -> Result<Restored> {
    let replaced = format
        .restore(store, from)
        .with_context(|| tr!("cannot restore {}", "{} を復元できません", from.display()))?;
    Ok(Restored { store: store.into(), from: from.into(), replaced })
}

fn none_for(store: &Path) -> anyhow::Error {
    ProblemKind::Store.error(
        tr!("{} has no sound backup", "{} には使えるバックアップがありません", store.display()),
        tr!(
            "save what is readable with `yonabe queue export` or `yonabe memory export`, move the \
             file aside, and import that",
            "`yonabe queue export` か `yonabe memory export` で読める分を救出し、\
             ファイルを別の場所に移してから取り込んでください"
        ),
    )
}
