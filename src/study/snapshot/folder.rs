//! A snapshot as `trials.csv`, with `meta.json`, `configs.csv` and `tasks.csv` beside it if they
//! exist.

use std::path::Path;

use anyhow::Result;

use super::gather::{Gatherer, Results, Tests, Trial};
use crate::study::input::{parse_json, read_file};
use crate::text::sheet::{Column, Names, Row, Sheet};
use crate::text::{nearest, tr};

pub const TASK: Names = &["task", "task_name", "task_id", "タスク"];
pub const F2P_PASSED: Names = &["f2p_passed"];
pub const F2P_TOTAL: Names = &["f2p_total"];
pub const COST: Names = &["cost_usd", "cost", "費用"];
const CONFIG: Names = &["config", "configuration"];

/// The columns that hold a verifier's results, in any table of runs.
pub struct ResultColumns {
    f2p: [Column; 2],
    p2p: Option<[Column; 2]>,
    reward: Option<Column>,
}

impl ResultColumns {
    pub fn new(sheet: &Sheet, f2p: [Column; 2]) -> Self {
        let p2p = sheet.column(&["p2p_passed"]).zip(sheet.column(&["p2p_total"]));
        Self {
            f2p,
            p2p: p2p.map(Into::into),
            reward: sheet.column(&["score_value", "reward", "resolved"]),
        }
    }

    pub fn read(&self, row: &Row) -> Result<Results> {
        let tests = |[passed, total]: [Column; 2]| {
            anyhow::Ok(Tests::of(row.count(passed)?, row.count(total)?))
        };
        let reward = self.reward.map(|column| share(row, column)).transpose()?.flatten();
        // A blank count is no result, though a reward beside it would stand in for it.
        let f2p = tests(self.f2p)?.or(reward.map(|_| Tests::default()));
        Ok(Results { f2p, p2p: self.p2p.map(tests).transpose()?.flatten(), reward })
    }
}

pub(super) fn read(trials: &Path, gatherer: &mut Gatherer) -> Result<()> {
    let beside = |name| Some(trials.with_file_name(name)).filter(|path| path.exists());
    if let Some(meta) = beside("meta.json") {
        gatherer.origin = parse_json(&meta, &read_file(&meta)?, || {
            tr!(
                "correct it, or delete the file: it is optional",
                "直すか、ファイルを削除してください（省略できます）"
            )
        })?;
    }
    beside("configs.csv").map(|path| read_configs(&path, gatherer)).transpose()?;

    let text = read_file(trials)?;
    gatherer.name = trials.display().to_string();
    let (sheet, [task, config, trial, passed, total, cost]) = Sheet::open(
        &gatherer.name,
        &text,
        [TASK, CONFIG, &["trial", "run", "attempt"], F2P_PASSED, F2P_TOTAL, COST],
    )?;
    let results = ResultColumns::new(&sheet, [passed, total]);
    sheet.each_row(|row| {
        let name = row.text(config)?;
        if !gatherer.listed.is_empty() && !gatherer.listed.contains_key(name) {
            let near =
                nearest(name, gatherer.listed.keys().map(String::as_str)).unwrap_or_default();
            return Err(row.fault(
                &tr!(
                    "the configuration `{name}` is not in configs.csv",
                    "構成 `{name}` は configs.csv にありません"
                ),
                tr!(
                    "add it there, or correct its name; the nearest is `{near}`",
                    "configs.csv に追加するか、名前を直してください。近いのは `{near}` です"
                ),
            ));
        }
        gatherer.add(&Trial {
            task: row.text(task)?,
            config: name,
            order: row.count(trial)?.ok_or_else(|| row.blank(trial))?,
            row: row.number(),
            results: results.read(row)?,
            cost: row.dollars(cost)?,
            fault: None,
            counts_for_full_score: true,
        })
    })
}

fn read_configs(path: &Path, gatherer: &mut Gatherer) -> Result<()> {
    let text = read_file(path)?;
    let (sheet, [config]) = Sheet::open(&path.display().to_string(), &text, [CONFIG])?;
    let model = sheet.column(&["model"]);
    let full_score = sheet.column(&["full_score"]);
    let mut has_scores = false;
    sheet.each_row(|row| {
        has_scores |= full_score.is_some_and(|column| !row.cell(column).is_empty());
        Ok(())
    })?;
    sheet.each_row(|row| {
        let model = model.and_then(|model| row.text(model).ok()).map(Into::into);
        // Given and derived scores need not be on one scale, so they are never mixed.
        let score = full_score
            .filter(|_| has_scores)
            .map(|column| share(row, column)?.ok_or_else(|| row.blank(column)));
        match gatherer.listed.insert(row.text(config)?.into(), (model, score.transpose()?)) {
            Some(_) => Err(row.bad_cell(
                config,
                tr!(
                    "it is listed twice: delete one row",
                    "重複しています。片方の行を削除してください"
                ),
            )),
            None => Ok(()),
        }
    })
}

pub(super) fn read_repositories(path: &Path, gatherer: &mut Gatherer) -> Result<()> {
    let text = read_file(path)?;
    let (sheet, [task]) = Sheet::open(&path.display().to_string(), &text, [TASK])?;
    let Some(repository) = sheet.column(&["repository", "repo"]) else { return Ok(()) };
    sheet.each_row(|row| {
        let task = row.text(task)?;
        gatherer.repositories.extend(row.text(repository).map(|name| (task.into(), name.into())));
        Ok(())
    })
}

fn share(row: &Row, column: Column) -> Result<Option<f64>> {
    match row.decimal(column)? {
        share @ (None | Some(0.0..=1.0)) => Ok(share),
        _ => Err(row.bad_cell(
            column,
            tr!(
                "give a share from 0 to 1, or a per cent with its % sign",
                "0〜1 の割合か、% を付けた百分率にしてください"
            ),
        )),
    }
}
