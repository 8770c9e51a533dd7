//! How the unattended tasks of a period went, by model.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;

use super::periods::{Calendar, Period};
use crate::stats::Estimate;
use crate::store::Db;
use crate::task::slices::{self, Report, Slice, Spend};
use crate::task::{Outcome, Status, Task};

#[derive(Serialize)]
pub struct Record {
    /// `None` for all models together.
    pub model: Option<String>,
    pub tasks: usize,
    pub verified: Option<Estimate>,
    pub merged: Option<Estimate>,
    /// Of the claims that a check was run on.
    pub false_claims: Option<Estimate>,
    /// All that its tasks cost, merged or not, over the merged ones. `None` if a cost is unknown.
    pub cost_per_merged_pr_usd: Option<f64>,
}

struct Ended<'a> {
    task: &'a Task,
    slices: Vec<Slice>,
    model: String,
    is_merged: bool,
}

/// A task belongs to the period and the model of its last slice, and a claim to the model that made
/// it.
pub fn records(
    db: &Db,
    tasks: &[Task],
    calendar: &Calendar,
    period: Period,
    merged_urls: &BTreeSet<String>,
) -> Result<Vec<Record>> {
    let mut ended = vec![];
    let mut claims = BTreeMap::<String, Vec<bool>>::new();
    let model_of = |slice: &Slice| slice.model.clone().or(slice.agent.clone());
    let is_in_period = |slice: &&Slice| period.has(calendar.day_of(slice.started_at));
    for task in
        tasks.iter().filter(|task| !task.spec.is_self_review && task.progress.last_slice > 0)
    {
        let slices = slices::of(db, &task.id)?;
        let worked = || {
            slices
                .iter()
                .filter(|slice| slice.agent.is_some() && slice.outcome.is_some_and(Outcome::counts))
        };
        for slice in worked().filter(is_in_period).filter(|_| task.spec.check.is_some()) {
            if slice.run.as_ref().is_some_and(|run| matches!(run.report, Some(Report::Done(_)))) {
                claims
                    .entry(model_of(slice).unwrap_or_default())
                    .or_default()
                    .push(slice.outcome == Some(Outcome::FalseClaim));
            }
        }
        let is_merged =
            task.is_merged() || task.pr().is_some_and(|pr| merged_urls.contains(&pr.url));
        let has_ended = !matches!(task.status(), Status::Pending | Status::Running);
        if let Some(model) =
            worked().next_back().filter(|last| has_ended && is_in_period(last)).and_then(model_of)
        {
            ended.push(Ended { task, slices, model, is_merged });
        }
    }
    let models: BTreeSet<&String> =
        ended.iter().map(|one| &one.model).chain(claims.keys()).collect();
    let record = |model: Option<&String>| {
        let is_its = |name: &String| model.is_none_or(|model| model == name);
        let its: Vec<&Ended> = ended.iter().filter(|one| is_its(&one.model)).collect();
        let spend = Spend::of(its.iter().flat_map(|one| &one.slices));
        let merged = its.iter().filter(|one| one.is_merged).count();
        Record {
            model: model.cloned(),
            tasks: its.len(),
            verified: Estimate::share(its.iter().map(|one| one.task.status() == Status::Verified)),
            merged: Estimate::share(its.iter().map(|one| one.is_merged)),
            false_claims: Estimate::share(
                claims
                    .iter()
                    .filter(|(name, _)| is_its(name))
                    .flat_map(|(_, all)| all.iter().copied()),
            ),
            cost_per_merged_pr_usd: spend
                .known
                .filter(|_| merged > 0 && spend.unknown_slices == 0)
                .map(|cost| cost.usd / merged as f64),
        }
    };
    Ok(models
        .iter()
        .copied()
        .map(Some)
        .chain((models.len() > 1).then_some(None))
        .map(record)
        .collect())
}
