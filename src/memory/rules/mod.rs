//! Notes and rules. Nothing stands unless the person wrote it, asked for it or accepted it.

pub mod promote;
pub mod proposal;

use std::path::PathBuf;

use anyhow::Result;

use super::tables::lessons::{self, Lesson, Ruling, Source, Status};
use super::tables::scopes::{self, Scope};
use super::{Memory, describer};
use crate::agent;
use crate::config::{Config, Paths};
use crate::store::{self, Db};
use crate::system::clock;
use crate::text::words::Words;
use crate::text::{ProblemKind, plain, tr};

const MAX_CHARS: usize = 700;

pub fn add_note(db: &Db, scope: Option<Scope>, text: &str) -> Result<Lesson> {
    let text = tidied(text)?;
    store::atomically(db, || {
        let mut all = lessons::all(db)?.into_iter();
        let known = all.find(|it| it.is_note && it.scope == scope && it.text == text);
        let new = Lesson { scope, is_note: true, text, said_at: clock::now(), ..Lesson::default() };
        let ruling =
            Ruling { status: Status::Standing, source: Source::Person, ..Ruling::default() };
        lessons::save(db, Lesson { ruling, ..known.unwrap_or(new) })
    })
}

/// Makes a proposal stand, in these words if they are given.
pub fn accept(db: &Db, mut lesson: Lesson, words: Option<&str>) -> Result<Lesson> {
    lesson.text = words.map_or(Ok(lesson.text), tidied)?;
    lesson.ruling.status = Status::Standing;
    lesson.ruling.promoted_to = None;
    lesson.said_at = clock::now();
    lessons::save(db, lesson)
}

pub fn drop(db: &Db, mut lesson: Lesson) -> Result<Lesson> {
    lesson.ruling.status = Status::Dropped;
    lessons::save(db, lesson)
}

/// The others that stand or wait, and that `lesson` may contradict: a model has said so, or they
/// are about the same thing. Only the person can tell.
pub fn rivals<'a>(lesson: &Lesson, all: &'a [Lesson]) -> Vec<&'a Lesson> {
    let ours = Words::of(&lesson.text);
    let is_rival = |other: &&Lesson| {
        other.id != lesson.id
            && other.ruling.status != Status::Dropped
            && (lesson.ruling.contradicts.contains(&other.id)
                || other.ruling.contradicts.contains(&lesson.id)
                || ours.overlap(&Words::of(&other.text)) >= 0.5)
    };
    all.iter().filter(is_rival).collect()
}

/// Each project in which proposals wait, with their number. It never creates or migrates the store.
pub fn waiting(config: &Config, paths: &Paths) -> Result<Vec<(PathBuf, usize)>> {
    if !config.memory.enabled || !paths.memory().exists() {
        return Ok(vec![]);
    }
    let db = Memory::open_briefly(config, paths)?.db;
    let all = lessons::all(&db)?;
    let count = |scope| all.iter().filter(|it| it.waits() && it.scope == Some(scope)).count();
    let counts = scopes::all(&db)?.into_iter().map(|usage| (usage.root, count(usage.scope)));
    Ok(counts
        .filter(|(root, count)| *count > 0 && super::is_on_for_project(config, root))
        .collect())
}

/// Redacted and on one line.
pub fn tidied(text: &str) -> Result<String> {
    let text = plain::one_line(&describer().whole(text));
    let length = text.chars().count();
    if (1..=MAX_CHARS).contains(&length) {
        return Ok(text);
    }
    Err(ProblemKind::Input.error(
        tr!(
            "a note or rule has 1 to {MAX_CHARS} characters, and this has {length}",
            "メモとルールは 1〜{MAX_CHARS} 文字です（{length} 文字あります）"
        ),
        tr!(
            "say it in a sentence or two; longer guidance belongs in {}",
            "1〜2 文にまとめてください。長い説明は {} に書いてください",
            agent::instructions_files().join(&tr!(" or ", " か "))
        ),
    ))
}

pub(super) fn is_same_text(a: &str, b: &str) -> bool {
    let [a, b] = [a, b].map(|text| plain::fold(text.trim_end_matches(['.', '。', '!'])));
    a == b
}
