//! The `ledger` table. Each model call reserves its cap before it starts and settles to its cost
//! afterwards. One that was killed never settles, so its whole cap counts as spent.

use anyhow::Result;
use jiff::Timestamp;
use rusqlite::params;

use crate::config::Config;
use crate::store::{self, Db, Millis};
use crate::system::clock;
use crate::text::when;

/// Less than this is a float's error.
const DUST_USD: f64 = 1e-9;
const SMALLEST_CAP_USD: f64 = 1e-4;

/// What a call asks to reserve: `most_usd`, or as much of it as every limit leaves.
#[derive(Clone)]
pub struct Budget<'a> {
    pub account: Account<'a>,
    pub most_usd: f64,
    /// With less, it does not start.
    pub least_usd: f64,
    pub limits: Vec<Limit>,
}

#[derive(Clone, Copy)]
pub enum Account<'a> {
    /// A slice's review adds to its entry.
    Slice { task: &'a str, number: u32 },
    /// Each call gets a new entry. A purpose has a colon, which no task's id has.
    Purpose(&'a str),
}

#[derive(Clone, Copy)]
pub enum Limit {
    /// On all calls together.
    All { since: Timestamp, usd: f64 },
    /// On the calls for the account's purpose.
    Purpose { since: Timestamp, usd: f64 },
    /// On the slices of the account's task.
    Task { after_slice: u32, usd: f64 },
}

pub struct Reservation<'a> {
    name: &'a str,
    pub number: u32,
    pub cap_usd: f64,
    /// What the entry had cost or reserved before.
    earlier_usd: f64,
}

impl<'a> Budget<'a> {
    /// All of `usd` or nothing, under no limit.
    pub fn exactly(purpose: &'a str, usd: f64) -> Self {
        Self { account: Account::Purpose(purpose), most_usd: usd, least_usd: usd, limits: vec![] }
    }

    pub fn within(mut self, limits: impl IntoIterator<Item = Limit>) -> Self {
        self.limits.extend(limits);
        self
    }

    /// `None` if the limits leave too little. Looking and reserving are one transaction, so no two
    /// calls get the same dollar.
    pub fn reserve(&self, db: &Db, now: Timestamp) -> Result<Option<Reservation<'a>>> {
        let (Account::Slice { task: name, .. } | Account::Purpose(name)) = self.account;
        store::atomically(db, || {
            let mut left_usd = f64::INFINITY;
            for limit in &self.limits {
                left_usd = left_usd.min(limit.left_usd(db, name, now)?);
            }
            if left_usd + DUST_USD
                < self.least_usd.max(SMALLEST_CAP_USD.min(self.most_usd)).max(2.0 * DUST_USD)
            {
                return Ok(None);
            }
            let cap_usd = if left_usd < self.most_usd { as_cap(left_usd) } else { self.most_usd };
            let number = match self.account {
                Account::Slice { number, .. } => number,
                Account::Purpose(_) => {
                    let sql = "SELECT coalesce(max(slice), 0) + 1 FROM ledger WHERE task_id = ?1";
                    db.query_row(sql, [name], |row| row.get(0))?
                }
            };
            let sql = "INSERT INTO ledger (task_id, slice, reserved_at, cap_usd)
                VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO
                UPDATE SET cap_usd = coalesce(cost_usd, cap_usd) + ?4, cost_usd = NULL
                RETURNING cap_usd - ?4";
            let earlier_usd =
                db.query_row(sql, params![name, number, Millis(now), cap_usd], |row| row.get(0))?;
            Ok(Some(Reservation { name, number, cap_usd, earlier_usd }))
        })
    }
}

impl Limit {
    /// `night.max_night_usd`, which starts afresh at each `day.start`.
    pub fn night(config: &Config, now: Timestamp) -> Self {
        Self::All { since: night_start(config, now), usd: config.night.max_night_usd }
    }

    fn left_usd(self, db: &Db, name: &str, now: Timestamp) -> Result<f64> {
        Ok(match self {
            Self::All { since: start, usd } => usd - since(db, start, now)?,
            Self::Purpose { since, usd } => usd - of_purpose_since(db, name, since)?,
            Self::Task { after_slice, usd } => usd - of_task(db, name, after_slice)?,
        })
    }
}

impl Reservation<'_> {
    pub fn settle(&self, db: &Db, cost_usd: f64) -> Result<()> {
        settle(db, self.name, self.number, self.earlier_usd + cost_usd)
    }
}

/// For an entry whose [`Reservation`] went with the process that made it.
pub fn settle(db: &Db, name: &str, number: u32, cost_usd: f64) -> Result<()> {
    let sql = "UPDATE ledger SET cost_usd = ?3 WHERE task_id = ?1 AND slice = ?2";
    db.execute(sql, params![name, number, cost_usd])?;
    Ok(())
}

/// For a slice that a limit or a fault ended. If it never settled, its cap is not the task's.
pub fn spare_task(db: &Db, task: &str, slice: u32) -> Result<()> {
    let sql = "UPDATE ledger SET spares_task = 1 WHERE task_id = ?1 AND slice = ?2";
    db.execute(sql, params![task, slice])?;
    Ok(())
}

pub fn has_entry(db: &Db, task: &str, slice: u32) -> Result<bool> {
    let sql = "SELECT 1 FROM ledger WHERE task_id = ?1 AND slice = ?2";
    Ok(store::row(db, sql, params![task, slice], |_| Ok(()))?.is_some())
}

pub fn of_purpose_since(db: &Db, purpose: &str, since: Timestamp) -> Result<f64> {
    let sql = "SELECT total(coalesce(cost_usd, cap_usd)) FROM ledger
        WHERE task_id = ?1 AND reserved_at BETWEEN ?2 AND ?3";
    let until = Millis(clock::horizon(clock::now()));
    Ok(db.query_row(sql, params![purpose, Millis(since), until], |row| row.get(0))?)
}

/// What a task's slices after number `after_slice` have spent or reserved.
pub fn of_task(db: &Db, task: &str, after_slice: u32) -> Result<f64> {
    let sql = "SELECT total(coalesce(cost_usd, cap_usd * (1 - spares_task))) FROM ledger
        WHERE task_id = ?1 AND slice > ?2";
    Ok(db.query_row(sql, params![task, after_slice], |row| row.get(0))?)
}

/// What all calls have spent or reserved since the last `day.start`.
pub fn tonight(db: &Db, config: &Config, now: Timestamp) -> Result<f64> {
    since(db, night_start(config, now), now)
}

/// Takes what is dated in a later night out of the way of that night.
pub fn correct_dates(db: &Db, config: &Config, now: Timestamp) -> Result<()> {
    let next = when::next_at(config.day.start.0, now, &config.zone()).max(clock::horizon(now));
    // An idle tick takes no write lock for this.
    if store::row(db, "SELECT 1 FROM ledger WHERE reserved_at >= ?1", [Millis(next)], |_| Ok(()))?
        .is_some()
    {
        let sql = "UPDATE ledger SET reserved_at = ?2 - 1 WHERE reserved_at >= ?1";
        db.execute(sql, [Millis(next), Millis(night_start(config, now))])?;
    }
    Ok(())
}

/// Whole ten-thousandths, so that no float's tail ends up on a command line.
pub fn as_cap(usd: f64) -> f64 {
    (usd * 1e4 + 1e-6).floor().max(1.0) / 1e4
}

fn night_start(config: &Config, now: Timestamp) -> Timestamp {
    when::last_at(config.day.start.0, now, &config.zone())
}

/// To the end of that night, so that a clock that is put back a little forgets nothing.
fn since(db: &Db, since: Timestamp, now: Timestamp) -> Result<f64> {
    let sql = "SELECT total(coalesce(cost_usd, cap_usd)) FROM ledger
        WHERE reserved_at >= ?1 AND reserved_at < ?2";
    let until = clock::after(since, 86_400.0).max(clock::horizon(now));
    Ok(db.prepare_cached(sql)?.query_row([Millis(since), Millis(until)], |row| row.get(0))?)
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::option;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    #[test]
    fn calls_that_race_for_the_last_dollars_never_reserve_more_than_the_limit() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("yonabe.db");
        let db = store::open(&path).unwrap();
        let limit = Limit::All { since: NOW, usd: 10.0 };
        let budget = Budget { least_usd: 0.0, ..Budget::exactly("test:", 0.75).within([limit]) };
        std::thread::scope(|threads| {
            for _ in 0..4 {
                threads.spawn(|| {
                    let db = store::open(&path).unwrap();
                    while budget.reserve(&db, NOW).unwrap().is_some() {}
                });
            }
        });
        assert_eq!(since(&db, NOW, NOW).unwrap(), 10.0);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(19),
            failure_persistence: None,
            cases: 64,
            ..ProptestConfig::default()
        })]

        /// Each step is one slot's next move: to reserve, or to settle or be killed.
        #[test]
        fn no_interleaving_of_slots_reserves_more_than_the_nights_cap(
            cap in 0.01..60.0,
            steps in vec((0..4usize, 0.001..20.0, option::of(0.0..=1.0), any::<bool>()), 0..80),
        ) {
            let db = store::in_memory().unwrap();
            let mut slots: [(u32, Option<Reservation>); 4] = Default::default();
            for (slot, most_usd, used_share, is_a_review) in steps {
                let (number, held) = &mut slots[slot];
                if let Some(reservation) = held.take() {
                    let used = used_share.map(|share| reservation.cap_usd * share);
                    used.inspect(|usd| reservation.settle(&db, *usd).unwrap());
                    continue;
                }
                *number += u32::from(!is_a_review);
                let account = Account::Slice { task: ["a", "b", "c", "d"][slot], number: *number };
                let limits = vec![Limit::All { since: NOW, usd: cap }];
                let budget = Budget { account, most_usd, least_usd: 0.0, limits };
                *held = budget.reserve(&db, NOW).unwrap();
                prop_assert!(since(&db, NOW, NOW).unwrap() <= cap + 1e-8);
            }
        }
    }

    #[test]
    fn a_second_call_for_a_slice_adds_to_its_entry_and_gets_what_the_task_has_left() {
        let db = store::in_memory().unwrap();
        let budget = Budget {
            account: Account::Slice { task: "t", number: 1 },
            most_usd: 5.0,
            least_usd: 1.0,
            limits: vec![Limit::Task { after_slice: 0, usd: 6.0 }],
        };
        budget.reserve(&db, NOW).unwrap().unwrap().settle(&db, 4.0).unwrap();
        let second = budget.reserve(&db, NOW).unwrap().unwrap();
        assert_eq!((second.cap_usd, of_task(&db, "t", 0).unwrap()), (2.0, 6.0));
        second.settle(&db, 1.5).unwrap();
        assert_eq!(of_task(&db, "t", 0).unwrap(), 5.5);
        assert!(budget.reserve(&db, NOW).unwrap().is_none());
    }
}
