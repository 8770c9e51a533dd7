//! What a conversation is told, and the record of it.

use anyhow::Result;

use super::audience::{Audience, Recalled};
use super::lookup::Lookup;
use super::recipes::Answer;
use super::search::Searcher;
use super::{advice, fitness, wording};
use crate::memory::experience::cue_id;
use crate::memory::recipe::vote::Question;
use crate::memory::tables::injections::{self, Injection, Occasion};
use crate::memory::tables::lessons;
use crate::memory::tables::scopes::{self, Scope};
use crate::memory::{Memory, describer};
use crate::store;
use crate::system::clock;
use crate::text::{Language, plain, tr};

impl Memory<'_> {
    /// The notes and rules for the start of a conversation or slice.
    pub fn recall_lessons(&self, scope: Scope, conversation: &str) -> Result<Option<Recalled>> {
        let all = lessons::of(&self.db, scope)?;
        let Some((text, fitted)) = wording::lessons(&all) else { return Ok(None) };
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
                "yonabe memory: notes and rules given: {count} (`yonabe memory why`)",
                "yonabe メモリ: メモとルール {count} 件を伝えました（`yonabe memory why`）"
            ),
        }))
    }

    /// The recipes for the lookup's error, and the experiences that stand out for it.
    /// `on_fault` hears why an embedder could not be used.
    pub fn recall(
        &self,
        audience: &Audience,
        lookup: &Lookup,
        on_fault: impl FnOnce(&anyhow::Error),
    ) -> Result<Option<Recalled>> {
        if lookup.queries.is_empty() {
            return Ok(None);
        }
        let question = Question { command: &lookup.command, errors: &lookup.errors };
        let answer = match lookup.errors.is_empty() {
            true => Answer::Unknown,
            false => self.recipes_for(audience, lookup.occasion, &question)?,
        };
        let recalled = match answer {
            Answer::Known(Some(recalled)) => Some(recalled),
            Answer::Known(None) if lookup.occasion != Occasion::Slice => None,
            _ => {
                // Its fault is for the log, which is English.
                let mut searcher = Language::En.scope(|| self.searcher());
                let recalled = searcher.advise(audience, lookup);
                searcher.fault.inspect(on_fault);
                return recalled;
            }
        };
        scopes::count_lookup(&self.db, audience.scope, recalled.is_some()).map(|()| recalled)
    }
}

impl Searcher<'_> {
    fn advise(&mut self, audience: &Audience, lookup: &Lookup) -> Result<Option<Recalled>> {
        let db = &self.memory.db;
        let Audience { scope, conversation, .. } = *audience;
        let mut neighbours = self.relevant(scope, lookup)?;
        fitness::sift(&mut neighbours, lookup, audience);
        self.memory.drop_withheld_fixes(scope, &mut neighbours)?;
        store::atomically(db, || {
            let shown = match neighbours.is_empty() {
                true => vec![],
                false => injections::shown(db, conversation, lookup.occasion)?,
            };
            let most = self.memory.settings().max_experiences_per_search as usize;
            let worded = wording::advice(&advice::advise(&neighbours, most, &shown));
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
                ..Injection::default()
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
