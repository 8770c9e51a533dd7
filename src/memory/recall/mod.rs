//! Looking up similar experiences, and recording what is injected from them.

pub mod advice;
pub mod eval;
pub mod recurring;
pub mod similarity;
pub mod wording;

use anyhow::Result;
use fnv::FnvHashMap;

use super::Memory;
use super::embed::{Embedder, Haste};
use super::experience::with_file_names;
use super::heuristics::{error_line, prompt};
use super::learn::episode;
use super::tables::index::{self, SituationId, Survey};
use super::tables::injections::{self, Injection, Occasion};
use super::tables::scopes::{self, Scope};
use super::tables::{experience_rows, lessons, vectors};
use crate::store;
use crate::system::clock;
use crate::text::grams::{self, Grams};
use crate::text::{plain, tr};
use advice::Neighbour;
use similarity::{Candidate, Likeness, Query};

const CANDIDATES: usize = 40;
/// Advantages are worked out from at most this many successes, and as many failures.
const MAX_NEIGHBOURS: usize = 40;
/// Below this, not even a search shows an experience.
const FAINT: f32 = 0.15;

/// What a conversation has been through, for a prompt that leans on it.
#[derive(Default)]
pub struct Context {
    pub error: Option<String>,
    pub files: Vec<String>,
}

/// The texts to search for, and what they came from.
pub struct Lookup {
    occasion: Occasion,
    subject: String,
    queries: Vec<String>,
    /// The error line among the queries.
    trouble: Option<String>,
}

pub struct Recalled {
    /// For the model.
    pub text: String,
    /// For the person.
    pub notice: String,
}

pub struct Searcher<'a> {
    memory: &'a Memory<'a>,
    embedder: Option<Embedder<'a>>,
    haste: Haste,
    /// Why the embedder could not be used. The search has then gone by grams alone.
    pub fault: Option<anyhow::Error>,
}

impl Lookup {
    /// `context` is called only for a prompt that leans on it.
    pub fn for_prompt(text: &str, context: impl FnOnce() -> Context) -> Self {
        let Context { error, files } =
            if prompt::leans_on_context(text) { context() } else { Context::default() };
        let error = error.filter(|_| prompt::points_at_an_error(text));
        let own_error = error_line::within(text).filter(|_| text.contains(':'));
        let gist = prompt::gist(text);
        let mut queries = match &error {
            // By itself, "fix this error" is like every other request to fix some error.
            Some(error) => {
                vec![with_file_names(&format!("{gist} {}", error_line::normalised(error)), &files)]
            }
            None if prompt::is_empty_talk(text) => vec![],
            None if files.is_empty() => vec![gist],
            None => vec![with_file_names(&gist, &files), gist],
        };
        let trouble = own_error.or(error).map(|error| error_line::shortened(&error));
        queries.extend(trouble.as_deref().map(error_line::normalised));
        queries.dedup();
        Self { occasion: Occasion::Prompt, subject: text.into(), queries, trouble }
    }

    pub fn for_failure(command: &str, output: &str) -> Self {
        let error = error_line::shortened(
            &super::describer().whole(&error_line::of_failure(command, output)),
        );
        Self {
            occasion: Occasion::Error,
            queries: vec![error_line::normalised(&error)],
            trouble: Some(error.clone()),
            subject: error,
        }
    }

    /// `last_output` is that of the task's check, if it failed.
    pub fn for_slice(goal: &str, last_output: Option<&str>) -> Self {
        let mut lookup = Self::for_prompt(goal, Context::default);
        if let Some(failure) = last_output.map(|output| Self::for_failure("", output)) {
            lookup.queries.extend(failure.queries);
            lookup.trouble = failure.trouble;
        }
        Self { occasion: Occasion::Slice, ..lookup }
    }

    pub(super) fn queries(&self) -> &[String] {
        &self.queries
    }

    /// The error that it is about, if it is for a failure.
    pub fn error(&self) -> Option<&str> {
        (self.occasion == Occasion::Error).then_some(&self.subject)
    }
}

impl<'a> Memory<'a> {
    /// For a hook or a slice: it downloads nothing, and gives an endpoint little time.
    pub fn searcher(&'a self) -> Searcher<'a> {
        match Embedder::at_hand(self) {
            Ok(embedder) => Searcher { memory: self, embedder, haste: Haste::Hurry, fault: None },
            Err(fault) => {
                Searcher { memory: self, embedder: None, haste: Haste::Hurry, fault: Some(fault) }
            }
        }
    }

    pub fn patient_searcher(&'a self, embedder: Option<Embedder<'a>>) -> Searcher<'a> {
        Searcher { memory: self, embedder, haste: Haste::Wait, fault: None }
    }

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
        let mut likenesses = self.likenesses(scope, lookup)?;
        likenesses.retain(|likeness| likeness.passes);
        let mut neighbours =
            self.neighbours(&likenesses, &[Some(true), Some(false)], MAX_NEIGHBOURS)?;
        // What happened in this conversation is in it already.
        neighbours.retain(|neighbour| {
            neighbour.stored.experience.conversation != conversation || conversation.is_empty()
        });
        if let Some(error) = &lookup.trouble {
            neighbours
                .retain(|neighbour| !neighbour.stored.experience.is_for_a_lookalike_of(error));
        }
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
                plain::headline(&super::describer().words(&plain::head(&lookup.subject, 400)), 120);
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
            injections::record(db, scope, conversation, episode::cue(&lookup.subject), &injection)?;
            let notice = tr!(
                "yonabe memory: recalled {worked} that worked, {avoid} to avoid (`yonabe memory \
                 why`)",
                "yonabe メモリ: うまくいった例 {worked} 件、避ける例 {avoid} \
                 件を伝えました（`yonabe memory why`）"
            );
            Ok(Some(Recalled { text, notice }))
        })
    }

    /// For a person: also unknown outcomes, and what is too faint for the gate.
    pub fn search(&mut self, scope: Scope, query: &str, count: usize) -> Result<Vec<Neighbour>> {
        let mut lookup = Lookup::for_prompt(query, Context::default);
        lookup.queries.push(prompt::gist(query));
        lookup.queries.dedup();
        let mut likenesses = self.likenesses(scope, &lookup)?;
        likenesses.retain(|likeness| likeness.passes || likeness.similarity >= FAINT);
        likenesses.sort_by_key(|likeness| !likeness.passes);
        self.neighbours(&likenesses, &[Some(true), Some(false), None], count.max(MAX_NEIGHBOURS))
    }

    /// Situations by their best similarity to any of the lookup's queries.
    pub(super) fn likenesses(&mut self, scope: Scope, lookup: &Lookup) -> Result<Vec<Likeness>> {
        let mut best = FnvHashMap::<SituationId, Likeness>::default();
        for (query, cosines) in lookup.queries.iter().zip(self.cosines(scope, &lookup.queries)?) {
            for found in self.judge(scope, query, &cosines)? {
                let known = best.entry(found.situation).or_insert(found);
                known.similarity = known.similarity.max(found.similarity);
                known.passes = known.passes || found.passes;
            }
        }
        let mut likenesses: Vec<Likeness> = best.into_values().collect();
        likenesses.sort_by(|a, b| {
            b.similarity.total_cmp(&a.similarity).then(b.situation.cmp(&a.situation))
        });
        Ok(likenesses)
    }

    /// For each query, its cosine with every situation that the embedder has seen.
    fn cosines(
        &mut self,
        scope: Scope,
        queries: &[String],
    ) -> Result<Vec<FnvHashMap<SituationId, f32>>> {
        let db = &self.memory.db;
        if let Some(embedder) = &self.embedder
            && vectors::any(db, scope, embedder.id())?
        {
            match vectors::of_texts(self.memory, embedder, queries, self.haste) {
                Ok(embedded) => return vectors::cosines(db, scope, embedder.id(), &embedded),
                Err(fault) => self.fault = Some(fault),
            }
        }
        Ok(vec![FnvHashMap::default(); queries.len()])
    }

    fn judge(
        &self,
        scope: Scope,
        text: &str,
        cosines: &FnvHashMap<SituationId, f32>,
    ) -> Result<Vec<Likeness>> {
        let db = &self.memory.db;
        let grams = Grams::of(text);
        // One transaction, or each of the many small reads would take and release the locks.
        let _reading = db.is_autocommit().then(|| db.unchecked_transaction()).transpose()?;
        let survey = Survey::of(db, scope, &grams)?;
        let query = Query {
            grams: &grams,
            is_cjk: grams::is_mostly_cjk(text),
            survey: &survey,
            dense_stranger: self.embedder.as_ref().map_or(0.0, Embedder::stranger),
            threshold: self.memory.settings().similarity_threshold,
        };
        let mut ids = survey.shortlist(&query.weights(&survey.counts), CANDIDATES);
        ids.extend(index::find(db, scope, text)?);
        ids.extend(index::best(
            cosines.iter().map(|(id, cosine)| (*id, *cosine)).collect(),
            CANDIDATES,
        ));
        ids.sort_unstable();
        ids.dedup();
        let mut candidates = vec![];
        for id in ids {
            candidates.extend(
                index::get(db, id)?
                    .map(|situation| Candidate { situation, dense: cosines.get(&id).copied() }),
            );
        }
        Ok(query.judge(candidates))
    }

    /// Up to `limit` experiences of each kind in `kinds`, from the first situations on.
    fn neighbours(
        &self,
        likenesses: &[Likeness],
        kinds: &[Option<bool>],
        limit: usize,
    ) -> Result<Vec<Neighbour>> {
        let db = &self.memory.db;
        let horizon = self.memory.horizon();
        let mut neighbours = Vec::<Neighbour>::new();
        let _reading = db.is_autocommit().then(|| db.unchecked_transaction()).transpose()?;
        for advice in kinds {
            let full = neighbours.len() + limit;
            for likeness in likenesses {
                if neighbours.len() == full {
                    break;
                }
                for stored in experience_rows::of_situation(
                    db,
                    likeness.situation,
                    *advice,
                    full - neighbours.len(),
                )? {
                    if stored.kept_at >= horizon
                        && neighbours.iter().all(|known| known.stored.id != stored.id)
                    {
                        neighbours.push(Neighbour {
                            stored,
                            similarity: likeness.similarity.into(),
                            passes: likeness.passes,
                        });
                    }
                }
            }
        }
        Ok(neighbours)
    }
}
