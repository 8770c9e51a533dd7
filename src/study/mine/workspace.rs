//! The folder in which tasks are drafted and tried, before they go to the person's.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::change::Change;
use super::folder::Scratch;
use super::recipe::Recipe;
use super::sources::{self, Source};
use crate::config::Paths;
use crate::store::Db;
use crate::study::tasks::verify::{LISTS, Lists};
use crate::study::tasks::{self, Task};
use crate::system::git::Git;
use crate::system::lock::RunnerLock;
use crate::system::{digest, files, signals};
use crate::task::own_commit;
use crate::text::{ProblemKind, tr};

pub struct Workspace {
    pub place: PathBuf,
    /// The newest commit that is mined, and the newest that holds no task's work.
    pub tip: String,
    pub own_commit: String,
    git: Git,
    scratch: Scratch,
    _lock: RunnerLock,
}

impl Workspace {
    pub fn open(git: &Git, range: &str, paths: &Paths, db: &Db) -> Result<Self> {
        let place = paths.cells(&format!("mine-{}", digest::of(&git.folder().to_string_lossy())));
        signals::catch()?;
        let lock = RunnerLock::take(&place.with_extension("lock"))?.ok_or_else(|| {
            ProblemKind::Busy.error(
                tr!(
                    "this repository is being mined already",
                    "このリポジトリではすでに mine を実行中です"
                ),
                tr!("wait for that to end", "終了を待ってください"),
            )
        })?;
        files::remove(&place)?;
        let place = files::resolve(&place);
        let tip = sources::tip(git, range)?;
        Ok(Self {
            own_commit: own_commit::at_or_below(db, git, &tip)?,
            scratch: Scratch::beside(git, &place.join("objects.git"))?,
            git: git.clone(),
            place,
            tip,
            _lock: lock,
        })
    }

    pub fn draft(
        &self,
        source: &Source,
        change: &Change,
        recipe: &Recipe,
        instruction: &str,
    ) -> Result<Task> {
        let drafts = self.place.join("drafts");
        let draft = drafts.join(&source.id);
        files::remove(&draft)?;
        self.scratch.write(&draft, source, change, recipe, &self.git)?;
        std::fs::write(draft.join(tasks::INSTRUCTION), instruction)?;
        Task::read(&drafts, &source.id)
    }

    /// The task appears in `out` whole or not at all.
    pub fn deliver(
        &self,
        task: &Task,
        lists: Option<&Lists>,
        out: &Path,
        paths: &Paths,
    ) -> Result<()> {
        if let Some(lists) = lists {
            std::fs::write(task.folder.join(LISTS), serde_json::to_string_pretty(lists)? + "\n")?;
        }
        files::create_private_dir(out)?;
        let arriving = tempfile::tempdir_in(out)?;
        files::copy_tree(&task.folder, &arriving.path().join("task"))?;
        std::fs::rename(arriving.path().join("task"), out.join(&task.id))?;
        files::remove(&task.folder)?;
        tasks::answers::note(paths, &[out.join(&task.id)])
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        // What stays is removed before the next mining.
        let _ = files::remove(&self.place);
    }
}
