//! Earlier trials of many tasks under many configurations, from any of the formats that hold them.

mod deepswe;
pub mod folder;
mod gather;
mod jobs;
pub mod trial;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use gather::{Results, Tests};

use crate::report::Block;
use crate::study::wording::causes;
use crate::system::digest;
use crate::text::{ProblemKind, nearest, plain, tr, trn};
use gather::Gatherer;

#[derive(
    Clone,
    Copy,
    Debug,
    Default,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Metric {
    /// The share of the fail-to-pass tests.
    #[default]
    F2p,
    P2p,
    /// Both kinds, pooled.
    All,
    /// Whether the task was solved.
    Binary,
}

pub struct Snapshot {
    /// Both in the order of their ids.
    pub tasks: Vec<Task>,
    pub configs: Vec<Configuration>,
    /// The number of runs that makes a cell complete.
    pub runs: usize,
    pub metric: Metric,
    pub origin: Origin,
    /// The number of trials left out, by cause.
    pub excluded: BTreeMap<String, usize>,
    /// What the data lacked, and what stands in for it.
    pub caveats: Vec<Caveat>,
    cells: Vec<Vec<Run>>,
}

pub struct Task {
    pub id: String,
    pub repository: Option<String>,
    pub f2p_tests: u32,
}

pub struct Configuration {
    /// `MODEL::EFFORT`.
    pub id: String,
    pub model: String,
    pub full_score: f64,
}

#[derive(Clone, Copy)]
pub struct Run {
    pub value: f64,
    pub cost: f64,
}

/// `meta.json`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Origin {
    pub url: Option<String>,
    sha256: Option<String>,
    pub retrieved_at: Option<String>,
    /// Shown with every report, as for data that is made up.
    note: Option<String>,
    usable_trials: Option<usize>,
    runs_per_cell: Option<std::num::NonZeroUsize>,
    /// What was left out before the snapshot was written.
    excluded: BTreeMap<String, usize>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Caveat {
    FullScoresFromResults,
    FullScoresFromTests,
    BinaryFromF2p,
    EditedSinceChecksum,
}

impl Snapshot {
    /// Without `runs`, a complete cell has as many as `meta.json` says, or else as most cells have.
    pub fn read(path: &Path, metric: Metric, runs: Option<usize>) -> Result<Self> {
        let mut gatherer = Gatherer::new(path, metric);
        let hint = || {
            tr!(
                "give a folder with trials.csv, DeepSWE's trials.json, or a folder of Harbor or \
                 Pier jobs; docs/deltaselect.md says where to get one",
                "trials.csv のあるフォルダ、DeepSWE の trials.json、Harbor か Pier \
                 のジョブのフォルダのどれかを指定してください（入手先は docs/deltaselect.md）"
            )
        };
        let file = ["trials.csv", "trials.json"]
            .map(|name| path.join(name))
            .into_iter()
            .find(|file| file.exists());
        match file.as_deref().unwrap_or(path) {
            missing if !missing.exists() => {
                return Err(ProblemKind::NotFound
                    .error(tr!("there is no {}", "{} がありません", path.display()), hint()));
            }
            jobs if jobs.is_dir() => jobs::read(jobs, &mut gatherer)?,
            json if json.extension().is_some_and(|end| end.eq_ignore_ascii_case("json")) => {
                deepswe::read(json, &mut gatherer)?
            }
            csv => folder::read(csv, &mut gatherer)?,
        }
        let beside =
            if path.is_dir() { path.join("tasks.csv") } else { path.with_file_name("tasks.csv") };
        if beside.exists() {
            folder::read_repositories(&beside, &mut gatherer)?;
        }
        if gatherer.is_empty() {
            return Err(ProblemKind::Input.error(
                tr!("{} holds no trials", "{} に試行がありません", path.display()),
                hint(),
            ));
        }
        gatherer.finish(runs)
    }

    /// A cell's runs, if it is complete.
    pub fn cell(&self, task: usize, config: usize) -> Option<&[Run]> {
        self.recorded(task, config).get(..self.runs)
    }

    /// A cell's runs, however many.
    pub fn recorded(&self, task: usize, config: usize) -> &[Run] {
        &self.cells[task * self.configs.len() + config]
    }

    pub fn find_config(&self, name: &str) -> Result<usize> {
        let wanted = plain::fold(name).replace(' ', "");
        let matches = |config: &Configuration| {
            [&config.id, &config.model]
                .iter()
                .any(|name| plain::fold(name).replace(' ', "") == wanted)
        };
        let found: Vec<usize> =
            (0..self.configs.len()).filter(|place| matches(&self.configs[*place])).collect();
        let ids = || self.configs.iter().map(|config| config.id.as_str());
        if let Some(place) =
            ids().position(|id| id == name).or(found.first().copied().filter(|_| found.len() == 1))
        {
            return Ok(place);
        }
        let model = nearest(
            name.split("::").next().unwrap_or_default(),
            self.configs.iter().map(|config| &*config.model),
        );
        let near: Vec<&str> = self
            .configs
            .iter()
            .filter(|config| Some(&*config.model) == model)
            .map(|config| &*config.id)
            .collect();
        Err(ProblemKind::NotFound.error(
            tr!(
                "the snapshot has no configuration `{name}`",
                "スナップショットに構成 `{name}` はありません"
            ),
            tr!(
                "give MODEL::EFFORT; the nearest are {}",
                "MODEL::EFFORT の形で指定してください。近いもの: {}",
                near.join(", ")
            ),
        ))
    }

    pub fn find_task(&self, id: &str) -> Result<usize> {
        self.tasks.binary_search_by(|task| (*task.id).cmp(id)).map_err(|_| {
            let near = nearest(id, self.tasks.iter().map(|task| &*task.id)).unwrap_or_default();
            ProblemKind::NotFound.error(
                tr!(
                    "the snapshot has no task `{id}`",
                    "スナップショットにタスク `{id}` はありません"
                ),
                tr!("the nearest is `{near}`", "近いのは `{near}` です"),
            )
        })
    }

    /// The source's own checksum, or else that of the content. It seeds the resampling.
    pub fn sha256(&self) -> String {
        self.origin.sha256.clone().unwrap_or_else(|| self.content_sha256())
    }

    /// The same however the files were saved, and different for any other trials.
    pub fn content_sha256(&self) -> String {
        let mut hasher = Sha256::new();
        self.tasks.iter().for_each(|task| hasher.update(format!("{}\0", task.id)));
        self.configs
            .iter()
            .for_each(|config| hasher.update(format!("{}\0{:.9}\0", config.id, config.full_score)));
        for cell in &self.cells {
            hasher.update((cell.len() as u64).to_le_bytes());
            cell.iter().for_each(|run| {
                hasher.update(
                    [run.value, run.cost]
                        .map(|number| ((number * 1e9).round() as i64).to_le_bytes())
                        .as_flattened(),
                )
            });
        }
        digest::hex(hasher)
    }

    pub fn json(&self) -> Value {
        let (trials, cells, complete) = self.counts();
        json!({
            "sha256": self.sha256(),
            "url": self.origin.url,
            "note": self.origin.note,
            "metric": self.metric,
            "tasks": self.tasks.len(),
            "configurations": self.configs.len(),
            "runs_per_cell": self.runs,
            "usable_trials": trials,
            "cells": cells,
            "complete_cells": complete,
            "absent_cells": self.cells.len() - cells,
            "excluded": self.excluded,
            "caveats": self.caveats,
        })
    }

    /// What a report says of the data that it rests on.
    pub fn blocks(&self) -> Vec<Block> {
        let (trials, cells, complete) = self.counts();
        let tasks = self.tasks.len();
        let configs = self.configs.len();
        let runs = self.runs;
        let trials = trn!(
            trials,
            "{trials} usable trial",
            "{trials} usable trials",
            "有効な試行 {trials} 件"
        );
        let tasks = trn!(tasks, "{tasks} task", "{tasks} tasks", "{tasks} タスク");
        let configs =
            trn!(configs, "{configs} configuration", "{configs} configurations", "{configs} 構成");
        let mut text = tr!("{trials} of {tasks} and {configs}. ", "{tasks}・{configs}、{trials}。");
        text += &trn!(
            cells,
            "The one cell is complete (runs in it: {runs}).",
            "{complete} of {cells} cells are complete (runs in each: {runs}).",
            "{cells} セルのうち {complete} が完全です（各 {runs} 回）。"
        );
        if let absent @ 1.. = self.cells.len() - cells {
            text += &trn!(
                absent,
                " Another one has no usable trial.",
                " Another {absent} have no usable trial.",
                "ほかに、有効な試行のないセルが {absent} あります。"
            );
        }
        if !self.excluded.is_empty() {
            text += &tr!(" Trials left out: {}.", "除外した試行: {}。", causes(&self.excluded));
        }
        let caveat = |caveat: &Caveat| match caveat {
            Caveat::FullScoresFromResults => tr!(
                "Full scores were derived: each is a configuration's mean pass or fail result \
                 over all its trials here.",
                "総合スコアは、各構成の全試行の合否の平均から求めました。"
            ),
            Caveat::FullScoresFromTests => tr!(
                "Full scores were derived: each is the share of a configuration's trials here in \
                 which every recorded test passed.",
                "総合スコアは、記録されたテストがすべて通った試行の割合から求めました。"
            ),
            Caveat::EditedSinceChecksum => tr!(
                "meta.json counts another number of trials, so its checksum and address are not \
                 those of this data.",
                "meta.json の試行数が一致しません。そのチェックサムと URL \
                 はこのデータのものではありません。"
            ),
            Caveat::BinaryFromF2p => tr!(
                "The data has no pass or fail results, so binary means that every F2P test passed.",
                "合否の記録がないため、binary は「F2P テストがすべて通ったか」を表します。"
            ),
        };
        let warnings = self.origin.note.clone().into_iter().chain(self.caveats.iter().map(caveat));
        [Block::Text(text)].into_iter().chain(warnings.map(Block::Warning)).collect()
    }

    fn counts(&self) -> (usize, usize, usize) {
        let with = |least: usize| self.cells.iter().filter(|cell| cell.len() >= least).count();
        (self.cells.iter().map(Vec::len).sum(), with(1), with(self.runs))
    }
}

pub fn mean_value(runs: &[Run]) -> f64 {
    crate::stats::mean(runs.iter().map(|run| run.value))
}

pub fn mean_cost(runs: &[Run]) -> f64 {
    crate::stats::mean(runs.iter().map(|run| run.cost))
}
