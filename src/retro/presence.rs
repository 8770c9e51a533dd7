//! When the person was at work, from every source, and the spans and unbroken stretches in that.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use anyhow::Result;
use jiff::Timestamp;
use jiff::civil::Date;
use serde::Serialize;

use super::periods::{Calendar, Period};
use super::{Points, prompts};
use crate::activity::{self, IDLE_SECONDS};
use crate::store::Db;
use crate::system::clock;

/// A hook and a transcript note the same prompt a moment apart.
const SAME_INSTANT_SECONDS: f64 = 5.0;

/// Time on one piece of work. A prompt has no length.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Spell {
    pub start: Timestamp,
    pub end: Timestamp,
    pub work: String,
    pub source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Hooks,
    Transcripts,
    Times,
}

pub struct Presence<'a> {
    calendar: &'a Calendar<'a>,
    period: Period,
    /// By their start.
    spells: Vec<Spell>,
}

impl<'a> Presence<'a> {
    pub fn read(
        db: &Db,
        calendar: &'a Calendar,
        period: Period,
        tracked: &[Spell],
    ) -> Result<Self> {
        let (from, until) = calendar.bounds(period);
        // A stretch may begin before the period or run past it.
        let from = clock::after(from, -86_400.0);
        let until = clock::after(until, 86_400.0);
        let mut spells: Vec<Spell> = tracked
            .iter()
            .filter(|spell| spell.end >= from && spell.start <= until)
            .cloned()
            .collect();
        let hooked = activity::of_person(db, from, until)?;
        let items: HashMap<&String, &String> = hooked
            .iter()
            .filter_map(|(_, session, item)| Some((session, item.as_ref()?)))
            .collect();
        let instant = |at, session: &String, source| Spell {
            start: at,
            end: at,
            work: items.get(session).copied().unwrap_or(session).clone(),
            source,
        };
        let mut instants: Vec<Spell> =
            hooked.iter().map(|(at, session, _)| instant(*at, session, Source::Hooks)).collect();
        instants.extend(
            prompts::between(db, from, until)?
                .iter()
                .map(|(at, session)| instant(*at, session, Source::Transcripts)),
        );
        // The person's own record says best what they were doing.
        instants.retain(|instant| {
            !spells.iter().any(|spell| (spell.start..=spell.end).contains(&instant.start))
        });
        spells.extend(instants);
        spells.sort_by_key(|spell| (spell.start, spell.end));
        Ok(Self { calendar, period, spells })
    }

    pub fn sources(&self) -> BTreeSet<Source> {
        let counted = self
            .spells
            .iter()
            .filter(|spell| self.calendar.workday(spell.start, self.period).is_some());
        counted.map(|spell| spell.source).collect()
    }

    /// Each working day's hours from first to last activity. One instant alone gives none.
    pub fn spans(&self) -> Points {
        let mut days = BTreeMap::<Date, (Timestamp, Timestamp)>::new();
        for spell in &self.spells {
            let mut start = spell.start;
            loop {
                let end =
                    spell.end.min(self.calendar.end_of(self.calendar.day_of(start))).max(start);
                if let Some(day) = self.calendar.workday(start, self.period) {
                    let (_, last) = days.entry(day).or_insert((start, end));
                    *last = end.max(*last);
                }
                if end == spell.end || end == start {
                    break;
                }
                start = end;
            }
        }
        let hours = days
            .into_iter()
            .map(|(day, (first, last))| (day, clock::seconds_between(first, last) / 3600.0));
        hours.filter(|(_, hours)| *hours * 3600.0 >= SAME_INSTANT_SECONDS).collect()
    }

    /// The minutes of each unbroken stretch, on the day of its start.
    pub fn stretches(&self) -> Points {
        let mut stretches: Vec<Spell> = vec![];
        let mut coming: BTreeSet<Spell> = self.spells.iter().cloned().collect();
        while let Some(spell) = coming.pop_first() {
            match stretches.last_mut() {
                Some(last)
                    if last.work == spell.work
                        && clock::seconds_between(last.end, spell.start) < IDLE_SECONDS =>
                {
                    last.end = last.end.max(spell.end)
                }
                Some(last) if spell.start < last.end => {
                    // Other work interrupts it, and it goes on afterwards.
                    coming.extend(
                        (spell.end < last.end).then(|| Spell { start: spell.end, ..last.clone() }),
                    );
                    last.end = spell.start;
                    stretches.push(spell);
                }
                _ => stretches.push(spell),
            }
        }
        let seconds = stretches.iter().filter_map(|stretch| {
            Some((
                self.calendar.workday(stretch.start, self.period)?,
                clock::seconds_between(stretch.start, stretch.end),
            ))
        });
        seconds
            .filter(|(_, seconds)| *seconds >= SAME_INSTANT_SECONDS)
            .map(|(day, seconds)| (day, seconds / 60.0))
            .collect()
    }
}
