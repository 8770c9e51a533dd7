//! Did working life change? Five measures, before and after, from data that stays on the machine.

mod cache;
mod document;
mod measure;
mod nights;
mod periods;
mod presence;
pub mod prompts;
mod prs;
mod stamp;
pub mod times;

use std::collections::BTreeSet;

use anyhow::Result;
use jiff::{Timestamp, ToSpan};
use serde::Serialize;
use serde_json::{Value, json};

pub use periods::Period;
pub use stamp::DateOrder;

use crate::config::{Config, Paths};
use crate::forge::{Authored, Event, Location};
use crate::store::{Db, Millis};
use crate::system::clock;
use crate::task::{Task, queue};
use crate::text::{tr, trn};
use measure::{Measure, Name, Points};
use periods::Calendar;
use presence::{Presence, Source};
use prs::Prs;
use times::Times;

#[derive(Default)]
pub struct Request {
    pub before: Option<Period>,
    pub after: Option<Period>,
    pub times: Vec<Times>,
    /// Ask the forges again, whatever is cached.
    pub refresh: bool,
}

pub struct Retro {
    sides: [Side; 2],
    measures: Vec<Measure>,
    warnings: Vec<String>,
}

/// What is known of one period besides its measures.
#[derive(Serialize)]
struct Side {
    #[serde(flatten)]
    period: Period,
    activity_sources: BTreeSet<Source>,
    /// Of the PRs created in it, those still open at its end.
    open_prs: Option<usize>,
    nights: Vec<nights::Record>,
}

impl Retro {
    /// `forges` has a repository on each that the person uses.
    pub fn of(
        db: &Db,
        config: &Config,
        paths: &Paths,
        forges: &[Location],
        request: Request,
    ) -> Result<Self> {
        let calendar = Calendar::of(config);
        let today = calendar.day_of(clock::now());
        let first_use = first_use(db)?.map_or(today, |at| calendar.day_of(at).min(today));
        let recent = Period::two_weeks_to(today);
        let after =
            request.after.unwrap_or(Period { first: recent.first.max(first_use), ..recent });
        let before = request
            .before
            .unwrap_or(Period::two_weeks_to(first_use.min(after.first).saturating_sub(1.day())));
        let mut warnings: Vec<String> = request.times.iter().flat_map(Times::warnings).collect();
        if before.last >= after.first {
            warnings.push(tr!(
                "The first period does not end before the second begins.",
                "「前」の期間が「後」の期間の開始より前に終わっていません。"
            ));
        }
        let unreadable = prompts::save(db, paths, None)?;
        warnings.extend(unreadable.first().map(|first| {
            trn!(
                unreadable.len(),
                "{} transcript could not be read: {first}",
                "{} transcripts could not be read, such as {first}",
                "読めない会話の記録が {} 件あります（例: {first}）",
                unreadable.len()
            )
        }));

        let tracked: Vec<_> = request.times.into_iter().flat_map(|times| times.spells).collect();
        let presence = [
            Presence::read(db, &calendar, before, &tracked)?,
            Presence::read(db, &calendar, after, &tracked)?,
        ];
        let mut spans = presence.each_ref().map(Presence::spans);
        // A day that is not over would pass for a short one.
        spans[1].retain(|(day, _)| request.after.is_some() || *day != today);
        let tasks = queue::all(db)?;
        let prs = prs::read(
            paths,
            forges,
            [before, after].map(|it| calendar.bounds(it)),
            request.refresh,
            &mut warnings,
        )?;
        let merged_urls = prs.iter().flat_map(|prs| &prs.merged).map(|pr| pr.url.clone()).collect();
        let side = |place: usize, period| {
            let is_open = |pr: &&Authored| {
                calendar.workday(pr.created_at, period).is_some()
                    && pr
                        .closed_at
                        .or(pr.merged_at)
                        .is_none_or(|at| at >= calendar.end_of(period.last))
            };
            let open_prs = Some(&prs[place])
                .filter(|prs| !prs.created.is_empty())
                .map(|prs| prs.created.iter().filter(is_open).count());
            let nights = nights::records(db, &tasks, &calendar, period, &merged_urls)?;
            anyhow::Ok(Side {
                period,
                activity_sources: presence[place].sources(),
                open_prs,
                nights,
            })
        };
        let sides = [side(0, before)?, side(1, after)?];
        let [earlier, later] = sides.each_ref().map(|side| &side.activity_sources);
        if earlier.is_empty() || later.is_empty() {
            warnings.push(tr!(
                "A period has no activity on its working days. That comes from hooks, the \
                 agents' transcripts, or --times FILE.",
                "稼働日の活動記録がない期間があります。記録元はフック・会話の記録・--times FILE \
                 です。"
            ));
        }
        if !earlier.is_empty() && !later.is_empty() && earlier != later {
            warnings.push(tr!(
                "The two periods' activity comes from different sources, which by itself can \
                 move the span and the unbroken time.",
                "2 つの期間で活動の記録元が異なります。\
                 それだけでも稼働時間と集中時間は変わりえます。"
            ));
        }
        let [lead_time, night_share, rounds] =
            of_prs(prs, [before, after], &calendar, config, &tasks);
        let of_person = |name, points| Measure { name, points, parts: vec![] };
        let measures = vec![
            of_person(Name::WorkingSpanH, spans),
            lead_time,
            night_share,
            of_person(Name::FocusMin, presence.each_ref().map(Presence::stretches)),
            rounds,
        ];
        Ok(Self { sides, measures, warnings })
    }

    pub fn json(&self) -> Value {
        let measures: Vec<Value> = self.measures.iter().map(Measure::json).collect();
        json!({
            "measures": measures,
            "before": self.sides[0],
            "after": self.sides[1],
            "warnings": self.warnings,
            "caveat": document::caveat(),
        })
    }
}

/// The last two weeks' unattended tasks as lines, from the store alone.
pub fn nights_in_brief(db: &Db, config: &Config) -> Result<Vec<String>> {
    let calendar = Calendar::of(config);
    let period = Period::two_weeks_to(calendar.day_of(clock::now()));
    let records = nights::records(db, &queue::all(db)?, &calendar, period, &BTreeSet::new())?;
    let header = document::night_header();
    Ok(records
        .iter()
        .flat_map(|record| {
            header
                .split(',')
                .zip(document::night_row(record))
                .map(|(label, value)| format!("{label}: {value}"))
        })
        .collect())
}

fn first_use(db: &Db) -> Result<Option<Timestamp>> {
    let sql = "SELECT min(at) FROM (SELECT min(at) AS at FROM activity
               UNION ALL SELECT min(at) FROM launches
               UNION ALL SELECT min(created_at) FROM tasks)";
    Ok(db.query_row(sql, [], |row| row.get::<_, Option<Millis>>(0))?.map(|at| at.0))
}

/// Lead time and rounds go by the day of the merge, so that a recent period is not left with only
/// its quick PRs.
fn of_prs(
    prs: [Prs; 2],
    periods: [Period; 2],
    calendar: &Calendar,
    config: &Config,
    tasks: &[Task],
) -> [Measure; 3] {
    let measure = |name, event, value: &dyn Fn(&Authored) -> Option<f64>, parts| {
        let points = [0, 1].map(|side| {
            let (all, time): (_, fn(&Authored) -> Option<Timestamp>) = match event {
                Event::Created => (&prs[side].created, |pr| Some(pr.created_at)),
                Event::Merged => (&prs[side].merged, |pr| pr.merged_at),
            };
            all.iter()
                .filter_map(|pr| calendar.workday(time(pr)?, periods[side]).zip(value(pr)))
                .collect()
        });
        Measure { name, points, parts }
    };
    let our_urls: BTreeSet<&str> =
        tasks.iter().filter_map(|task| Some(task.pr()?.url.as_str())).collect();
    let own_prefixes = config.projects.values().filter_map(|it| it.branch_prefix.as_deref());
    // A prefix such as `feature/` may be on the person's branches too.
    let prefixes =
        Vec::from_iter(own_prefixes.filter(|it| it.contains("yonabe")).chain(["yonabe/"]));
    let is_runners = |pr: &Authored| {
        our_urls.contains(pr.url.as_str()) || prefixes.iter().any(|it| pr.branch.starts_with(it))
    };
    let at_night = |pr: &Authored| Some(f64::from(calendar.is_night(pr.created_at)));
    let hours = |from, pr: &Authored| Some(clock::seconds_between(from, pr.merged_at?) / 3600.0);
    let ready = measure(Name::ReadyToMergeH, Event::Merged, &|pr| hours(pr.ready_at, pr), vec![]);
    let apart = vec![
        measure(
            Name::RunnerOnly,
            Event::Created,
            &|pr| at_night(pr).filter(|_| is_runners(pr)),
            vec![],
        ),
        measure(
            Name::WithoutRunner,
            Event::Created,
            &|pr| at_night(pr).filter(|_| !is_runners(pr)),
            vec![],
        ),
    ];
    let with_bots =
        measure(Name::WithBots, Event::Merged, &|pr| Some(pr.review_rounds(None) as f64), vec![]);
    [
        measure(Name::LeadTimeH, Event::Merged, &|pr| hours(pr.created_at, pr), vec![ready]),
        measure(Name::NightPrShare, Event::Created, &at_night, apart),
        measure(
            Name::ReviewRounds,
            Event::Merged,
            &|pr| Some(pr.review_rounds(Some(&config.retro.bots)) as f64),
            vec![with_bots],
        ),
    ]
}
