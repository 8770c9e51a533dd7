//! Agent Layer's `selection.json`. Its own reader refuses a key that it does not know, and so does
//! this.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::selection::{self, Constraints, Method, Prices, Selection, Source, Term};
use crate::study::snapshot::Metric;
use crate::text::{ProblemKind, tr};

pub const SCHEMA: &str = "deepswe-benchmark-selection";
const MAX_REPETITIONS: u32 = 4;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct File {
    schema: String,
    schema_version: u32,
    snapshot: Snapshot,
    selector: Selector,
    estimated_published_spend_usd: f64,
    #[serde(default)]
    manual_exclusions: Vec<String>,
    tasks: Vec<Task>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Snapshot {
    url: String,
    sha256: String,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Selector {
    model: String,
    reasoning: String,
    budget_usd: f64,
    iterations_per_task: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
struct Task {
    id: String,
    repetitions: u32,
    weight: f64,
    calibration: Calibration,
    published_mean_cost_usd: f64,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Calibration {
    intercept: f64,
    slope: f64,
}

impl File {
    /// The error says what does not add up.
    pub fn into_selection(self) -> Result<Selection, String> {
        let Selector { model, reasoning, budget_usd, iterations_per_task } = self.selector;
        let stated = self.estimated_published_spend_usd;
        let version = self.schema_version;
        let spend: f64 = self
            .tasks
            .iter()
            .map(|task| task.published_mean_cost_usd * f64::from(task.repetitions))
            .sum();
        if !(1..=2).contains(&version) {
            return Err(tr!(
                "its schemaVersion is {version}, and only 1 and 2 can be read",
                "schemaVersion が {version} です。読めるのは 1 と 2 だけです"
            ));
        }
        if iterations_per_task == 0
            || self.tasks.iter().any(|task| task.repetitions != iterations_per_task)
        {
            return Err(tr!(
                "each task's repetitions must equal iterationsPerTask, and be 1 or more",
                "各タスクの repetitions は iterationsPerTask と同じ 1 以上の値にしてください"
            ));
        }
        if (spend - stated).abs() > 1e-9 || spend > budget_usd + 1e-9 {
            return Err(tr!(
                "its tasks cost {spend}, against a stated {stated} and a budget of {budget_usd}",
                "タスクの費用は {spend} ですが、記載は {stated}、予算は {budget_usd} です"
            ));
        }
        let term = |task: Task| Term {
            id: task.id,
            weight: task.weight,
            intercept: task.calibration.intercept,
            slope: task.calibration.slope,
            price_usd: Some(task.published_mean_cost_usd),
            ..Term::default()
        };
        let tasks: Vec<Term> = self.tasks.into_iter().map(term).collect();
        Ok(Selection {
            schema: selection::SCHEMA.into(),
            version: selection::VERSION,
            snapshot: Source {
                url: Some(self.snapshot.url),
                sha256: self.snapshot.sha256,
                ..Source::default()
            },
            target: format!("{model}::{reasoning}"),
            budget_usd,
            repetitions: iterations_per_task,
            spend_usd: stated,
            prices: Prices { basis: "published".into(), as_of: None, factor: 1.0 },
            constraints: Constraints {
                exclusions: self.manual_exclusions,
                ..Constraints::default()
            },
            score_range: selection::score_range(&tasks),
            tasks,
            ..Selection::default()
        })
    }
}

impl Selection {
    pub fn for_agent_layer(&self) -> Result<File> {
        if self.method != Method::Deltaselect
            || self.metric != Metric::F2p
            || self.repetitions > MAX_REPETITIONS
        {
            return Err(ProblemKind::Input.error(
                tr!(
                    "Agent Layer's format holds only --method deltaselect on f2p, with up to \
                     {MAX_REPETITIONS} repetitions",
                    "Agent Layer の形式に書けるのは、f2p での --method deltaselect（繰り返し \
                     {MAX_REPETITIONS} 回まで）だけです"
                ),
                tr!("leave out --format", "--format を外してください"),
            ));
        }
        let (model, reasoning) = self.target.rsplit_once("::").unwrap_or((&self.target, "n/a"));
        let task = |term: &Term| Task {
            id: term.id.clone(),
            repetitions: self.repetitions,
            weight: term.weight,
            calibration: Calibration { intercept: term.intercept, slope: term.slope },
            published_mean_cost_usd: term.price_usd.unwrap_or_default(),
        };
        Ok(File {
            schema: SCHEMA.into(),
            schema_version: 2,
            snapshot: Snapshot {
                url: self.snapshot.url.clone().unwrap_or_default(),
                sha256: self.snapshot.sha256.clone(),
            },
            selector: Selector {
                model: model.into(),
                reasoning: reasoning.into(),
                budget_usd: self.budget_usd,
                iterations_per_task: self.repetitions,
            },
            estimated_published_spend_usd: self.spend_usd,
            manual_exclusions: self.constraints.exclusions.clone(),
            tasks: self.tasks.iter().map(task).collect(),
        })
    }
}
