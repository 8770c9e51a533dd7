//! Scoring the production retrieval and gate on labelled queries, in a store that is kept nowhere.

use std::collections::HashMap;
use std::path::Path;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{Context, Lookup, Searcher};
use crate::config::{Config, Paths};
use crate::memory::embed::{Embedder, Haste};
use crate::memory::experience::{Experience, State};
use crate::memory::tables::{experience_rows, vectors};
use crate::memory::{FORMAT, Memory, Progress};
use crate::stats::Share;
use crate::system::{clock, files};
use crate::text::{ProblemKind, tr};

const TOP: usize = 3;
const SEED: u64 = 0;

#[derive(Deserialize)]
struct Document {
    #[serde(deserialize_with = "name")]
    id: String,
    text: String,
}

#[derive(Deserialize)]
struct Query {
    text: String,
    relevant: Vec<Name>,
}

#[derive(Deserialize)]
struct Name(#[serde(deserialize_with = "name")] String);

#[derive(Serialize)]
pub struct Scores {
    /// In each query's store.
    pub documents: usize,
    pub recall_at_3: Option<Share>,
    pub mrr: Option<f64>,
    pub hit: Option<Share>,
    pub false_injection: Option<Share>,
}

/// With `size`, each query gets a store of its own: one right document, if it has any, and random
/// others.
pub fn score(
    config: &Config,
    paths: &Paths,
    folder: &Path,
    size: Option<usize>,
    progress: Progress,
) -> Result<Scores> {
    let corpus = read::<Document>(folder, "corpus.jsonl")?;
    let queries = read::<Query>(folder, "queries.jsonl")?;
    let answers = answers(&corpus, &queries, folder)?;
    let mut config = config.clone();
    config.projects.clear();
    let settings = &mut config.memory;
    settings.enabled = true;
    settings.cache_embeddings = true;
    settings.max_cache_size_mb = f64::MAX;
    settings.max_experiences = u32::MAX;
    let memory = Memory { db: FORMAT.in_memory()?, config: &config, paths, is_outdated: false };

    let describer = crate::memory::describer();
    let experience = |document: &Document| Experience {
        state: State { prompt: describer.goal(&document.text), ..State::default() },
        ..Experience::default()
    };
    let experiences: Vec<Experience> = corpus.iter().map(experience).collect();
    let stores = match size {
        Some(size) => small_stores(&answers, corpus.len(), size),
        None => vec![(0..corpus.len()).collect()],
    };
    memory.write(|writer| {
        let mut all = (0..)
            .zip(&stores)
            .flat_map(|(scope, places)| places.iter().map(move |place| (scope, *place)));
        all.try_for_each(|(scope, place)| {
            writer.put(scope, place as i64, experiences[place].clone(), clock::now())
        })
    })?;
    let mut searcher = memory.embed_waiting(Some(progress))?;
    let lookups: Vec<Lookup> =
        queries.iter().map(|query| Lookup::for_prompt(&query.text, Context::default)).collect();
    if let Some(embedder) = Embedder::at_hand(&memory)? {
        // In batches now, so that each search finds its vectors in the cache.
        let texts: Vec<String> = lookups.iter().flat_map(|lookup| lookup.queries.clone()).collect();
        texts.chunks(64).try_for_each(|batch| {
            vectors::of_texts(&memory, &embedder, batch, Haste::Wait).map(drop)
        })?;
    }

    let mut answerable = 0;
    let mut recalled = 0;
    let mut hits = 0;
    let mut reciprocal = 0.0;
    let mut injected = 0;
    for (number, (lookup, right)) in lookups.iter().zip(&answers).enumerate() {
        let found =
            ranked(&memory, &mut searcher, if size.is_some() { number as i64 } else { 0 }, lookup)?;
        let rank = found.iter().position(|(place, _)| right.contains(place));
        answerable += usize::from(!right.is_empty());
        recalled += usize::from(rank.is_some_and(|rank| rank < TOP));
        reciprocal += rank.map_or(0.0, |rank| 1.0 / (rank + 1) as f64);
        hits += usize::from(
            found.iter().take(TOP).any(|(place, passes)| *passes && right.contains(place)),
        );
        injected += usize::from(right.is_empty() && found.iter().any(|(_, passes)| *passes));
        progress(&tr!("searching", "検索中"), number as u64 + 1, queries.len() as u64);
    }
    Ok(Scores {
        documents: size.unwrap_or(usize::MAX).min(corpus.len()),
        recall_at_3: Share::of(recalled, answerable),
        mrr: (answerable > 0).then(|| reciprocal / answerable as f64),
        hit: Share::of(hits, answerable),
        false_injection: Share::of(injected, queries.len() - answerable),
    })
}

/// Places in the corpus, best first, each with whether it passes the gate.
fn ranked(
    memory: &Memory,
    searcher: &mut Searcher,
    scope: i64,
    lookup: &Lookup,
) -> Result<Vec<(usize, bool)>> {
    let mut found: Vec<(usize, bool)> = vec![];
    for hit in searcher.hits(scope, lookup)? {
        for stored in experience_rows::of_situation(&memory.db, hit.situation, None, 100)? {
            if found.iter().all(|(place, _)| *place as i64 != stored.origin) {
                found.push((stored.origin as usize, hit.passes));
            }
        }
    }
    searcher.fault.take().map_or(Ok(found), Err)
}

fn small_stores(answers: &[Vec<usize>], documents: usize, size: usize) -> Vec<Vec<usize>> {
    let mut random = fastrand::Rng::with_seed(SEED);
    let store = |right: &Vec<usize>| {
        let others = (0..documents).filter(|place| !right.contains(place));
        let mut places = random.choose_multiple(others, (size - right.len().min(1)).min(documents));
        places.extend(right.first());
        random.shuffle(&mut places);
        places
    };
    answers.iter().map(store).collect()
}

/// For each query, the places of its right documents.
fn answers(corpus: &[Document], queries: &[Query], folder: &Path) -> Result<Vec<Vec<usize>>> {
    let mut places = HashMap::new();
    for (place, Document { id, .. }) in corpus.iter().enumerate() {
        if places.insert(id, place).is_some() {
            return Err(bad_input(tr!(
                "{}: the id `{id}` is there twice",
                "{}: id `{id}` が重複しています",
                folder.join("corpus.jsonl").display()
            )));
        }
    }
    let place = |Name(id): &Name| {
        let unknown = || {
            bad_input(tr!(
                "{}: `{id}` is not in the corpus",
                "{}: `{id}` はコーパスにありません",
                folder.join("queries.jsonl").display()
            ))
        };
        places.get(id).copied().ok_or_else(unknown)
    };
    queries.iter().map(|query| query.relevant.iter().map(place).collect()).collect()
}

fn read<T: DeserializeOwned>(folder: &Path, file: &str) -> Result<Vec<T>> {
    let path = folder.join(file);
    let text = files::read_text(&path)?.filter(|text| !text.trim().is_empty());
    let text = text.ok_or_else(|| {
        bad_input(tr!("{} is missing or empty", "{} がないか、空です", path.display()))
    })?;
    let values = serde_json::Deserializer::from_str(&text).into_iter().collect::<Result<_, _>>();
    values.map_err(|error| bad_input(format!("{}: {error}", path.display())))
}

fn bad_input(message: String) -> anyhow::Error {
    ProblemKind::Input.error(
        message,
        tr!(
            "the folder needs corpus.jsonl (id, text) and queries.jsonl (text, relevant)",
            "フォルダには corpus.jsonl（id, text）と queries.jsonl（text, relevant）が必要です"
        ),
    )
}

/// An id is a string or a number.
fn name<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    let value = Value::deserialize(from)?;
    Ok(value.as_str().map_or_else(|| value.to_string(), Into::into))
}
