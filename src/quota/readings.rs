//! The `readings` table: how much of the subscription's windows was used, and when we saw that.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::{OptionalExtension, Row, params};
use serde::Serialize;

use crate::agent::{QuotaWindow, Span};
use crate::store::{self, Db, Millis};
use crate::system::clock;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Reading {
    pub used_percent: f64,
    pub resets_at: Timestamp,
    pub seen_at: Timestamp,
}

/// The latest readings. One whose window has reset is void, and so `None`.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Quota {
    pub five_hour: Option<Reading>,
    pub seven_day: Option<Reading>,
}

/// Where figures came from. An idle session repeats its last ones, which are then no news.
pub struct Source<'a> {
    pub agent: &'a str,
    pub session: &'a str,
    /// Any number that changes with each response of the model.
    pub response: i64,
}

pub fn record(db: &Db, source: &Source, windows: &[QuotaWindow], now: Timestamp) -> Result<()> {
    for window in
        windows.iter().filter(|window| window.resets_at > now && window.used_percent >= 0.0)
    {
        let span: &str = window.span.into();
        let resets_at = Millis(window.resets_at);
        let sql = "SELECT id, used_percent = ?3 AND resets_at = ?4, response FROM readings
                   WHERE session = ?1 AND span = ?2 ORDER BY id DESC LIMIT 1";
        let read =
            |row: &Row| Ok((row.get::<_, i64>(0)?, row.get::<_, bool>(1)?, row.get::<_, i64>(2)?));
        let last = db
            .query_row(sql, params![source.session, span, window.used_percent, resets_at], read)
            .optional()?;
        if last.is_some_and(|(_, same, response)| same && response == source.response) {
            continue;
        }
        store::atomically(db, || {
            // The highest id is the latest reading, so one that is confirmed moves to the end.
            db.execute(
                "DELETE FROM readings WHERE id = ?1",
                [last.filter(|(_, same, _)| *same).map(|(id, ..)| id)],
            )?;
            let sql = "INSERT INTO readings
                (agent, span, used_percent, resets_at, seen_at, session, response)
                VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
            Ok(db.execute(
                sql,
                params![
                    source.agent,
                    span,
                    window.used_percent,
                    resets_at,
                    Millis(now),
                    source.session,
                    source.response
                ],
            )?)
        })?;
    }
    Ok(())
}

pub fn current(db: &Db, agent: &str, now: Timestamp) -> Result<Quota> {
    let latest = |span: Span| -> Result<Option<Reading>> {
        let sql =
            "SELECT used_percent, resets_at, seen_at FROM readings WHERE agent = ?1 AND span = ?2
                   AND seen_at <= ?3 ORDER BY id DESC LIMIT 1";
        Ok(store::rows(db, sql, (agent, <&str>::from(span), Millis(clock::horizon(now))), read)?
            .pop()
            .filter(|reading| reading.resets_at > now))
    };
    Ok(Quota { five_hour: latest(Span::FiveHour)?, seven_day: latest(Span::SevenDay)? })
}

/// Drops the latest readings if they are dated in the future, where they would one day count.
pub fn correct_dates(db: &Db, now: Timestamp) -> Result<()> {
    let horizon = clock::horizon(now);
    let sql = "SELECT max(seen_at) FROM (SELECT seen_at FROM readings ORDER BY id DESC LIMIT 100)";
    if db
        .query_row(sql, [], |row| row.get::<_, Option<Millis>>(0))?
        .is_some_and(|it| it.0 > horizon)
    {
        db.execute("DELETE FROM readings WHERE seen_at > ?1", [Millis(horizon)])?;
    }
    Ok(())
}

/// The readings of a period, oldest first.
pub fn history(
    db: &Db,
    agent: &str,
    span: Span,
    from: Timestamp,
    to: Timestamp,
) -> Result<Vec<Reading>> {
    let sql = "SELECT used_percent, resets_at, seen_at FROM readings
               WHERE agent = ?1 AND span = ?2 AND seen_at BETWEEN ?3 AND ?4 ORDER BY seen_at";
    store::rows(db, sql, params![agent, <&str>::from(span), Millis(from), Millis(to)], read)
}

fn read(row: &Row) -> rusqlite::Result<Reading> {
    Ok(Reading {
        used_percent: row.get(0)?,
        resets_at: row.get::<_, Millis>(1)?.0,
        seen_at: row.get::<_, Millis>(2)?.0,
    })
}
