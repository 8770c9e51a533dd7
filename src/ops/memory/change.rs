//! Adding to memory, and taking from it.

use std::fs::File;
use std::ops::Deref;

use anyhow::Result;

use super::project::{Found, Project, ensure_on, ready_searcher};
use crate::config::{Config, Paths};
use crate::memory::forget::{Forgotten, Unwanted};
use crate::memory::recall::wording;
use crate::memory::rules;
use crate::memory::tables::lessons::{self, Lesson};
use crate::memory::tables::scopes;
use crate::memory::transfer::Imported;
use crate::ops::{Caller, Permit};
use crate::store::{backup, health};
use crate::text::{ProblemKind, tr, trn};

/// A [`Project`] that may be changed: it takes a [`Permit`] and a sound store.
pub struct Writer<'a>(Project<'a>);

impl<'a> Writer<'a> {
    pub fn open(config: &'a Config, paths: &'a Paths, name: Option<&str>) -> Result<Self> {
        Permit::get()?;
        let project = Project::open(config, paths, name)?;
        health::ensure_sound(&project.memory.db)?;
        Ok(Self(project))
    }
}

impl<'a> Deref for Writer<'a> {
    type Target = Project<'a>;

    fn deref(&self) -> &Project<'a> {
        &self.0
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        // The change itself is stored, and `doctor` tells of backups that fail.
        let _ = backup::after_changes(&self.memory.db);
    }
}

pub struct Add {
    pub text: String,
    /// For every project.
    pub global: bool,
}

pub fn add(project: &Writer, request: &Add, caller: &dyn Caller) -> Result<Lesson> {
    ensure_the_person_calls()?;
    let db = &project.memory.db;
    anyhow::ensure!(
        !(request.global && project.is_named),
        ProblemKind::Usage.error(
            tr!(
                "--global cannot be used with --project",
                "--global と --project は同時に使えません"
            ),
            tr!("give one of them", "どちらか一方を指定してください"),
        )
    );
    let scope = (!request.global).then(|| scopes::register(db, &project.folder)).transpose()?;
    let note = rules::add_note(db, scope, &request.text)?;
    warn_if_full(project, caller)?;
    if let Err(off) = ensure_on(crate::memory::is_on_for_project(project.config, &project.folder)) {
        caller.warn(&off, &tr!("the note is kept", "メモは保存しました"));
    }
    Ok(note)
}

pub(super) fn warn_if_full(project: &Writer, caller: &dyn Caller) -> Result<()> {
    let all = lessons::of(&project.memory.db, project.scope()?)?;
    let fitted = wording::lessons(&all).map_or(0, |(_, fitted)| fitted.len());
    let left_out = all.iter().filter(|lesson| lesson.stands()).count() - fitted;
    if left_out > 0 {
        caller.note(&trn!(
            left_out,
            "warning: {left_out} older lesson no longer fits; `yonabe memory promote` makes room",
            "warning: {left_out} older lessons no longer fit; `yonabe memory promote` makes room",
            "警告: 古いメモやルール {left_out} 件が収まりません。`yonabe memory promote` \
             で空きを作れます"
        ));
    }
    Ok(())
}

pub struct Forget {
    pub ids: Vec<String>,
    /// Also all of the project's that mention this text. An empty one matches everything.
    pub matching: Option<String>,
}

/// All that would go.
pub fn unwanted(project: &Writer, request: &Forget) -> Result<Unwanted> {
    let mut unwanted = Unwanted::default();
    for id in &request.ids {
        match project.find(id)? {
            Found::Experience(stored) => unwanted.experiences.push(*stored),
            Found::Lesson(lesson) => unwanted.lessons.push(lesson),
            Found::Recipe(case) => unwanted.add_recipe(&project.memory.db, *case)?,
        }
    }
    if let Some(text) = &request.matching {
        unwanted.add_matching(&project.memory.db, project.scope()?, text)?;
    }
    unwanted.complete(&project.memory.db).map(|()| unwanted)
}

pub fn forget(project: &Writer, unwanted: Unwanted, caller: &dyn Caller) -> Result<Forgotten> {
    let goals: Vec<_> = unwanted
        .experiences
        .iter()
        .map(|stored| (stored.scope, stored.experience.state.prompt.clone()))
        .collect();
    let forgotten = project.memory.forget(unwanted)?;
    if let [(scope, goal)] = &goals[..] {
        let others = project
            .memory
            .experiences(*scope, u32::MAX)?
            .iter()
            .filter(|stored| stored.experience.state.prompt == *goal)
            .count();
        if others > 0 {
            caller.note(&trn!(
                others,
                "{others} other experience has the same goal; --matching TEXT forgets by text.",
                "{others} other experiences have the same goal; --matching TEXT forgets by text.",
                "同じ目的の経験がほかに {others} 件あります。--matching TEXT なら文字列で消せます。"
            ));
        }
    }
    Ok(forgotten)
}

/// Takes in all that `open` gives, or nothing. A refusal comes before it is called, and an error
/// calls it `name`.
pub fn import(
    project: &Writer,
    name: &str,
    open: impl FnOnce() -> Result<File>,
    caller: &dyn Caller,
) -> Result<Imported> {
    ensure_the_person_calls()?;
    let memory = &project.memory;
    let file = open()?;
    let imported = memory.import(scopes::register(&memory.db, &project.folder)?, name, file)?;
    let Imported { expired, evicted, .. } = imported;
    if expired > 0 {
        caller.note(&trn!(
            expired,
            "warning: {expired} is past memory.experience_ttl_days and was left out",
            "warning: {expired} are past memory.experience_ttl_days and were left out",
            "警告: {expired} 件は memory.experience_ttl_days を過ぎているため除きました"
        ));
    }
    if evicted > 0 {
        caller.note(&trn!(
            evicted,
            "warning: {evicted} old one was dropped to keep to memory.max_experiences",
            "warning: {evicted} old ones were dropped to keep to memory.max_experiences",
            "警告: memory.max_experiences に収めるため、古い {evicted} 件を削除しました"
        ));
    }
    ready_searcher(memory, caller);
    Ok(imported)
}

/// Downloads the local model if it is set, and embeds what waits.
pub fn prepare(project: &Writer, caller: &dyn Caller) -> Result<()> {
    project.memory.embed_waiting(Some(&*caller.progress_bar())).map(drop)
}

/// Notes come back as the person's words, so an agent must not be able to write them.
pub(super) fn ensure_the_person_calls() -> Result<()> {
    if Permit::for_the_person().is_ok() {
        return Ok(());
    }
    Err(ProblemKind::Refused.error(
        tr!(
            "only the person can add to memory, and this is an agent's shell",
            "メモリに追加できるのは本人だけです（ここはエージェントのシェルです）"
        ),
        tr!(
            "run it in a terminal of your own; an agent can use `yonabe memory propose`",
            "自分の端末で実行してください。エージェントは `yonabe memory propose` を使えます"
        ),
    ))
}
