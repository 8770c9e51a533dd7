//! A task's folder, in Harbor's format.

pub mod answers;
mod confine;
pub mod copy;
pub mod verify;

use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

use super::input::read_file;
use crate::config::read_toml;
use crate::system::git::Git;
use crate::system::{digest, files};
use crate::text::{ProblemKind, nearest, tr};
use crate::workspace::Includes;

pub const FILE: &str = "task.toml";
pub const INSTRUCTION: &str = "instruction.md";
pub const BUNDLE: &str = "environment/base.bundle";
const SOURCES: &str = "environment/repo";

pub struct Task {
    pub id: String,
    pub folder: PathBuf,
    pub origin: Origin,
    pub instruction: String,
    /// Of all that the agent or the verifier sees.
    pub digest: String,
    pub verifier_digest: String,
}

/// What a mined task's `[metadata]` says.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub source_repository: Option<PathBuf>,
    pub base_time: Option<Timestamp>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct File {
    metadata: Origin,
}

/// The names of the tasks in `folder`, in order.
pub fn ids_in(folder: &Path) -> Vec<String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let tasks = entries.filter(|entry| entry.path().join(FILE).is_file());
    let mut ids: Vec<String> =
        tasks.map(|entry| entry.file_name().to_string_lossy().into()).collect();
    ids.sort();
    ids
}

impl Task {
    pub fn read(tasks: &Path, id: &str) -> Result<Self> {
        let folder = tasks.join(id);
        if folder.file_name().is_none_or(|name| name != id) || !folder.join(FILE).is_file() {
            let ids = ids_in(tasks);
            return Err(ProblemKind::NotFound.error(
                tr!(
                    "there is no task `{id}` in {}",
                    "タスク `{id}` が {} にありません",
                    tasks.display()
                ),
                match nearest(id, ids.iter().map(String::as_str)) {
                    Some(near) => tr!("the nearest is `{near}`", "近いのは `{near}` です"),
                    None => tr!(
                        "set `tasks` in study.toml to the folder that holds the benchmark's tasks",
                        "study.toml の `tasks` に、ベンチマークのタスクのフォルダを指定してください"
                    ),
                },
            ));
        }
        let File { metadata: origin } = read_toml(&folder.join(FILE))?;
        let seen = files::tree(&folder)?.into_iter().filter(|file| !file.starts_with("solution"));
        let mut task = Self {
            id: id.into(),
            instruction: read_file(&folder.join(INSTRUCTION))?,
            digest: digest::of_files(&folder, seen)?,
            verifier_digest: match folder.join("tests") {
                tests if tests.exists() => digest::of_folder(&tests)?,
                _ => String::new(),
            },
            origin,
            folder,
        };
        if let Some(includes) = task.includes()? {
            let theirs = digest::of_files("/".as_ref(), includes.private_files())?;
            task.digest = digest::of(&[task.digest, theirs]);
        }
        Ok(task)
    }

    /// Writes the files that the agent starts from to `folder`, whose parent exists.
    pub fn unpack(&self, folder: &Path) -> Result<()> {
        let bundle = self.folder.join(BUNDLE);
        if !bundle.exists() {
            return files::copy_tree(&self.folder.join(SOURCES), folder);
        }
        let [bundle, name] = [&bundle, folder].map(Path::to_string_lossy);
        let parent = Git::at(folder.parent().unwrap_or(folder));
        parent.run(&["clone", "-q", "-b", "main", &bundle, &name]).map(drop)
    }

    /// A bare prompt may have none.
    pub fn has_tests(&self) -> bool {
        self.folder.join(verify::SCRIPT).exists()
    }

    /// Whether its tests can show that it was done, and not only that nothing broke.
    pub fn has_f2p(&self) -> bool {
        let lists = verify::Lists::of(&self.folder);
        self.has_tests() && !lists.is_ok_and(|lists| lists.f2p_node_ids.is_empty())
    }

    /// Another task's scripts are written for a container, and must not run on the person's
    /// machine.
    pub fn runs_locally(&self) -> bool {
        let script = files::read_text(&self.folder.join(verify::SCRIPT)).ok().flatten();
        script.is_none_or(|script| script.contains(verify::LOGS_VARIABLE))
            && [BUNDLE, SOURCES].iter().any(|start| self.folder.join(start).exists())
    }

    /// Whether grading it takes yonabe itself, which no container has.
    pub fn is_local_only(&self) -> bool {
        let is_heard = verify::Lists::of(&self.folder).is_ok_and(|lists| lists.without_junit);
        is_heard || self.folder.join(verify::INLINE).exists()
    }

    /// Harbor ignores this script, and then scores 0 with no error.
    pub fn needs_pier(&self) -> bool {
        self.folder.join("pre_artifacts.sh").exists()
            && !read_file(&self.folder.join(FILE))
                .is_ok_and(|text| text.contains("verifier.collect"))
    }

    pub fn includes(&self) -> Result<Option<Includes>> {
        let includes = self.origin.source_repository.as_deref().map(Includes::of).transpose()?;
        Ok(includes.filter(|includes| !includes.paths.is_empty()))
    }
}
