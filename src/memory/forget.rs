//! Forgetting for good: from every table, the backups and the free pages.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::tables::experience_rows::{self, Stored};
use super::tables::lessons::{self, Lesson};
use super::tables::scopes::Scope;
use super::tables::{bookmarks, forgotten, injections, vectors};
use super::{FORMAT, Memory};
use crate::store::Db;
use crate::text::{ProblemKind, tr};

#[derive(Default)]
pub struct Unwanted {
    pub experiences: Vec<Stored>,
    pub lessons: Vec<Lesson>,
    /// Text that must also go from what is not yet an experience. Empty text is in everything.
    pub texts: Vec<(Scope, String)>,
}

#[derive(Serialize)]
pub struct Forgotten {
    pub experiences: usize,
    pub lessons: usize,
}

impl Unwanted {
    /// Adds all in a project that mentions `text`, in any letter case.
    pub fn add_matching(&mut self, db: &Db, scope: Scope, text: &str) -> Result<()> {
        let all = experience_rows::of_scope(db, scope, Timestamp::MIN, u32::MAX)?;
        self.experiences.extend(all.into_iter().filter(|stored| {
            let experience = &stored.experience;
            serde_json::to_value((&experience.state, &experience.action, &experience.outcome))
                .is_ok_and(|json| has_text(&json, text))
        }));
        let lessons = lessons::all(db)?.into_iter().filter(|lesson| {
            lesson.scope == Some(scope) || lesson.scope.is_none() && !text.is_empty()
        });
        self.lessons.extend(lessons.filter(|lesson| mentions(&lesson.text, text)));
        self.texts.push((scope, text.into()));
        Ok(())
    }
}

impl Memory<'_> {
    pub fn forget(&self, mut unwanted: Unwanted) -> Result<Forgotten> {
        let db = &self.db;
        // A correction is also the reason given for the steps that it corrected.
        for lesson in unwanted.lessons.clone().iter().filter(|lesson| !lesson.is_note) {
            lesson.scope.map(|scope| unwanted.add_matching(db, scope, &lesson.text)).transpose()?;
        }
        let Unwanted { mut experiences, mut lessons, texts } = unwanted;
        experiences.sort_by_key(|stored| stored.id);
        experiences.dedup_by_key(|stored| stored.id);
        lessons.sort_by_key(|lesson| lesson.id);
        lessons.dedup_by_key(|lesson| lesson.id);
        let holds_text = |scope: Option<Scope>, json: &serde_json::Value| {
            texts.iter().any(|(ours, text)| scope == Some(*ours) && has_text(json, text))
        };

        self.write(|writer| {
            let of_lessons = lessons.iter().flat_map(|lesson| lesson.origins.clone());
            let mut origins = experiences.iter().map(|stored| stored.origin).chain(of_lessons);
            origins.try_for_each(|origin| forgotten::add(db, origin))?;
            experiences.iter().try_for_each(|stored| writer.remove(stored.id))?;
            lessons.iter().try_for_each(|lesson| lessons::remove(db, lesson.id))?;
            injections::remove_where(db, |scope, injection| {
                let mut told =
                    injection.patterns.iter().flat_map(|(_, figures)| &figures.experiences);
                told.any(|id| experiences.binary_search_by_key(id, |stored| stored.id).is_ok())
                    || lessons.iter().any(|lesson| injection.lessons.contains(&lesson.id))
                    || holds_text(
                        Some(scope),
                        &serde_json::json!([injection.subject, injection.text]),
                    )
                    || experiences.iter().any(|stored| {
                        stored
                            .experience
                            .state
                            .prompt
                            .starts_with(injection.subject.trim_end_matches('…'))
                            && !injection.subject.is_empty()
                    })
            })?;
            bookmarks::clear_where(db, |bookmark| {
                experiences
                    .iter()
                    .any(|stored| stored.experience.conversation == bookmark.episode.conversation)
                    || serde_json::to_value(&bookmark.episode)
                        .is_ok_and(|json| holds_text(bookmark.scope, &json))
            })?;
            vectors::empty_cache(db)
        })?;
        FORMAT.remove_backups(&self.paths.memory())?;
        // Deleted rows stay in free pages and in the log until both are rewritten.
        db.execute_batch("VACUUM")?;
        if db.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            return Err(ProblemKind::Busy.error(
                tr!(
                    "it is forgotten, but another program has the file open, so its log \
                         could not be wiped",
                    "削除しましたが、ほかのプログラムがファイルを開いているため、\
                         ログを消去できませんでした"
                ),
                tr!(
                    "close that program and run `yonabe memory forget --matching TEXT`",
                    "そのプログラムを閉じてから `yonabe memory forget --matching TEXT` \
                         を実行してください"
                ),
            ));
        }
        Ok(Forgotten { experiences: experiences.len(), lessons: lessons.len() })
    }
}

fn mentions(text: &str, part: &str) -> bool {
    text.to_lowercase().contains(&part.to_lowercase())
}

fn has_text(json: &serde_json::Value, text: &str) -> bool {
    match json {
        serde_json::Value::String(string) => mentions(string, text),
        serde_json::Value::Array(items) => items.iter().any(|item| has_text(item, text)),
        serde_json::Value::Object(fields) => fields.values().any(|field| has_text(field, text)),
        _ => false,
    }
}
