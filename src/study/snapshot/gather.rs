//! Sorting trials into cells, whatever they were read from, and counting those that cannot be used.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use fnv::FnvHashMap;
use serde::{Deserialize, Serialize};

use super::{Caveat, Configuration, Metric, Origin, Run, Snapshot, Task};
use crate::text::{ProblemKind, tr};

const MAX_CELLS: usize = 20_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tests {
    pub passed: u32,
    pub total: u32,
}

/// What a verifier said of one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Results {
    pub f2p: Option<Tests>,
    pub p2p: Option<Tests>,
    /// 1 if the task counts as solved.
    pub reward: Option<f64>,
}

pub struct Trial<'a> {
    pub task: &'a str,
    pub config: &'a str,
    /// Its place in its cell.
    pub order: u32,
    /// Its row in the file.
    pub row: u64,
    pub results: Results,
    pub cost: Option<f64>,
    /// Why the source itself rules it out.
    pub fault: Option<&'static str>,
    pub counts_for_full_score: bool,
}

pub struct Gatherer {
    pub name: String,
    pub origin: Origin,
    /// By configuration: its model, and its full score.
    pub listed: FnvHashMap<String, (Option<String>, Option<f64>)>,
    pub repositories: FnvHashMap<String, String>,
    metric: Metric,
    tasks: Names<u32>,
    /// Each with the sum and the number of its pass or fail results.
    configs: Names<(f64, f64)>,
    entries: Vec<Entry>,
    excluded: BTreeMap<String, usize>,
    has_rewards: bool,
    has_p2p: bool,
}

struct Entry {
    place: (u32, u32, u32),
    row: u64,
    run: Option<Run>,
}

/// Names numbered as they first come, each with something that is known of it.
#[derive(Default)]
struct Names<T> {
    numbers: FnvHashMap<String, u32>,
    all: Vec<(String, T)>,
    last: usize,
}

impl Tests {
    pub fn share(self) -> Option<f64> {
        (self.total > 0).then(|| f64::from(self.passed) / f64::from(self.total))
    }

    /// `None` unless both are known.
    pub fn of(passed: Option<u32>, total: Option<u32>) -> Option<Self> {
        Some(Self { passed: passed?, total: total? })
    }
}

impl std::ops::Add for Tests {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            passed: self.passed.saturating_add(other.passed),
            total: self.total.saturating_add(other.total),
        }
    }
}

impl Results {
    pub fn value(&self, metric: Metric) -> Option<f64> {
        match metric {
            // A verifier that gives only a reward has, in effect, one test.
            Metric::F2p => self.f2p.map_or(self.reward, Tests::share),
            Metric::P2p => self.p2p?.share(),
            Metric::All => (self.f2p? + self.p2p?).share(),
            Metric::Binary => self.solved().map(|solved| f64::from(solved >= 1.0)),
        }
    }

    /// The kind of tests, if any, of which more passed than there are.
    pub fn impossible(&self) -> Option<(&'static str, Tests)> {
        [("f2p", self.f2p), ("p2p", self.p2p)].into_iter().find_map(|(kind, tests)| {
            Some((kind, tests.filter(|tests| tests.passed > tests.total)?))
        })
    }

    fn solved(&self) -> Option<f64> {
        let all =
            || self.f2p.filter(|f2p| f2p.total > 0).map(|f2p| f2p + self.p2p.unwrap_or_default());
        self.reward.or_else(|| all().map(|all| f64::from(all.passed == all.total)))
    }
}

impl Gatherer {
    pub fn new(path: &Path, metric: Metric) -> Self {
        Self {
            name: path.display().to_string(),
            origin: Origin::default(),
            listed: FnvHashMap::default(),
            repositories: FnvHashMap::default(),
            metric,
            tasks: Names::default(),
            configs: Names::default(),
            entries: vec![],
            excluded: BTreeMap::new(),
            has_rewards: false,
            has_p2p: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn add(&mut self, trial: &Trial) -> Result<()> {
        if let Some((kind, Tests { passed, total })) = trial.results.impossible() {
            return Err(self.fault(
                trial.row,
                &tr!(
                    "{kind}_passed is {passed}, above {kind}_total ({total})",
                    "{kind}_passed ({passed}) が {kind}_total ({total}) を超えています"
                ),
                tr!(
                    "correct it; are the two columns swapped?",
                    "値を直してください。2 つの列が入れ替わっていませんか？"
                ),
            ));
        }
        if let Some(cost @ ..0.0) = trial.cost.filter(|_| trial.fault.is_none()) {
            let hint = tr!(
                "a cost cannot be negative: correct it, or make it null if it is unknown",
                "費用は負にできません。直すか、不明なら null にしてください"
            );
            return Err(self.fault(
                trial.row,
                &tr!("cost_usd is {cost}", "cost_usd が {cost} です"),
                hint,
            ));
        }
        let (task, tests) = self.tasks.number(trial.task);
        let (config, (solved, tried)) = self.configs.number(trial.config);
        *tests = trial.results.f2p.map_or(0, |f2p| f2p.total).max(*tests);
        if let Some(result) = trial.results.solved().filter(|_| trial.counts_for_full_score) {
            *solved += result;
            *tried += 1.0;
        }
        self.has_rewards |= trial.results.reward.is_some();
        self.has_p2p |= trial.results.p2p.is_some();
        let run = match (trial.fault, trial.results.value(self.metric), trial.cost) {
            (Some(fault), ..) => Err(fault),
            (_, None, _) => Err("no_result"),
            (_, Some(value), Some(cost @ 0.0..)) => Ok(Run { value, cost }),
            _ => Err("invalid_cost"),
        };
        let run = run.map_err(|cause| *self.excluded.entry(cause.into()).or_default() += 1).ok();
        self.entries.push(Entry { place: (task, config, trial.order), row: trial.row, run });
        Ok(())
    }

    pub fn finish(mut self, runs: Option<usize>) -> Result<Snapshot> {
        if matches!(self.metric, Metric::P2p | Metric::All) && !self.has_p2p {
            return Err(ProblemKind::Input.error(
                tr!(
                    "{} has no p2p_passed and p2p_total, which --metric {} needs",
                    "{} には、--metric {} に必要な p2p_passed と p2p_total がありません",
                    self.name,
                    self.metric
                ),
                tr!("use --metric f2p or binary", "--metric f2p か binary を使ってください"),
            ));
        }
        let task_places = self.tasks.places();
        let config_places = self.configs.places();
        let mut cells = self.cells(&task_places, &config_places)?;
        let Some(runs) =
            runs.or(self.origin.runs_per_cell.map(usize::from)).or_else(|| commonest_size(&cells))
        else {
            return Err(self.nothing_usable());
        };
        for cell in &mut cells {
            let (cause, count) = if cell.len() < runs {
                ("in_incomplete_cells", cell.len())
            } else {
                ("beyond_a_complete_cell", cell.len() - runs)
            };
            if count > 0 {
                *self.excluded.entry(cause.into()).or_default() += count;
            }
            cell.truncate(runs);
        }
        if cells.iter().all(|cell| cell.len() < runs) {
            return Err(self.nothing_usable());
        }
        for (cause, count) in &self.origin.excluded {
            *self.excluded.entry(cause.clone()).or_default() += count;
        }
        Ok(self.into_snapshot(cells, runs))
    }

    fn cells(&mut self, task_places: &[usize], config_places: &[usize]) -> Result<Vec<Vec<Run>>> {
        if task_places.len() * config_places.len() > MAX_CELLS {
            return Err(ProblemKind::Input.error(
                tr!(
                    "{} has {} tasks and {} configurations: over {MAX_CELLS} cells",
                    "{} は {} タスク × {} 構成で、{MAX_CELLS} セルを超えます",
                    self.name,
                    task_places.len(),
                    config_places.len()
                ),
                tr!(
                    "check that the task and config columns hold names, not ids of runs",
                    "task と config の列が実行ごとの id になっていないか確認してください"
                ),
            ));
        }
        self.entries.sort_by_key(|entry| entry.place);
        if let Some([first, second]) =
            self.entries.array_windows().find(|[a, b]| a.place == b.place)
        {
            let task = &self.tasks.all[first.place.0 as usize].0;
            let config = &self.configs.all[first.place.1 as usize].0;
            return Err(self.fault(
                second.row,
                &tr!(
                    "this trial of {task} under {config} is a duplicate of row {}",
                    "{task}・{config} のこの試行は {} 行目と重複しています",
                    first.row
                ),
                tr!(
                    "delete one of them, or give it a number of its own",
                    "どちらかを削除するか、別の番号を付けてください"
                ),
            ));
        }
        let mut cells = vec![vec![]; task_places.len() * config_places.len()];
        for Entry { place: (task, config, _), run, .. } in &self.entries {
            cells[task_places[*task as usize] * config_places.len()
                + config_places[*config as usize]]
                .extend(run);
        }
        Ok(cells)
    }

    fn into_snapshot(mut self, cells: Vec<Vec<Run>>, runs: usize) -> Snapshot {
        let mut is_derived = false;
        let configuration = |(id, (solved, tried)): (String, (f64, f64))| {
            let (model, given) = self.listed.remove(&id).unwrap_or_default();
            is_derived |= given.is_none();
            let model = model
                .unwrap_or_else(|| id.rsplit_once("::").map_or(&*id, |(model, _)| model).into());
            Configuration { id, model, full_score: given.unwrap_or(solved / tried.max(1.0)) }
        };
        let configs = self.configs.sorted().map(configuration).collect();
        let task =
            |(id, f2p_tests)| Task { repository: self.repositories.remove(&id), id, f2p_tests };
        let usable = self.entries.iter().filter(|entry| entry.run.is_some()).count();
        let caveats = [
            (
                self.origin.usable_trials.is_some_and(|listed| listed != usable),
                Caveat::EditedSinceChecksum,
            ),
            (is_derived && self.has_rewards, Caveat::FullScoresFromResults),
            (is_derived && !self.has_rewards, Caveat::FullScoresFromTests),
            (
                self.metric == Metric::Binary && !self.has_rewards && !self.has_p2p,
                Caveat::BinaryFromF2p,
            ),
        ];
        Snapshot {
            tasks: self.tasks.sorted().map(task).collect(),
            configs,
            runs,
            metric: self.metric,
            origin: self.origin,
            excluded: self.excluded,
            caveats: caveats
                .into_iter()
                .filter_map(|(holds, caveat)| holds.then_some(caveat))
                .collect(),
            cells,
        }
    }

    fn nothing_usable(&self) -> anyhow::Error {
        ProblemKind::Input.error(
            tr!(
                "{} has no complete cell; trials left out: {}",
                "{} に完全なセルがありません。除外した試行: {}",
                self.name,
                crate::study::wording::causes(&self.excluded)
            ),
            tr!(
                "each trial needs a result and a cost; --runs N sets how many make a cell complete",
                "各試行に結果と費用が必要です。完全とみなす回数は --runs N で指定できます"
            ),
        )
    }

    fn fault(&self, row: u64, cause: &str, hint: String) -> anyhow::Error {
        ProblemKind::Input
            .error(tr!("{}, row {row}: {cause}", "{} の {row} 行目: {cause}", self.name), hint)
    }
}

impl<T: Default> Names<T> {
    fn number(&mut self, name: &str) -> (u32, &mut T) {
        // Rows mostly come grouped.
        if self.all.get(self.last).is_none_or(|(last, _)| last != name) {
            self.last = self.numbers.get(name).map_or(self.all.len(), |number| *number as usize);
        }
        if self.last == self.all.len() {
            self.numbers.insert(name.into(), self.last as u32);
            self.all.push((name.into(), T::default()));
        }
        (self.last as u32, &mut self.all[self.last].1)
    }

    /// For each number, the place of its name in alphabetical order.
    fn places(&self) -> Vec<usize> {
        let mut sorted: Vec<&String> = self.numbers.keys().collect();
        sorted.sort();
        self.all.iter().map(|(name, _)| sorted.partition_point(|other| *other < name)).collect()
    }

    fn sorted(mut self) -> impl Iterator<Item = (String, T)> {
        self.all.sort_by(|a, b| a.0.cmp(&b.0));
        self.all.into_iter()
    }
}

/// Of two that are as common, the smaller, which leaves more cells complete.
fn commonest_size(cells: &[Vec<Run>]) -> Option<usize> {
    let mut counts = BTreeMap::<usize, usize>::new();
    cells
        .iter()
        .filter(|cell| !cell.is_empty())
        .for_each(|cell| *counts.entry(cell.len()).or_default() += 1);
    counts.into_iter().rev().max_by_key(|(_, count)| *count).map(|(size, _)| size)
}
