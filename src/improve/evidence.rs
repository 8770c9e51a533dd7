//! One project's week, as items that a proposal can cite.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;

use crate::config::{Config, Paths};
use crate::day::launch_log;
use crate::memory::tables::{lessons, scopes};
use crate::memory::{self, Memory};
use crate::store::{Db, projects};
use crate::system::checkout::Checkout;
use crate::system::clock;
use crate::task::slices::{self, Report, Slice};
use crate::task::{Outcome, Task, queue};
use crate::text::{plain, redact, tr};

const WEEK_SECONDS: f64 = 7.0 * 86_400.0;
/// With fewer things that happened, a proposal would rest on chance.
const ENOUGH: usize = 3;
const MOST_OF_A_KIND: usize = 10;

#[derive(Serialize)]
pub struct Week {
    pub root: PathBuf,
    pub items: Vec<Item>,
}

#[derive(Serialize)]
pub struct Item {
    pub id: String,
    pub kind: Kind,
    pub text: String,
    /// How often it happened.
    pub count: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Correction,
    Error,
    Handoff,
    FalseClaim,
    Estimate,
    Model,
}

type Found = (Kind, usize, String);

impl Week {
    pub fn of(
        db: &Db,
        config: &Config,
        paths: &Paths,
        root: &Path,
        now: Timestamp,
    ) -> Result<Self> {
        let since = clock::after(now, -WEEK_SECONDS);
        let mut found = vec![];
        if memory::is_on(config, root) && paths.memory().exists() {
            found.extend(remembered(&Memory::open(config, paths)?, root, since)?);
        }
        if let Some(project) = projects::find(db, root)? {
            let mut nights = vec![];
            for (id, slice) in slices::since(db, since)? {
                nights.extend(
                    Some(queue::get(db, &id)?)
                        .filter(|task| task.project == project && !task.spec.is_self_review)
                        .map(|task| (task, slice)),
                );
            }
            found.extend(
                nights
                    .iter()
                    .rev()
                    .filter_map(|(task, slice)| of_slice(task, slice))
                    .chain(by_model(&nights)),
            );
            for (item, minutes) in launch_log::estimates(db, project, since)?
                .into_iter()
                .filter(|(_, minutes)| *minutes >= 1.0)
            {
                let title = item.text;
                let estimate = item.estimate_minutes.unwrap_or_default();
                found.push((
                    Kind::Estimate,
                    1,
                    tr!(
                        "\"{title}\" was estimated at {estimate:.0} min and took {minutes:.0}",
                        "「{title}」は見積もり {estimate:.0} 分、実績 {minutes:.0} 分"
                    ),
                ));
            }
        }
        found.sort_by_key(|(kind, ..)| *kind);
        let kept =
            found.chunk_by(|a, b| a.0 == b.0).flat_map(|same| same.iter().take(MOST_OF_A_KIND));
        let item = |(number, (kind, count, text)): (usize, &Found)| {
            let text = redact::redact(&plain::inert(text))
                .split_whitespace()
                .collect::<Vec<_>>()
                .join(" ");
            Item {
                id: format!("E{number}"),
                kind: *kind,
                text: plain::head(&text, 400).into(),
                count: *count,
            }
        };
        Ok(Self { root: root.into(), items: (1..).zip(kept).map(item).collect() })
    }

    pub fn is_enough(&self) -> bool {
        self.weight() >= ENOUGH && self.items.iter().any(|item| item.kind != Kind::Model)
    }

    fn weight(&self) -> usize {
        self.items.iter().map(|item| item.count).sum()
    }
}

/// The top folder of every repository that we know.
pub(super) fn known_projects(db: &Db, config: &Config, paths: &Paths) -> Result<Vec<PathBuf>> {
    let mut folders: Vec<PathBuf> = projects::all(db)?.into_iter().map(|(_, root)| root).collect();
    if config.memory.enabled && paths.memory().exists() {
        folders.extend(
            scopes::all(&Memory::open(config, paths)?.db)?.into_iter().map(|usage| usage.root),
        );
    }
    let checkouts = folders
        .iter()
        .filter(|folder| folder.exists())
        .filter_map(|folder| Checkout::around(folder));
    let mut roots: Vec<PathBuf> = checkouts.map(|checkout| checkout.main_root().into()).collect();
    roots.sort();
    roots.dedup();
    Ok(roots)
}

/// The week of the project with the most to go on. One job sees one project, so it can quote no
/// other.
pub fn richest(db: &Db, config: &Config, paths: &Paths, now: Timestamp) -> Result<Option<Week>> {
    let weeks = known_projects(db, config, paths)?
        .into_iter()
        .map(|root| Week::of(db, config, paths, &root, now));
    Ok(weeks
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .filter(Week::is_enough)
        .max_by_key(Week::weight))
}

fn remembered(memory: &Memory, root: &Path, since: Timestamp) -> Result<Vec<Found>> {
    let Some(scope) = scopes::find(&memory.db, root)? else { return Ok(vec![]) };
    let repeated = lessons::of(memory, scope)?
        .into_iter()
        .filter(|lesson| !lesson.is_note && lesson.stands() && lesson.said_at >= since);
    let corrections = repeated.map(|lesson| {
        let times = lesson.origins.len();
        let words = lesson.text;
        (
            Kind::Correction,
            times,
            tr!("the person said {times} times: \"{words}\"", "本人が {times} 回指摘:「{words}」"),
        )
    });
    let errors = memory.recurring_errors(scope, since)?.into_iter().map(|error| {
        let times = error.conversations;
        let line = error.line;
        let fix = error
            .fix
            .map(|fix| tr!("; it went away after {fix}", "。{fix} の後に解消"))
            .unwrap_or_default();
        (
            Kind::Error,
            times,
            tr!(
                "{times} conversations met \"{line}\"{fix}",
                "{times} 件の会話で「{line}」が発生{fix}"
            ),
        )
    });
    Ok(corrections.chain(errors).collect())
}

fn of_slice(task: &Task, slice: &Slice) -> Option<Found> {
    let title = task.title();
    match (slice.outcome?, &slice.run.as_ref()?.report) {
        (Outcome::FalseClaim, Some(Report::Done(claim))) => {
            let said = &claim.summary;
            let check = task.spec.check.as_deref().unwrap_or_default();
            Some((
                Kind::FalseClaim,
                1,
                tr!(
                    "in \"{title}\" `{check}` failed after the claim \"{said}\"",
                    "「{title}」で「{said}」と申告した後に `{check}` が失敗"
                ),
            ))
        }
        (_, Some(Report::Defer(handoff))) => {
            let why = [&handoff.reason]
                .into_iter()
                .chain(&handoff.question)
                .cloned()
                .collect::<Vec<_>>()
                .join(" ");
            Some((
                Kind::Handoff,
                1,
                tr!("\"{title}\" was handed off: {why}", "「{title}」を引き継ぎ: {why}"),
            ))
        }
        (Outcome::OutOfTime, _) => {
            Some((Kind::Handoff, 1, tr!("\"{title}\" was cut off", "「{title}」が打ち切り")))
        }
        _ => None,
    }
}

fn by_model(nights: &[(Task, Slice)]) -> Vec<Found> {
    let mut outcomes = BTreeMap::<String, BTreeMap<String, usize>>::new();
    for (_, slice) in nights {
        if let Some(((model, effort), outcome)) = slice
            .model
            .as_ref()
            .zip(slice.effort)
            .zip(slice.outcome.filter(|outcome| outcome.counts()))
        {
            *outcomes
                .entry(format!("{model}, {effort}"))
                .or_default()
                .entry(outcome.to_string())
                .or_default() += 1;
        }
    }
    let line = |(model, counts): (String, BTreeMap<String, usize>)| {
        let counts: Vec<String> =
            counts.iter().map(|(outcome, count)| format!("{count} {outcome}")).collect();
        (
            Kind::Model,
            1,
            tr!("slices with {model}: {}", "{model} のスライス: {}", counts.join(", ")),
        )
    };
    outcomes.into_iter().map(line).collect()
}
