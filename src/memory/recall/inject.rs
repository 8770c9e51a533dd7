//! What a conversation is told, and the record of it.

use anyhow::Result;

use super::lookup::Lookup;
use super::search::Searcher;
use super::{advice, wording};
use crate::memory::experience::cue_id;
use crate::memory::tables::injections::{self, Injection, Occasion};
use crate::memory::tables::lessons;
use crate::memory::tables::scopes::{self, Scope};
use crate::memory::{Memory, describer};
use crate::store;
use crate::system::clock;
use crate::text::{plain, tr};

pub struct Recalled {
    /// For the model.
    pub text: String,
    /// For the person.
    pub notice: String,
}

impl Memory<'_> {
    /// The standing lessons for the start of a conversation or slice.
    pub fn recall_lessons(&self, scope: Scope, conversation: &str) -> Result<Option<Recalled>> {
        let all = lessons::of(self, scope)?;
        let Some((text, fitted)) = wording::lessons(&lessons::standing(&all)) else {
            return Ok(None);
        };
        let lessons = fitted.iter().map(|lesson| lesson.id).collect();
        let injection = Injection {
            at: clock::now(),
            occasion: Occasion::Start,
            text: text.clone(),
            lessons,
            ..Injection::default()
        };
        injections::record(&self.db, scope, conversation, 0, &injection)?;
        let count = fitted.len();
        Ok(Some(Recalled {
            text,
            notice: tr!(
                "yonabe memory: standing lessons given: {count} (`yonabe memory why`)",
                "yonabe メモリ: これまでの指摘 {count} 件を伝えました（`yonabe memory why`）"
            ),
        }))
    }
}

impl Searcher<'_> {
    /// The advice for a lookup, if any stands out that `conversation` has not had.
    pub fn recall(
        &mut self,
        scope: Scope,
        conversation: &str,
        lookup: &Lookup,
    ) -> Result<Option<Recalled>> {
        let db = &self.memory.db;
        if lookup.queries.is_empty() {
            return Ok(None);
        }
        let neighbours = self.relevant(scope, conversation, lookup)?;
        store::atomically(db, || {
            let shown = if neighbours.is_empty() {
                vec![]
            } else {
                injections::actions_shown(db, conversation)?
            };
            let advice = advice::advise(
                &neighbours,
                self.memory.settings().max_experiences_per_search as usize,
                &shown,
            );
            let worded = wording::advice(&advice);
            scopes::count_lookup(db, scope, worded.is_some())?;
            let Some((text, patterns)) = worded else { return Ok(None) };
            let subject =
                plain::headline(&describer().words(&plain::head(&lookup.subject, 400)), 120);
            let worked = patterns.iter().filter(|(worked, _)| *worked).count();
            let avoid = patterns.len() - worked;
            let injection = Injection {
                at: clock::now(),
                occasion: lookup.occasion,
                subject,
                text: text.clone(),
                patterns,
                lessons: vec![],
            };
            injections::record(db, scope, conversation, cue_id(&lookup.subject), &injection)?;
            let notice = tr!(
                "yonabe memory: recalled {worked} that worked, {avoid} to avoid (`yonabe memory \
                 why`)",
                "yonabe メモリ: うまくいった例 {worked} 件、避ける例 {avoid} \
                 件を伝えました（`yonabe memory why`）"
            );
            Ok(Some(Recalled { text, notice }))
        })
    }
}
