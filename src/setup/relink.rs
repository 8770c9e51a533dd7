//! Finding a project that was moved.

use std::path::PathBuf;

use anyhow::Result;

use crate::config::{Config, Paths};
use crate::memory::Memory;
use crate::memory::tables::scopes;
use crate::store::Db;
use crate::store::projects::{self, Missing};
use crate::system::checkout::Checkout;
use crate::system::files;
use crate::system::git::Git;
use crate::task::{Task, queue};

/// The old place of each missing project that still matters, with its new place if it was found
/// here or under `[projects]`.
pub fn moved_projects(
    db: &Db,
    config: &Config,
    paths: &Paths,
) -> Result<Vec<(PathBuf, Option<PathBuf>)>> {
    let named = config.projects.values().map(|project| files::expand_home(&project.path));
    let candidates: Vec<PathBuf> = named
        .chain([".".into()])
        .filter_map(|folder| Some(Checkout::around(&folder)?.main_root().into()))
        .collect();
    let mut moved = vec![];
    for project in projects::missing(db)? {
        let tasks: Vec<Task> =
            queue::all(db)?.into_iter().filter(|task| task.project == project.id).collect();
        let found = candidates.iter().find(|folder| is_same(&project, &tasks, folder));
        if let Some(folder) = found {
            project.relink(db, folder)?;
            // `doctor` reports a memory that cannot be opened by itself.
            if let Some(Ok(memory)) = paths.memory().exists().then(|| Memory::open(config, paths)) {
                scopes::relink(&memory.db, &project.root, folder)?;
            }
        }
        if found.is_some() || tasks.iter().any(|task| !task.status().is_finished()) {
            moved.push((project.root, found.cloned()));
        }
    }
    Ok(moved)
}

/// A move to another file system is known by the checkpoints, which no clone has.
fn is_same(project: &Missing, tasks: &[Task], folder: &std::path::Path) -> bool {
    let has_checkpoint = |task: &Task| {
        Git::at(folder)
            .run(&["for-each-ref", &format!("refs/yonabe/{}/", task.id)])
            .is_ok_and(|refs| !refs.is_empty())
    };
    project.was_moved_to(folder) || tasks.iter().rev().take(5).any(has_checkpoint)
}
