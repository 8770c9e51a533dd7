//! The `situations` and `postings` tables: from a text's grams to the situations that share them.
//!
//! A posting counts every situation with its gram but lists only the newest, and a search reads the
//! rarest postings first and stops early. So a search costs the same in a store of any size.

use std::collections::BinaryHeap;

use anyhow::Result;
use fnv::FnvHashMap;

use super::scopes::Scope;
use crate::store::{self, Db};
use crate::text::grams::{self, Grams};

pub type SituationId = i64;

const MAX_LISTED: usize = 400;
const MAX_READ: usize = 4000;
/// How many entries wait in memory to be written.
const MAX_GATHERED: usize = 1 << 19;
/// Four bytes of id or hash, and one of weight.
const ENTRY: usize = 5;
/// The gram that stands for every situation, and so counts them.
const EVERY: u32 = 0;

pub struct Situation {
    pub id: SituationId,
    pub is_cjk: bool,
    pub grams: Grams,
}

/// What the postings say about a query.
pub struct Survey {
    pub situations: u32,
    /// How many situations have each of its grams.
    pub counts: Vec<u32>,
    /// The count, place and list of its rarest grams, rarest first: just over `MAX_READ` entries in
    /// all.
    rarest: Vec<(u32, usize, Vec<u8>)>,
}

/// Changes to the index, gathered so that each posting is written once.
#[derive(Default)]
pub struct Changes {
    added: FnvHashMap<i64, Vec<u8>>,
    removed: FnvHashMap<i64, Vec<u32>>,
    entries: usize,
}

impl Changes {
    pub fn add(&mut self, db: &Db, scope: Scope, text: &str) -> Result<SituationId> {
        if let Some(id) = find(db, scope, text)? {
            return Ok(id);
        }
        let grams = Grams::of(text);
        let packed: Vec<u8> =
            grams.0.iter().flat_map(|(hash, weight)| pack(*hash, *weight)).collect();
        let sql = "INSERT INTO situations (scope, hash, text, grams) VALUES (?1, ?2, ?3, ?4)";
        store::change(db, sql, (scope, grams::stable_hash(&[text]), text, packed))?;
        let id = db.last_insert_rowid();
        self.make_room(db, grams.0.len())?;
        for (gram, weight) in grams.0.into_iter().chain([(EVERY, 0.0)]) {
            self.added
                .entry(posting(scope, gram))
                .or_default()
                .extend(pack(id.try_into()?, weight));
        }
        Ok(id)
    }

    pub fn remove(&mut self, db: &Db, id: SituationId) -> Result<()> {
        let sql = "DELETE FROM situations WHERE id = ?1 RETURNING scope, grams";
        let read = |row: &rusqlite::Row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?));
        let Some((scope, grams)) = store::row(db, sql, [id], read)? else { return Ok(()) };
        self.make_room(db, grams.len() / ENTRY)?;
        for gram in unpack(&grams).map(|(gram, _)| gram).chain([EVERY]) {
            self.removed.entry(posting(scope, gram)).or_default().push(id.try_into()?);
        }
        Ok(())
    }

    fn make_room(&mut self, db: &Db, entries: usize) -> Result<()> {
        if self.entries > MAX_GATHERED {
            std::mem::take(self).write(db)?;
        }
        self.entries += entries;
        Ok(())
    }

    pub fn write(mut self, db: &Db) -> Result<()> {
        let mut keys: Vec<i64> = self.added.keys().chain(self.removed.keys()).copied().collect();
        keys.sort_unstable();
        keys.dedup();
        let mut write = db.prepare_cached(
            "INSERT OR REPLACE INTO postings (id, count, newest) VALUES (?1, ?2, ?3)",
        )?;
        let mut read = db.prepare_cached(READ_POSTING)?;
        for key in keys {
            let added = self.added.remove(&key).unwrap_or_default();
            let mut removed = self.removed.remove(&key).unwrap_or_default();
            let (count, mut list) = read_posting(&mut read, key)?;
            let count = (count as usize + added.len() / ENTRY).saturating_sub(removed.len());
            list.extend(added);
            if !removed.is_empty() {
                removed.sort_unstable();
                let kept = unpack(&list).filter(|(id, _)| removed.binary_search(id).is_err());
                list = kept.flat_map(|(id, weight)| pack(id, weight)).collect();
            }
            match count {
                0 => store::change(db, "DELETE FROM postings WHERE id = ?1", [key])?,
                _ => write.execute((
                    key,
                    count as i64,
                    &list[list.len().saturating_sub(MAX_LISTED * ENTRY)..],
                ))?,
            };
        }
        Ok(())
    }
}

impl Survey {
    pub fn of(db: &Db, scope: Scope, query: &Grams) -> Result<Self> {
        let mut read = db.prepare_cached(READ_POSTING)?;
        let mut counts = vec![];
        let mut rarest = BinaryHeap::new();
        let mut entries = 0;
        for (place, (gram, _)) in query.0.iter().enumerate() {
            let (count, list) = read_posting(&mut read, posting(scope, *gram))?;
            counts.push(count);
            entries += list.len() / ENTRY;
            rarest.push((count, place, list));
            // Dropped at once, since fresh memory for each list costs more than reading it.
            while let Some((.., commonest)) = rarest.peek()
                && entries - commonest.len() / ENTRY > MAX_READ
            {
                entries -= commonest.len() / ENTRY;
                rarest.pop();
            }
        }
        let situations = read_posting(&mut read, posting(scope, EVERY))?.0;
        Ok(Self { situations, counts, rarest: rarest.into_sorted_vec() })
    }

    /// About the `count` best situations, when the query's grams have these `weights`.
    pub fn shortlist(&self, weights: &[f32], count: usize) -> Vec<SituationId> {
        let entries = self.rarest.iter().map(|(.., list)| list.len() / ENTRY).sum();
        let mut sums = FnvHashMap::<u32, f32>::with_capacity_and_hasher(entries, <_>::default());
        for (_, place, list) in &self.rarest {
            for (id, weight) in unpack(list) {
                *sums.entry(id).or_default() += weight * weights[*place];
            }
        }
        best(sums.into_iter().map(|(id, sum)| (id.into(), sum)).collect(), count)
    }
}

/// The `count` situations with the highest score, in no order. Of equals, the newer wins.
pub fn best(mut scored: Vec<(SituationId, f32)>, count: usize) -> Vec<SituationId> {
    if scored.len() > count {
        scored.select_nth_unstable_by(count, |a, b| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0)));
    }
    scored.into_iter().take(count).map(|(id, _)| id).collect()
}

pub fn find(db: &Db, scope: Scope, text: &str) -> Result<Option<SituationId>> {
    let sql = "SELECT id FROM situations WHERE scope = ?1 AND hash = ?2";
    store::row(db, sql, [scope, grams::stable_hash(&[text])], |row| row.get(0))
}

pub fn get(db: &Db, id: SituationId) -> Result<Option<Situation>> {
    store::row(db, "SELECT text, grams FROM situations WHERE id = ?1", [id], |row| {
        let grams = Grams(unpack(row.get_ref(1)?.as_blob()?).collect());
        Ok(Situation { id, is_cjk: grams::is_mostly_cjk(row.get_ref(0)?.as_str()?), grams })
    })
}

const READ_POSTING: &str = "SELECT count, newest FROM postings WHERE id = ?1";

fn read_posting(read: &mut rusqlite::Statement, key: i64) -> Result<(u32, Vec<u8>)> {
    Ok(match read.query([key])?.next()? {
        Some(row) => (row.get(0)?, row.get(1)?),
        None => (0, vec![]),
    })
}

fn posting(scope: Scope, gram: u32) -> i64 {
    scope << 32 | i64::from(gram)
}

/// Most weights are small, so the byte holds the square root.
fn pack(number: u32, weight: f32) -> [u8; ENTRY] {
    let [a, b, c, d] = number.to_le_bytes();
    [a, b, c, d, (weight.sqrt() * 255.0).round() as u8]
}

fn unpack(bytes: &[u8]) -> impl Iterator<Item = (u32, f32)> {
    let entries = bytes.as_chunks::<ENTRY>().0.iter();
    entries.map(|&[a, b, c, d, root]| {
        (u32::from_le_bytes([a, b, c, d]), (f32::from(root) / 255.0).powi(2))
    })
}
