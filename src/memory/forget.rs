//! Forgetting for good: from every table, the backups and the free pages.

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use super::recipe::vote::Case;
use super::tables::experience_rows::{self, Stored};
use super::tables::lessons::{self, Lesson};
use super::tables::remarks::{self, Remark};
use super::tables::scopes::Scope;
use super::tables::{bookmarks, failures, forgotten, injections, passes, vectors};
use super::{FORMAT, Memory};
use crate::store::Db;
use crate::text::{ProblemKind, tr};

#[derive(Default)]
pub struct Unwanted {
    pub experiences: Vec<Stored>,
    pub lessons: Vec<Lesson>,
    pub failures: Vec<Case>,
    pub remarks: Vec<Remark>,
    /// Text that must also go from what is not yet an experience. Empty text is in everything.
    pub texts: Vec<(Scope, String)>,
}

#[derive(Serialize)]
pub struct Forgotten {
    pub experiences: usize,
    pub lessons: usize,
    pub recipes: usize,
    pub remarks: usize,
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
        self.failures.extend(failures::all(db, scope)?.into_iter().filter(|case| {
            let failure = &case.failure;
            let fix = failure.fix().map(|fix| fix.command.to_string());
            has_text(&serde_json::json!([failure.command.to_string(), failure.errors, fix]), text)
        }));
        let remarks = remarks::since(db, scope, Timestamp::MIN)?;
        self.remarks.extend(remarks.into_iter().filter(|remark| mentions(&remark.text, text)));
        self.texts.push((scope, text.into()));
        Ok(())
    }

    /// Adds a recipe with all the failures that have voted for the same fix of the same error.
    pub fn add_recipe(&mut self, db: &Db, case: Case) -> Result<()> {
        let Some((scope, _)) = failures::get(db, case.id)? else { return Ok(()) };
        let mut same = failures::all(db, scope)?;
        same.retain(|other| other.id == case.id || other.failure.agrees_with(&case.failure));
        self.failures.extend(same);
        Ok(())
    }

    /// Adds what would tell of the same things, and takes out what is there twice.
    pub fn complete(&mut self, db: &Db) -> Result<()> {
        // A correction is also the reason given for the steps that it corrected.
        for lesson in self.lessons.clone().iter().filter(|lesson| !lesson.is_note) {
            let Some(scope) = lesson.scope else { continue };
            self.add_matching(db, scope, &lesson.text)?;
            let remarks = remarks::since(db, scope, Timestamp::MIN)?;
            self.remarks
                .extend(remarks.into_iter().filter(|it| lesson.origins.contains(&it.origin)));
        }
        let origins: BTreeSet<i64> = self.experiences.iter().map(|stored| stored.origin).collect();
        for scope in BTreeSet::from_iter(self.experiences.iter().map(|stored| stored.scope)) {
            let shares_a_step =
                |case: &Case| case.failure.origins.iter().any(|it| origins.contains(it));
            self.failures.extend(failures::all(db, scope)?.into_iter().filter(shares_a_step));
        }
        once_each(&mut self.experiences, |stored| stored.id);
        once_each(&mut self.lessons, |lesson| lesson.id);
        once_each(&mut self.failures, |case| case.id);
        once_each(&mut self.remarks, |remark| remark.origin);
        Ok(())
    }

    pub fn counts(&self) -> Forgotten {
        Forgotten {
            experiences: self.experiences.len(),
            lessons: self.lessons.len(),
            recipes: self.failures.iter().filter(|case| case.failure.fix().is_some()).count(),
            remarks: self.remarks.len(),
        }
    }
}

impl Memory<'_> {
    /// `unwanted` must be [complete](Unwanted::complete).
    pub fn forget(&self, unwanted: Unwanted) -> Result<Forgotten> {
        let db = &self.db;
        let counts = unwanted.counts();
        let Unwanted { experiences, lessons, failures: cases, remarks: said, texts } = unwanted;
        let holds_text = |scope: Option<Scope>, json: &serde_json::Value| {
            texts.iter().any(|(ours, text)| scope == Some(*ours) && has_text(json, text))
        };

        self.write(|writer| {
            let of_lessons = lessons.iter().flat_map(|lesson| lesson.origins.clone());
            let of_failures = cases.iter().flat_map(|case| case.failure.origins.first().copied());
            let origins = experiences.iter().map(|stored| stored.origin).chain(of_lessons);
            let mut origins = origins.chain(of_failures).chain(said.iter().map(|it| it.origin));
            origins.try_for_each(|origin| forgotten::add(db, origin))?;
            cases.iter().try_for_each(|case| failures::remove(db, case.id))?;
            said.iter().try_for_each(|remark| remarks::remove(db, remark.origin))?;
            let mut emptied = texts.iter().filter(|(_, text)| text.is_empty());
            emptied.try_for_each(|(scope, _)| passes::clear(db, *scope))?;
            experiences.iter().try_for_each(|stored| writer.remove(stored.id))?;
            lessons.iter().try_for_each(|lesson| lessons::remove(db, lesson.id))?;
            injections::remove_where(db, |scope, injection| {
                let mut told =
                    injection.patterns.iter().flat_map(|(_, figures)| &figures.experiences);
                told.any(|id| experiences.binary_search_by_key(id, |stored| stored.id).is_ok())
                    || injection
                        .recipes
                        .iter()
                        .flat_map(|given| &given.voters)
                        .any(|id| cases.binary_search_by_key(id, |case| case.id).is_ok())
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
                    || cases
                        .iter()
                        .any(|it| it.failure.conversation == bookmark.episode.conversation)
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
        Ok(counts)
    }
}

fn once_each<T>(items: &mut Vec<T>, id: fn(&T) -> i64) {
    items.sort_by_key(id);
    items.dedup_by_key(|item| id(item));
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
