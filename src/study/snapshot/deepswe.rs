//! DeepSWE's `trials.json`.

use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use super::gather::{Gatherer, Results, Tests, Trial};
use crate::study::input::parse_json;
use crate::system::digest::hex;
use crate::text::{ProblemKind, message, tr};

/// The file behind the paper, and its checksum. Agent Layer accepts a selection only with this
/// address.
const V1_1: (&str, &str) = (
    "https://deepswe.datacurve.ai/artifacts/v1.1/trials.json",
    "7844056bade4cee4a2c2964c9582bf7eb1344735a28695cae7d419055656417a",
);

#[derive(Deserialize)]
struct File {
    rows: Vec<Row>,
}

#[derive(Deserialize)]
struct Row {
    trial_name: String,
    task_name: String,
    model: String,
    reasoning_effort: Option<String>,
    included_in_score: Option<bool>,
    errored: Option<bool>,
    score_value: Option<f64>,
    f2p_passed: Option<f64>,
    f2p_total: Option<f64>,
    p2p_passed: Option<f64>,
    p2p_total: Option<f64>,
    cost_usd: Option<f64>,
}

pub(super) fn read(path: &Path, gatherer: &mut Gatherer) -> Result<()> {
    let text = std::fs::read_to_string(path)
        .with_context(|| message!("cannot read {}", "{} を読めません", path.display()))?;
    let hint = || {
        tr!(
            "it should be DeepSWE's trials.json, with its trials under `rows`",
            "`rows` に試行が並んだ、DeepSWE の trials.json が必要です"
        )
    };
    let File { rows } = parse_json(path, text.trim_start_matches('\u{feff}'), hint)?;
    gatherer.name = path.display().to_string();
    gatherer.origin.sha256 = Some(hex(Sha256::new_with_prefix(&text)));
    gatherer.origin.url =
        (gatherer.origin.sha256.as_deref() == Some(V1_1.1)).then(|| V1_1.0.into());
    let has = |field: fn(&Row) -> bool| rows.is_empty() || rows.iter().any(field);
    let fields = [
        ("included_in_score", has(|row| row.included_in_score.is_some())),
        ("f2p_passed", has(|row| row.f2p_passed.is_some())),
        ("f2p_total", has(|row| row.f2p_total.is_some())),
        ("cost_usd", has(|row| row.cost_usd.is_some())),
    ];
    if let Some((field, _)) = fields.into_iter().find(|(_, is_there)| !is_there) {
        let cause = tr!(
            "{}: no row has `{field}`",
            "{}: どの行にも `{field}` がありません",
            path.display()
        );
        return Err(ProblemKind::Input.error(cause, hint()));
    }
    // The published resampling takes a cell's trials in dictionary order, with `a` before `A`.
    let key =
        |row: &Row| (row.trial_name.to_lowercase(), std::cmp::Reverse(row.trial_name.clone()));
    let mut names: Vec<_> = rows.iter().map(key).collect();
    names.sort();
    let tests = |passed: Option<f64>, total: Option<f64>| {
        let count = |number: Option<f64>| {
            number.filter(|number| *number >= 0.0).map(|number| number as u32)
        };
        Tests::of(count(passed), count(total))
    };
    for (number, row) in (1..).zip(&rows) {
        let effort = row.reasoning_effort.as_deref().filter(|effort| !effort.trim().is_empty());
        let is_included = row.included_in_score == Some(true);
        let faults =
            [(!is_included, "not_included_in_score"), (row.errored == Some(true), "errored")];
        gatherer.add(&Trial {
            task: &row.task_name,
            config: &format!("{}::{}", row.model, effort.unwrap_or("n/a")),
            order: names.binary_search(&key(row)).unwrap_or_default() as u32,
            row: number,
            results: Results {
                f2p: Some(tests(row.f2p_passed, row.f2p_total).unwrap_or_default()),
                p2p: tests(row.p2p_passed, row.p2p_total),
                reward: row.score_value,
            },
            // The published file cannot be corrected, and the paper leaves such trials out.
            cost: row.cost_usd.filter(|cost| *cost >= 0.0 || gatherer.origin.url.is_none()),
            fault: faults.into_iter().find_map(|(holds, cause)| holds.then_some(cause)),
            counts_for_full_score: is_included,
        })?;
    }
    Ok(())
}
