//! The `items` table: which line of plan.md is which piece of work, from one edit to the next.
//!
//! Nothing is written into the person's file. An id is never reused once its item is ticked, so an
//! approval cannot pass to a later item with the same words.

use std::collections::HashMap;
use std::hash::Hasher;

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};

use crate::store::{self, Db, Millis};
use crate::system::clock;
use crate::text::words::{Words, is_same_work};
use crate::text::{plain, redact};

/// For this long an item whose line has gone keeps its identity, as between a cut and a paste.
const GONE_SECONDS: f64 = 3600.0;
/// The same for one that was typed after `start`, from its last use.
const FREE_SECONDS: f64 = 7.0 * 86400.0;

#[derive(Clone, Copy, Debug, PartialEq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "lowercase")]
enum State {
    Open,
    Done,
    /// Its line has gone, perhaps only to be pasted elsewhere.
    Gone,
    /// Typed after `start`, and not in the file.
    Free,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Known {
    pub id: String,
    pub text: String,
    pub estimate_minutes: Option<f64>,
    context: String,
    state: State,
    ticks: u32,
    changed_at: Timestamp,
}

/// One piece of work as the file now shows it. Copies under several days are one.
pub struct Seen<'a> {
    pub text: &'a str,
    pub context: &'a str,
    pub open: bool,
    /// How many of its copies are ticked. One more means that it was done, even if a new copy is
    /// open.
    pub ticks: u32,
    pub estimate_minutes: Option<f64>,
}

/// Brings the table up to date with the file, and returns the id of each open item in `seen`.
pub fn sync(db: &Db, seen: &[Seen], now: Timestamp) -> Result<Vec<Option<String>>> {
    store::atomically(db, || {
        let known = alive(db, now)?;
        let matches = pair(seen, &known);
        for (index, row) in known.iter().enumerate().filter(|(_, row)| row.state == State::Open) {
            if !matches.contains(&Some(index)) {
                save(db, &Known { state: State::Gone, changed_at: now, ..row.clone() })?;
            }
        }
        let identify = |(item, found): (&Seen, Option<usize>)| -> Result<Option<String>> {
            let mut row = found.map(|index| &known[index]);
            if let Some(done) =
                row.take_if(|row| !item.open || item.ticks > row.ticks && row.state != State::Free)
            {
                save(db, &Known { state: State::Done, changed_at: now, ..done.clone() })?;
            }
            if !item.open {
                return Ok(None);
            }
            let text = redact::typed(item.text);
            let context = redact::typed(item.context);
            let (id, changed_at) = row.map_or_else(
                || fresh_id(db, &text).map(|id| (id, now)),
                |row| Ok((row.id.clone(), row.changed_at)),
            )?;
            let updated = Known {
                id,
                text,
                context,
                state: State::Open,
                ticks: item.ticks,
                estimate_minutes: item.estimate_minutes,
                changed_at,
            };
            if row != Some(&updated) {
                save(db, &updated)?;
            }
            Ok(Some(updated.id))
        };
        seen.iter().zip(matches).map(identify).collect()
    })
}

/// The id of work that is not in the file: that of the same words typed lately, or a new one.
pub fn free(db: &Db, text: &str, now: Timestamp) -> Result<Known> {
    let mut earlier = alive(db, now)?;
    earlier.retain(|row| row.state == State::Free);
    let seen = Seen { text, context: "", open: true, ticks: 0, estimate_minutes: None };
    if let Some(index) =
        earlier.iter().position(|row| row.id == text).or(pair(&[seen], &earlier)[0])
    {
        return Ok(Known { changed_at: now, ..earlier.swap_remove(index) });
    }
    let text = redact::typed(text);
    Ok(Known {
        id: fresh_id(db, &text)?,
        text,
        estimate_minutes: None,
        context: String::new(),
        state: State::Free,
        ticks: 0,
        changed_at: now,
    })
}

/// The item, unless it was ticked or has left the file.
pub fn find_open(db: &Db, id: &str) -> Result<Option<Known>> {
    let row =
        db.query_row(&format!("{SELECT} WHERE id = ?1 AND state IN ('open', 'free')"), [id], read);
    Ok(row.optional()?)
}

/// The last items that were ticked and had an estimate.
pub fn recently_done(db: &Db, count: u32) -> Result<Vec<Known>> {
    let sql = format!(
        "{SELECT} WHERE state = 'done' AND estimate_minutes IS NOT NULL ORDER BY changed_at DESC \
         LIMIT ?1"
    );
    store::rows(db, &sql, [count], read)
}

pub fn save(db: &Db, row: &Known) -> Result<()> {
    let sql = "INSERT OR REPLACE INTO items (id, text, estimate_minutes, context, state, ticks, \
             changed_at) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
    let values = params![
        row.id,
        row.text,
        row.estimate_minutes,
        row.context,
        row.state.to_string(),
        row.ticks,
        Millis(row.changed_at)
    ];
    db.prepare_cached(sql)?.execute(values)?;
    Ok(())
}

/// For each seen item, the row that it is: by equal words in the same place, then by equal words
/// anywhere, then by a rewording of a row whose own words have gone from the file.
fn pair(seen: &[Seen], known: &[Known]) -> Vec<Option<usize>> {
    let mut by_text: HashMap<String, Vec<usize>> = HashMap::new();
    for (index, row) in known.iter().enumerate() {
        by_text.entry(plain::fold(&row.text)).or_default().push(index);
    }
    let keys: Vec<String> =
        seen.iter().map(|item| plain::fold(&redact::typed(item.text))).collect();
    let mut matches = vec![None; seen.len()];
    for anywhere in [false, true] {
        for (index, item) in seen.iter().enumerate() {
            let Some(rows) = by_text.get_mut(&keys[index]).filter(|_| matches[index].is_none())
            else {
                continue;
            };
            matches[index] = rows
                .iter()
                .position(|row| {
                    known[*row].context == item.context
                        || anywhere && could_have_moved(item, &known[*row])
                })
                .map(|at| rows.remove(at));
        }
    }
    let mut left: Vec<(usize, Words)> =
        by_text.into_values().flatten().map(|row| (row, Words::of(&known[row].text))).collect();
    left.sort_by_key(|(row, _)| *row);
    // Open lines choose first, so that an old ticked one cannot take the place of a reworded one.
    let mut unmatched: Vec<usize> =
        (0..seen.len()).filter(|index| matches[*index].is_none() && !left.is_empty()).collect();
    unmatched.sort_by_key(|index| !seen[*index].open);
    for index in unmatched {
        let words = Words::of(seen[index].text);
        let rewordings = left.iter().enumerate().filter(|(_, (row, _))| {
            (seen[index].open || known[*row].state == State::Open)
                && is_same_work(seen[index].text, &known[*row].text)
                && could_have_moved(&seen[index], &known[*row])
        });
        let best = rewordings
            .max_by(|(_, (_, a)), (_, (_, b))| words.similarity(a).total_cmp(&words.similarity(b)));
        matches[index] = best.map(|(at, _)| at).map(|at| left.remove(at).0);
    }
    matches
}

/// "Write tests" under another parent is other work; a title that says more has been moved there.
fn could_have_moved(item: &Seen, row: &Known) -> bool {
    let here = item.context;
    let there = row.context.as_str();
    here == there
        || here.is_empty()
        || there.is_empty()
        || Words::of(item.text).count() >= 3
        || is_same_work(here, there)
}

const SELECT: &str =
    "SELECT id, text, estimate_minutes, context, state, ticks, changed_at FROM items";

fn alive(db: &Db, now: Timestamp) -> Result<Vec<Known>> {
    let sql = format!(
        "{SELECT} WHERE state = 'open' OR state = 'gone' AND changed_at > ?1 OR state = 'free' \
         AND changed_at > ?2"
    );
    store::rows(
        db,
        &sql,
        [GONE_SECONDS, FREE_SECONDS].map(|kept| Millis(clock::after(now, -kept))),
        read,
    )
}

fn read(row: &Row) -> rusqlite::Result<Known> {
    Ok(Known {
        id: row.get(0)?,
        text: row.get(1)?,
        estimate_minutes: row.get(2)?,
        context: row.get(3)?,
        state: row.get::<_, String>(4)?.parse().map_err(rusqlite::types::FromSqlError::other)?,
        ticks: row.get(5)?,
        changed_at: row.get::<_, Millis>(6)?.0,
    })
}

pub fn looks_like_id(text: &str) -> bool {
    text.strip_prefix('i')
        .is_some_and(|rest| rest.len() == 5 && rest.chars().all(|c| c.is_ascii_hexdigit()))
}

/// Made from the words, so that a dry run shows the id that the real one will give.
fn fresh_id(db: &Db, text: &str) -> Result<String> {
    let mut hasher = fnv::FnvHasher::default();
    loop {
        hasher.write(text.as_bytes());
        hasher.write_u8(0xff);
        let id = format!("i{:05x}", hasher.finish() & 0xf_ffff);
        if !db.prepare_cached("SELECT 1 FROM items WHERE id = ?1")?.exists([&id])? {
            return Ok(id);
        }
    }
}
