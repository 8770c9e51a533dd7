//! One project's week, as items that a proposal can cite.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use jiff::Timestamp;
use serde::{Serialize, Serializer};

use crate::agent::Effort;
use crate::config::{Config, Paths};
use crate::day::launch_log;
use crate::memory::tables::remarks::{self, Remark};
use crate::memory::tables::scopes::{self, Scope};
use crate::memory::{self, Memory};
use crate::store::{Db, projects};
use crate::system::checkout::Checkout;
use crate::system::clock;
use crate::task::proposal::Evidence;
use crate::task::slices::{self, Report, Slice};
use crate::task::{Outcome, Task, queue};
use crate::text::{Language, plain, redact};

const WEEK_SECONDS: f64 = 7.0 * 86_400.0;
/// With fewer things that happened, a proposal would rest on chance.
const ENOUGH: usize = 3;
const MOST_OF_A_KIND: usize = 10;
/// Most remarks correct nothing, and only a model can tell which do.
const MOST_REMARKS: usize = 150;
const MAX_QUOTED_CHARS: usize = 400;

#[derive(Serialize)]
pub struct Week {
    pub root: PathBuf,
    pub items: Vec<Item>,
}

#[derive(Serialize)]
pub struct Item {
    pub id: String,
    pub kind: Kind,
    #[serde(rename = "text", serialize_with = "in_english")]
    pub evidence: Evidence,
    /// How often it happened.
    pub count: usize,
    /// The remarks that it stands for.
    #[serde(skip)]
    pub origins: Vec<i64>,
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

/// An item that has no id yet.
struct Found {
    kind: Kind,
    count: usize,
    evidence: Evidence,
}

impl Week {
    /// The items that `ids` name, as a model writes them.
    pub fn cited<'a>(&'a self, ids: &'a [String]) -> impl Iterator<Item = &'a Item> + Clone {
        self.items
            .iter()
            .filter(|item| ids.iter().any(|id| id.trim().eq_ignore_ascii_case(&item.id)))
    }

    pub fn of(
        db: &Db,
        config: &Config,
        paths: &Paths,
        root: &Path,
        now: Timestamp,
    ) -> Result<Self> {
        let since = clock::after(now, -WEEK_SECONDS);
        let mut found = vec![];
        let mut remarks = vec![];
        if memory::is_on(config, root) && paths.memory().exists() {
            let memory = Memory::open(config, paths)?;
            if let Some(scope) = scopes::find(&memory.db, root)? {
                found.extend(errors(&memory, scope, since)?);
                remarks = remarks::since(&memory.db, scope, since)?;
            }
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
                let evidence = Evidence::Estimate {
                    title: quoted(&item.text),
                    estimated_minutes: item.estimate_minutes.unwrap_or_default(),
                    actual_minutes: minutes,
                };
                found.push(Found { kind: Kind::Estimate, count: 1, evidence });
            }
        }
        found.sort_by_key(|found| found.kind);
        let kept = found
            .chunk_by(|a, b| a.kind == b.kind)
            .flat_map(|same| same.iter().take(MOST_OF_A_KIND));
        let item = |found: &Found| Item {
            id: String::new(),
            kind: found.kind,
            evidence: found.evidence.clone(),
            count: found.count,
            origins: vec![],
        };
        let mut items: Vec<Item> = said(remarks).into_iter().chain(kept.map(item)).collect();
        (1..).zip(&mut items).for_each(|(number, item)| item.id = format!("E{number}"));
        Ok(Self { root: root.into(), items })
    }

    pub fn is_enough(&self) -> bool {
        self.weight() >= ENOUGH && self.items.iter().any(|item| item.kind != Kind::Model)
    }

    fn weight(&self) -> usize {
        let sum = |of_remarks: bool| {
            let items = self.items.iter().filter(|it| (it.kind == Kind::Correction) == of_remarks);
            items.map(|item| item.count).sum::<usize>()
        };
        // Or the project with the most talk would always be the one.
        sum(false) + sum(true).min(MOST_OF_A_KIND)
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

/// The person's remarks, with those in the same words as one. Of too many, the shortest stay: a
/// long one describes work.
fn said(remarks: Vec<Remark>) -> Vec<Item> {
    let mut by_words = BTreeMap::<String, Vec<i64>>::new();
    for remark in remarks {
        by_words.entry(quoted(&remark.text)).or_default().push(remark.origin);
    }
    let mut said = Vec::from_iter(by_words);
    said.sort_by_key(|(words, origins)| (Reverse(origins.len()), words.chars().count()));
    let item = |(words, origins): (String, Vec<i64>)| Item {
        id: String::new(),
        kind: Kind::Correction,
        evidence: Evidence::Correction { times: origins.len(), words },
        count: origins.len(),
        origins,
    };
    said.into_iter().take(MOST_REMARKS).map(item).collect()
}

fn errors(memory: &Memory, scope: Scope, since: Timestamp) -> Result<Vec<Found>> {
    let errors = memory.recurring_errors(scope, since)?.into_iter().map(|error| {
        let evidence = Evidence::Error {
            conversations: error.conversations,
            line: quoted(&error.line),
            fix: error.fix.as_deref().map(quoted),
        };
        Found { kind: Kind::Error, count: error.conversations, evidence }
    });
    Ok(errors.collect())
}

fn of_slice(task: &Task, slice: &Slice) -> Option<Found> {
    let title = quoted(&task.title());
    let found = |kind, evidence| Some(Found { kind, count: 1, evidence });
    match (slice.outcome?, &slice.run.as_ref()?.report) {
        (Outcome::FalseClaim, Some(Report::Done(claim))) => {
            let check = quoted(task.spec.check.as_deref().unwrap_or_default());
            found(
                Kind::FalseClaim,
                Evidence::FalseClaim { title, check, claim: quoted(&claim.summary) },
            )
        }
        (_, Some(Report::Defer(handoff))) => {
            let question = handoff.question.as_deref().unwrap_or_default();
            let why = quoted(&format!("{} {question}", handoff.reason));
            found(Kind::Handoff, Evidence::HandedOff { title, why })
        }
        (Outcome::OutOfTime, _) => found(Kind::Handoff, Evidence::CutOff { title }),
        _ => None,
    }
}

fn by_model(nights: &[(Task, Slice)]) -> Vec<Found> {
    let counted = nights.iter().filter_map(|(_, slice)| {
        let outcome = slice.outcome.filter(|outcome| outcome.counts())?;
        Some((slice.model.as_ref()?, slice.effort?, outcome))
    });
    let mut counted: Vec<_> = counted.collect();
    counted
        .sort_by_key(|(model, effort, outcome)| (*model, effort.to_string(), outcome.to_string()));
    let found = |same: &[(&String, Effort, Outcome)]| {
        let (model, effort, _) = same[0];
        let outcomes = same.chunk_by(|a, b| a == b).map(|run| (run[0].2, run.len())).collect();
        let evidence = Evidence::Model { model: quoted(model), effort, outcomes };
        Found { kind: Kind::Model, count: 1, evidence }
    };
    counted.chunk_by(|a, b| a.0 == b.0 && a.1 == b.1).map(found).collect()
}

/// Someone else's text on one line, fit to be stored and published.
fn quoted(text: &str) -> String {
    let line = plain::one_line(&redact::redact(&plain::inert(text)));
    plain::head(&line, MAX_QUOTED_CHARS).into()
}

fn in_english<S: Serializer>(evidence: &Evidence, serializer: S) -> Result<S::Ok, S::Error> {
    Language::En.scope(|| serializer.collect_str(evidence))
}
