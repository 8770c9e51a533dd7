//! Memory for an arm: a frozen copy of a project's, with nothing newer than the task's base.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde_json::Value;

use super::file;
use crate::config::{Config, Paths};
use crate::memory::Memory;
use crate::memory::recall::{Audience, Lookup};
use crate::memory::tables::scopes;
use crate::study::tasks::Task;
use crate::system::{digest, files};
use crate::text::tr;

/// Each project's export, under the file in which the study keeps it.
#[derive(Default)]
pub struct Frozen(BTreeMap<PathBuf, String>);

impl Frozen {
    /// The lines that were known at the task's base.
    pub fn known_at(
        &mut self,
        task: &Task,
        study: &Path,
        config: &Config,
        paths: &Paths,
    ) -> Result<String> {
        let Some((repository, base)) =
            task.origin.source_repository.as_ref().zip(task.origin.base_time)
        else {
            return Err(file::fault(
                study,
                "memory",
                &tr!(
                    "the task {} does not say whose it is and when it began",
                    "タスク {} に元のリポジトリと開始時点の記録がありません",
                    task.id
                ),
                tr!(
                    "mine the tasks, or give source_repository and base_time under [metadata] in \
                     its task.toml",
                    "タスクを mine で作るか、task.toml の [metadata] に source_repository と \
                     base_time を書いてください"
                ),
            ));
        };
        let file = study
            .join("memory")
            .join(digest::of(&repository.to_string_lossy()))
            .with_extension("jsonl");
        if !self.0.contains_key(&file) {
            let kept = files::read_text(&file)?;
            self.0
                .insert(file.clone(), kept.map_or_else(|| export(repository, config, paths), Ok)?);
        }
        let is_older = |line: &&str| {
            let line: Value = serde_json::from_str(line).unwrap_or_default();
            line["timestamp"]
                .as_str()
                .and_then(|at| at.parse::<Timestamp>().ok())
                .is_some_and(|at| at <= base)
        };
        Ok(self.0[&file].split_inclusive('\n').filter(is_older).collect())
    }

    pub fn keep(&self) -> Result<()> {
        let mut new = self.0.iter().filter(|(file, _)| !file.exists());
        new.try_for_each(|(file, lines)| files::write_atomically(file, lines))
    }
}

fn export(repository: &Path, config: &Config, paths: &Paths) -> Result<String> {
    let memory = Memory::open(config, paths)?;
    let mut lines = String::new();
    if let Some(scope) = scopes::find(&memory.db, repository)? {
        memory.export(scope, false, |line| Ok(writeln!(lines, "{line}")?))?;
    }
    Ok(lines)
}

/// Makes a store of `lines` in `home` for the project in `folder`, and returns the task's
/// instruction with what that store recalls for it.
pub fn instruction_with(lines: &str, task: &Task, home: &Path, folder: &Path) -> Result<String> {
    // The default settings, as the hook in the cell will find none.
    let config = Config::default();
    let paths = Paths::under(home);
    let memory = Memory::open(&config, &paths)?;
    let scope = scopes::register(&memory.db, folder)?;
    memory.import(scope, "memory", lines.as_bytes())?;
    let lookup = Lookup::for_slice(&task.instruction, None);
    let recalled = crate::text::Language::En.scope(|| {
        anyhow::Ok([
            memory.recall_lessons(scope, "cell")?,
            memory.recall(&Audience::at(folder, scope, "cell"), &lookup, |_| {})?,
        ])
    })?;
    let recalled = recalled.into_iter().flatten().map(|recalled| recalled.text);
    Ok([task.instruction.clone()].into_iter().chain(recalled).collect::<Vec<_>>().join("\n\n"))
}
