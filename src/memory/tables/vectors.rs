//! The `vectors` table, with each situation's embedding, and the `embeddings` cache behind it.

use anyhow::Result;
use fnv::FnvHashMap;

use super::index::SituationId;
use super::scopes::Scope;
use crate::memory::embed::{Embedder, Haste};
use crate::memory::{Memory, Progress};
use crate::store::{self, Db, Millis};
use crate::system::clock;
use crate::text::grams::stable_hash;
use crate::text::tr;

/// The most that Text Embeddings Inference takes by default.
const BATCH: usize = 32;

/// One signed byte for each dimension. Only its direction matters.
pub type Vector = Vec<u8>;

/// Embeds the situations that have no vector, or one of another model's.
pub fn catch_up(memory: &Memory, embedder: &Embedder, progress: Progress) -> Result<()> {
    let db = &memory.db;
    let model = embedder.id();
    let sql = "SELECT id, scope, text FROM situations WHERE id NOT IN (SELECT situation FROM \
             vectors WHERE model = ?1) ORDER BY id DESC";
    let mut waiting: Vec<(SituationId, Scope, String)> =
        store::rows(db, sql, [model], |row| Ok((row.get(0)?, row.get(1)?, row.get(2)?)))?;
    let off: Vec<Scope> = super::scopes::all(db)?
        .iter()
        .filter(|usage| !crate::memory::is_on_for_project(memory.config, &usage.root))
        .map(|usage| usage.scope)
        .collect();
    waiting.retain(|(_, scope, _)| !off.contains(scope));
    for (number, batch) in waiting.chunks(BATCH).enumerate() {
        let texts: Vec<String> = batch.iter().map(|(.., text)| text.clone()).collect();
        let vectors = of_texts(memory, embedder, &texts, Haste::Wait)?;
        store::atomically(db, || {
            // One may have been forgotten meanwhile.
            let sql = "INSERT OR REPLACE INTO vectors (situation, scope, model, vector) SELECT id, \
                     scope, ?2, ?3 FROM situations WHERE id = ?1";
            batch.iter().zip(vectors).try_for_each(|((id, ..), vector)| {
                store::change(db, sql, (id, model, vector)).map(drop)
            })
        })?;
        progress(
            &tr!("embedding", "埋め込みを計算中"),
            (number * BATCH + batch.len()) as u64,
            waiting.len() as u64,
        );
    }
    trim_cache(memory)
}

/// Redacts `texts` and embeds those that the cache lacks.
pub fn of_texts(
    memory: &Memory,
    embedder: &Embedder,
    texts: &[String],
    haste: Haste,
) -> Result<Vec<Vector>> {
    let db = &memory.db;
    let describer = crate::memory::describer();
    let caches = memory.settings().cache_embeddings;
    let texts: Vec<String> = texts.iter().map(|text| describer.whole(text)).collect();
    let key = |text: &str| stable_hash(&[&embedder.id().to_string(), text]);
    let cached = |text: &String| match caches {
        true => store::row(db, "SELECT vector FROM embeddings WHERE id = ?1", [key(text)], |row| {
            row.get(0)
        }),
        false => Ok(None),
    };
    let mut vectors: Vec<Option<Vector>> = texts.iter().map(cached).collect::<Result<_>>()?;
    let missing: Vec<usize> = (0..texts.len()).filter(|place| vectors[*place].is_none()).collect();
    if !missing.is_empty() {
        let made = embedder.embed(
            &missing.iter().map(|place| texts[*place].as_str()).collect::<Vec<_>>(),
            haste,
        )?;
        missing
            .iter()
            .zip(&made)
            .for_each(|(place, floats)| vectors[*place] = Some(quantised(floats)));
    }
    if caches && !missing.is_empty() {
        let sql = "INSERT OR REPLACE INTO embeddings (id, made_at, vector) VALUES (?1, ?2, ?3)";
        let save = |place: &usize| {
            store::change(db, sql, (key(&texts[*place]), Millis(clock::now()), &vectors[*place]))
                .map(drop)
        };
        store::atomically(db, || missing.iter().try_for_each(save))?;
    }
    Ok(vectors.into_iter().flatten().collect())
}

pub fn any(db: &Db, scope: Scope, model: i64) -> Result<bool> {
    Ok(store::row(
        db,
        "SELECT 1 FROM vectors WHERE scope = ?1 AND model = ?2",
        [scope, model],
        |_| Ok(()),
    )?
    .is_some())
}

/// For each query, its cosine with each of a project's vectors from that same model.
pub fn cosines(
    db: &Db,
    scope: Scope,
    model: i64,
    queries: &[Vector],
) -> Result<Vec<FnvHashMap<SituationId, f32>>> {
    let mut cosines = vec![FnvHashMap::default(); queries.len()];
    let lengths: Vec<f32> = queries.iter().map(|query| dot(query, query).sqrt()).collect();
    let mut read =
        db.prepare_cached("SELECT situation, vector FROM vectors WHERE scope = ?1 AND model = ?2")?;
    let mut rows = read.query([scope, model])?;
    while let Some(row) = rows.next()? {
        let vector = row.get_ref(1)?.as_blob()?;
        let length = dot(vector, vector).sqrt();
        for ((query, query_length), cosines) in queries.iter().zip(&lengths).zip(&mut cosines) {
            if query.len() == vector.len() && length * query_length > 0.0 {
                cosines.insert(row.get(0)?, dot(query, vector) / (length * query_length));
            }
        }
    }
    Ok(cosines)
}

pub fn remove(db: &Db, situation: SituationId) -> Result<()> {
    store::change(db, "DELETE FROM vectors WHERE situation = ?1", [situation]).map(drop)
}

pub fn empty_cache(db: &Db) -> Result<()> {
    store::change(db, "DELETE FROM embeddings", []).map(drop)
}

pub fn cache_bytes(db: &Db) -> Result<i64> {
    Ok(db.query_row("SELECT coalesce(sum(length(vector)), 0) FROM embeddings", [], |row| {
        row.get(0)
    })?)
}

/// Drops the oldest until the cache is within its size.
fn trim_cache(memory: &Memory) -> Result<()> {
    let settings = memory.settings();
    let limit = if settings.cache_embeddings { settings.max_cache_size_mb * 1e6 } else { 0.0 };
    if cache_bytes(&memory.db)? as f64 > limit {
        let sql = "DELETE FROM embeddings WHERE id IN (
                   SELECT id FROM (
                     SELECT id, sum(length(vector)) OVER (ORDER BY made_at DESC, id) AS held
                     FROM embeddings)
                   WHERE held > ?1)";
        store::change(&memory.db, sql, [limit])?;
    }
    Ok(())
}

fn quantised(floats: &[f32]) -> Vector {
    let largest = floats.iter().fold(f32::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    floats.iter().map(|value| ((value / largest * 127.0).round() as i8).cast_unsigned()).collect()
}

fn dot(a: &[u8], b: &[u8]) -> f32 {
    a.iter()
        .zip(b)
        .map(|(a, b)| i32::from(a.cast_signed()) * i32::from(b.cast_signed()))
        .sum::<i32>() as f32
}
