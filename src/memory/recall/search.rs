//! Finding the experiences whose situations resemble a lookup.

use anyhow::Result;
use fnv::FnvHashMap;

use super::advice::Neighbour;
use super::lookup::{Context, Lookup};
use super::similarity::{Candidate, Hit, Query};
use crate::memory::Memory;
use crate::memory::embed::{Embedder, Haste};
use crate::memory::heuristics::prompt;
use crate::memory::tables::index::{self, SituationId, Survey};
use crate::memory::tables::scopes::Scope;
use crate::memory::tables::{experience_rows, vectors};
use crate::text::grams::{self, Grams};

const CANDIDATES: usize = 40;
/// Advantages are worked out from at most this many successes, and as many failures.
const MAX_NEIGHBOURS: usize = 40;
/// Below this, not even a search shows an experience.
const FAINT: f32 = 0.15;

pub struct Searcher<'a> {
    pub(super) memory: &'a Memory<'a>,
    embedder: Option<Embedder<'a>>,
    haste: Haste,
    /// Why the embedder could not be used. The search has then gone by grams alone.
    pub fault: Option<anyhow::Error>,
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
}

impl Searcher<'_> {
    /// The experiences that pass the gate and have a known outcome.
    pub(super) fn relevant(&mut self, scope: Scope, lookup: &Lookup) -> Result<Vec<Neighbour>> {
        let mut hits = self.hits(scope, lookup)?;
        hits.retain(|hit| hit.passes);
        let mut neighbours = self.neighbours(&hits, &[Some(true), Some(false)], MAX_NEIGHBOURS)?;
        if let Some(error) = &lookup.trouble {
            neighbours
                .retain(|neighbour| !neighbour.stored.experience.is_for_a_lookalike_of(error));
        }
        Ok(neighbours)
    }

    /// For a person: also unknown outcomes, and what is too faint for the gate.
    pub fn search(&mut self, scope: Scope, query: &str, count: usize) -> Result<Vec<Neighbour>> {
        let mut lookup = Lookup::for_prompt(query, Context::default);
        lookup.queries.push(prompt::gist(query));
        lookup.queries.dedup();
        let mut hits = self.hits(scope, &lookup)?;
        hits.retain(|hit| hit.passes || hit.similarity >= FAINT);
        hits.sort_by_key(|hit| !hit.passes);
        self.neighbours(&hits, &[Some(true), Some(false), None], count.max(MAX_NEIGHBOURS))
    }

    /// Situations by their best similarity to any of the lookup's queries.
    pub(super) fn hits(&mut self, scope: Scope, lookup: &Lookup) -> Result<Vec<Hit>> {
        let mut best = FnvHashMap::<SituationId, Hit>::default();
        for (query, cosines) in lookup.queries.iter().zip(self.cosines(scope, &lookup.queries)?) {
            for found in self.judge(scope, query, &cosines)? {
                let known = best.entry(found.situation).or_insert(found);
                known.similarity = known.similarity.max(found.similarity);
                known.passes = known.passes || found.passes;
            }
        }
        let mut hits: Vec<Hit> = best.into_values().collect();
        hits.sort_by(|a, b| {
            b.similarity.total_cmp(&a.similarity).then(b.situation.cmp(&a.situation))
        });
        Ok(hits)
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
    ) -> Result<Vec<Hit>> {
        let db = &self.memory.db;
        let grams = Grams::of(text);
        // One transaction, or each of the many small reads would take and release the locks.
        let _snapshot = db.is_autocommit().then(|| db.unchecked_transaction()).transpose()?;
        let survey = Survey::of(db, scope, &grams)?;
        let query = Query {
            grams: &grams,
            is_cjk: grams::is_mostly_cjk(text),
            survey: &survey,
            unrelated_cosine: self.embedder.as_ref().map_or(0.0, Embedder::unrelated_cosine),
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
        hits: &[Hit],
        kinds: &[Option<bool>],
        limit: usize,
    ) -> Result<Vec<Neighbour>> {
        let db = &self.memory.db;
        let horizon = self.memory.horizon();
        let mut neighbours = Vec::<Neighbour>::new();
        let _snapshot = db.is_autocommit().then(|| db.unchecked_transaction()).transpose()?;
        for advice in kinds {
            let full = neighbours.len() + limit;
            for hit in hits {
                if neighbours.len() == full {
                    break;
                }
                for stored in experience_rows::of_situation(
                    db,
                    hit.situation,
                    *advice,
                    full - neighbours.len(),
                )? {
                    if stored.kept_at >= horizon
                        && neighbours.iter().all(|known| known.stored.id != stored.id)
                    {
                        neighbours.push(Neighbour {
                            stored,
                            similarity: hit.similarity.into(),
                            passes: hit.passes,
                        });
                    }
                }
            }
        }
        Ok(neighbours)
    }
}
