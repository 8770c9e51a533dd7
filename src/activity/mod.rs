//! The `activity` table: when the person worked on what, without any content. It serves their own
//! planning and never leaves the machine.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use crate::store::{self, Db, Millis};
use crate::system::clock;

/// A longer gap is a break, not work.
pub const IDLE_SECONDS: f64 = 15.0 * 60.0;
/// A busy agent's tool calls are noted no more often than this.
const TOOL_SECONDS: f64 = 60.0;

pub struct Moment<'a> {
    pub session: &'a str,
    pub item: Option<&'a str>,
    pub cause: Cause,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Person,
    Tool,
    TurnEnd,
}

/// Notes an event. The time since the last event of any conversation counts for this one's item,
/// so two conversations side by side share the minutes instead of doubling them.
pub fn record(db: &Db, moment: &Moment, now: Timestamp) -> Result<()> {
    let since = |latest: Option<Millis>| {
        latest.map_or(f64::INFINITY, |at| clock::seconds_between(at.0, now))
    };
    let sql = "SELECT max(at) FROM activity WHERE item IS ?1 AND at <= ?2";
    let since_item = since(db.query_row(sql, params![moment.item, Millis(now)], |row| row.get(0))?);
    if moment.cause == Cause::Tool && since_item < TOOL_SECONDS {
        return Ok(());
    }
    store::atomically(db, || {
        let since_any = since(db.query_row(
            "SELECT max(at) FROM activity WHERE at <= ?1",
            [Millis(now)],
            |row| row.get(0),
        )?);
        let seconds = if since_item <= IDLE_SECONDS { since_any } else { 0.0 };
        let sql = "INSERT INTO activity (at, session, item, by_person, seconds) VALUES (?1, ?2, \
                 ?3, ?4, ?5)";
        db.execute(
            sql,
            params![
                Millis(now),
                moment.session,
                moment.item,
                moment.cause == Cause::Person,
                seconds
            ],
        )?;
        Ok(())
    })
}

pub fn minutes_on(db: &Db, item: &str) -> Result<f64> {
    let mut query =
        db.prepare_cached("SELECT total(seconds) / 60 FROM activity WHERE item = ?1")?;
    Ok(query.query_row([item], |row| row.get(0))?)
}

/// What the person did themselves: when, in which conversation, and for which item.
pub fn of_person(
    db: &Db,
    from: Timestamp,
    until: Timestamp,
) -> Result<Vec<(Timestamp, String, Option<String>)>> {
    let sql = "SELECT at, session, item FROM activity WHERE by_person AND at BETWEEN ?1 AND ?2 \
             ORDER BY at";
    store::rows(db, sql, [Millis(from), Millis(until)], |row| {
        Ok((row.get::<_, Millis>(0)?.0, row.get(1)?, row.get(2)?))
    })
}
