//! One project's memory, opened for one request.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::Value;

use crate::config::{Config, Embedder, Paths};
use crate::memory::Memory;
use crate::memory::recall::Searcher;
use crate::memory::recall::advice::Neighbour;
use crate::memory::recipe::vote::Case;
use crate::memory::tables::experience_rows::{self, Stored};
use crate::memory::tables::failures;
use crate::memory::tables::lessons::{self, Lesson};
use crate::memory::tables::scopes::{self, Scope};
use crate::ops::{Caller, Permit, backups};
use crate::text::{ProblemKind, plain, tr};

pub struct Project<'a> {
    pub memory: Memory<'a>,
    pub config: &'a Config,
    pub folder: PathBuf,
    pub is_named: bool,
}

pub enum Found {
    Experience(Box<Stored>),
    Lesson(Lesson),
    Recipe(Box<Case>),
}

impl<'a> Project<'a> {
    /// `name` is a folder, or a name under `[projects]`. A slice gets only the current folder's.
    pub fn open(config: &'a Config, paths: &'a Paths, name: Option<&str>) -> Result<Self> {
        if name.is_some() {
            Permit::get()?;
        }
        Self::in_store(Memory::open(config, paths)?, config, name)
    }

    /// Gives `write` each experience and lesson that can be read.
    pub fn export(
        _: Permit,
        config: &'a Config,
        paths: &'a Paths,
        name: Option<&str>,
        caller: &dyn Caller,
        mut write: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let (memory, is_damaged) = Memory::open_to_export(config, paths)?;
        let project = Self::in_store(memory, config, name)?;
        let mut count = 0;
        project.memory.export(project.scope()?, is_damaged, |line| {
            count += 1;
            write(line)
        })?;
        if is_damaged { backups::after_a_salvage(&paths.memory(), count, caller) } else { Ok(()) }
    }

    fn in_store(memory: Memory<'a>, config: &'a Config, name: Option<&str>) -> Result<Self> {
        let project = Self {
            folder: std::path::absolute(name.map_or(".".into(), |name| config.folder_of(name)))?,
            memory,
            config,
            is_named: name.is_some(),
        };
        project.ensure_known()?;
        Ok(project)
    }

    /// A project that memory has never seen has the scope 0, which holds nothing.
    pub fn scope(&self) -> Result<Scope> {
        Ok(scopes::find(&self.memory.db, &self.folder)?.unwrap_or(0))
    }

    pub fn root(&self) -> PathBuf {
        scopes::root_of(&self.folder)
    }

    /// `id` is an experience's number, a lesson's id such as L3, or a recipe's such as R12. Unless
    /// the project was named, it may be another's.
    pub fn find(&self, id: &str) -> Result<Found> {
        self.find_within(id, self.is_named)
    }

    pub fn find_own(&self, id: &str) -> Result<Found> {
        self.find_within(id, true)
    }

    fn find_within(&self, id: &str, only_ours: bool) -> Result<Found> {
        let db = &self.memory.db;
        let folded = plain::fold(id);
        let number = |letter| folded.strip_prefix(letter)?.parse::<i64>().ok();
        let found = match () {
            _ if let Some(id) = number("") => experience_rows::get(db, id)?
                .map(|stored| (Some(stored.scope), Found::Experience(stored.into()))),
            _ if let Some(id) = number("l") => lessons::all(db)?
                .into_iter()
                .find(|lesson| lesson.id == id)
                .map(|lesson| (lesson.scope, Found::Lesson(lesson))),
            _ if let Some(id) = number("r") => failures::get(db, id)?
                .map(|(scope, case)| (Some(scope), Found::Recipe(case.into()))),
            _ => None,
        };
        let scope = self.scope()?;
        let found =
            found.filter(|(theirs, _)| !only_ours || theirs.is_none_or(|theirs| theirs == scope));
        found.map(|(_, found)| found).ok_or_else(|| {
            ProblemKind::NotFound.error(
                tr!(
                    "there is no experience, lesson or recipe `{id}`",
                    "経験・ルール・レシピ `{id}` はありません"
                ),
                tr!(
                    "`yonabe memory show` and `search` give the ids; `forget --matching TEXT` \
                     goes by text",
                    "id は `yonabe memory show` や `search` で確認できます。文字列で消すには \
                     `forget --matching TEXT` を使います"
                ),
            )
        })
    }

    pub fn search(
        &self,
        _: Permit,
        query: &str,
        count: usize,
        caller: &dyn Caller,
    ) -> Result<Vec<Neighbour>> {
        let mut searcher = ready_searcher(&self.memory, caller);
        let neighbours = searcher.search(self.scope()?, query, count)?;
        searcher.fault.inspect(|fault| warn_of_fallback(fault, caller));
        Ok(neighbours)
    }

    fn ensure_known(&self) -> Result<()> {
        if self.folder.is_dir() || self.scope()? != 0 {
            return Ok(());
        }
        let known: Vec<String> = scopes::all(&self.memory.db)?
            .iter()
            .map(|usage| usage.root.display().to_string())
            .chain(self.config.projects.keys().cloned())
            .collect();
        Err(ProblemKind::NotFound.error(
            tr!(
                "there is no project or folder {}",
                "プロジェクトもフォルダもありません: {}",
                self.folder.display()
            ),
            tr!(
                "give a folder, or one of: {}",
                "フォルダか、次のどれかを指定してください: {}",
                known.join(", ")
            ),
        ))
    }
}

/// A searcher whose embedder has seen everything. If that cannot be had, it says so and uses grams.
pub(super) fn ready_searcher<'a>(memory: &'a Memory<'a>, caller: &dyn Caller) -> Searcher<'a> {
    let bar = caller.progress_bar();
    memory.embed_waiting(Some(&*bar)).unwrap_or_else(|error| {
        warn_of_fallback(&error, caller);
        memory.patient_searcher(None)
    })
}

fn warn_of_fallback(error: &anyhow::Error, caller: &dyn Caller) {
    caller.warn(
        error,
        &tr!("using the {} embedder", "埋め込みには {} を使います", Embedder::Builtin),
    );
}

pub(super) fn ensure_on(is_on: bool) -> Result<()> {
    if is_on {
        return Ok(());
    }
    Err(ProblemKind::Config.error(
        tr!("memory is switched off here", "ここではメモリが無効です"),
        tr!(
            "see memory.enabled, and `memory` under the project in the settings",
            "設定の memory.enabled と、プロジェクトの `memory` を確認してください"
        ),
    ))
}
