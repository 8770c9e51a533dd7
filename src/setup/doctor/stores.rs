//! The stores, their backups, and the room on the disk.

use anyhow::Result;

use super::{Finding, Health, failed, fine};
use crate::config::{Config, Paths};
use crate::memory::Memory;
use crate::setup::relink;
use crate::store::{self, Db, backup, health};
use crate::system::files;
use crate::text::{tr, when};

/// Below these, a worktree with its dependencies may not fit, and will not.
const LOW_MEGABYTES: u64 = 1000;
const FULL_MEGABYTES: u64 = 50;

pub fn examine(paths: &Paths, config: &Config) -> Vec<Finding> {
    let mut findings = vec![disk(paths)];
    findings.extend(the_store(paths, config).unwrap_or_else(|error| vec![failed("store", &error)]));
    // Nothing else depends on memory, so its faults are only warnings.
    let warning = |error| Finding { status: Health::Warning, ..failed("memory", &error) };
    findings.push(memory(paths, config).unwrap_or_else(warning));
    findings
}

fn disk(paths: &Paths) -> Finding {
    let places = [paths.data.clone(), paths.logs.clone(), std::env::temp_dir()];
    let free =
        places.iter().filter_map(|place| Some((files::free_bytes(place)? / 1_000_000, place)));
    let Some((megabytes, place)) = free.min_by_key(|(free, _)| *free) else {
        return fine("disk", tr!("its free space is unknown", "空き容量は不明です"));
    };
    let place = place.display();
    let detail = tr!("{megabytes} MB are free for {place}", "{place} の空きは {megabytes} MB です");
    let health = match megabytes {
        ..FULL_MEGABYTES => Health::Error,
        FULL_MEGABYTES..LOW_MEGABYTES => Health::Warning,
        _ => return fine("disk", detail),
    };
    let remedy = tr!(
        "the disk is nearly full, so free some space; {} can go, and so can the worktree of each \
         task that you cancel",
        "ディスクがほぼいっぱいです。{} は削除できます。タスクを取り消すとワークツリーも消えます",
        paths.caches().display()
    );
    health.found("disk", detail, remedy)
}

/// It makes one, which shows whether that works.
fn backups(db: &Db, paths: &Paths, config: &Config) -> Finding {
    let store = paths.store();
    let is_due = backup::is_due(&store) || backup::newest(&store).is_none();
    if let Some(Err(error)) = is_due.then(|| backup::make(db)) {
        return Finding { status: Health::Warning, ..failed("backups", &error) };
    }
    let last = backup::newest(&store).map(|it| when::show(it.made_at, &config.zone()));
    fine("backups", tr!("the last is from {}", "最新は {}", last.unwrap_or_default()))
}

fn the_store(paths: &Paths, config: &Config) -> Result<Vec<Finding>> {
    let db = store::open(&paths.store())?;
    health::ensure_sound(&db)?;
    store::atomically(&db, || Ok(()))?;
    let projects =
        relink::moved_projects(&db, config, paths)?.into_iter().map(|(old, new)| match new {
            Some(new) => fine(
                "projects",
                tr!(
                    "re-linked {} to {}",
                    "{} を {} につなぎ直しました",
                    old.display(),
                    new.display()
                ),
            ),
            None => Health::Warning.found(
                "projects",
                tr!(
                    "{} has open tasks and is gone",
                    "未完了タスクのある {} が見つかりません",
                    old.display()
                ),
                tr!(
                    "run `yonabe doctor` in its new place",
                    "移動先で `yonabe doctor` を実行してください"
                ),
            ),
        });
    let own = [fine("store", paths.store().display().to_string()), backups(&db, paths, config)];
    Ok(own.into_iter().chain(projects).collect())
}

fn memory(paths: &Paths, config: &Config) -> Result<Finding> {
    if !config.memory.enabled {
        return Ok(fine("memory", tr!("off", "無効")));
    }
    let memory = Memory::open(config, paths)?;
    let file = paths.memory().display().to_string();
    health::ensure_sound(&memory.db)?;
    let fault = memory.searcher().fault;
    fault.map_or(Ok(fine("memory", format!("{file} ({})", config.memory.embedder))), Err)
}
