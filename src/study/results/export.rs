//! The cells of studies as a snapshot, for `study rank`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::cells::{Cells, Record};
use crate::study::design::file;
use crate::system::files;
use crate::text::sheet::cell_of;
use crate::text::{ProblemKind, tr};

const SOURCE: &str = "yonabe study export";

#[derive(Serialize)]
pub struct Exported {
    pub folder: PathBuf,
    pub trials: usize,
    pub tasks: usize,
    pub configurations: usize,
    /// Runs of an earlier version of their task.
    pub outdated: usize,
}

pub fn write(studies: &[PathBuf], out: &Path) -> Result<Exported> {
    let is_ours =
        files::read_text(&out.join("meta.json"))?.is_some_and(|meta| meta.contains(SOURCE));
    if !is_ours
        && ["trials.csv", "tasks.csv", "configs.csv", "meta.json"]
            .iter()
            .any(|name| out.join(name).exists())
    {
        let hint = tr!("give --out an empty folder", "--out には空のフォルダを指定してください");
        return Err(ProblemKind::State.error(
            tr!(
                "{} holds another snapshot",
                "{} には別のスナップショットがあります",
                out.display()
            ),
            hint,
        ));
    }
    let mut records = vec![];
    for study in studies
        .iter()
        .map(|path| file::locate(path))
        .collect::<Result<std::collections::BTreeSet<_>>>()?
    {
        records.extend(Cells::of(&study).all()?);
    }
    if records.is_empty() {
        let hint = tr!("run the study first", "先にスタディを実行してください");
        return Err(ProblemKind::State
            .error(tr!("there is no finished cell", "完了したセルがありません"), hint));
    }
    records.sort_by_key(|record| record.at);
    let latest: BTreeMap<&str, &Record> =
        records.iter().map(|record| (&*record.label.task, record)).collect();
    let mut trials = vec![];
    let mut runs = BTreeMap::<(&str, &str), u32>::new();
    for Record { label, outcome, .. } in records
        .iter()
        .filter(|record| latest[&*record.label.task].label.task_digest == record.label.task_digest)
    {
        let run = runs
            .entry((&label.configuration, &label.task))
            .and_modify(|count| *count += 1)
            .or_insert(1);
        let tests = [outcome.results.f2p, outcome.results.p2p]
            .into_iter()
            .flat_map(|tests| [tests.map(|tests| tests.passed), tests.map(|tests| tests.total)]);
        let numbers = [Some(*run)]
            .into_iter()
            .chain(tests)
            .map(|count| count.map(f64::from))
            .chain([outcome.results.reward, outcome.usd()]);
        let numbers =
            numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        trials.push(
            [label.task.clone(), label.configuration.clone()].into_iter().chain(numbers).collect(),
        );
    }
    let count = trials.len();
    let mut configurations =
        runs.keys().map(|(configuration, _)| configuration).collect::<Vec<_>>();
    configurations.dedup();
    let tasks = latest.values().map(|record| {
        vec![record.label.task.clone(), record.label.repository.clone().unwrap_or_default()]
    });
    let outdated = records.len() - count;
    let excluded = if outdated > 0 { json!({"task_changed": outdated}) } else { json!({}) };
    let meta =
        json!({"source": SOURCE, "runs_per_cell": runs.values().min(), "excluded": excluded});
    files::write_atomically(&out.join("meta.json"), format!("{meta:#}\n"))?;
    write_csv(
        &out.join("trials.csv"),
        "task,config,trial,f2p_passed,f2p_total,p2p_passed,p2p_total,reward,cost_usd",
        trials,
    )?;
    write_csv(&out.join("tasks.csv"), "task,repository", tasks)?;
    Ok(Exported {
        folder: out.into(),
        trials: count,
        tasks: latest.len(),
        configurations: configurations.len(),
        outdated,
    })
}

fn write_csv(path: &Path, header: &str, rows: impl IntoIterator<Item = Vec<String>>) -> Result<()> {
    let mut writer = csv::Writer::from_writer(vec![]);
    writer.write_record(header.split(','))?;
    for row in rows {
        writer.write_record(row.iter().map(|cell| cell_of(cell).into_owned()))?;
    }
    files::write_atomically(path, writer.into_inner()?)
}
