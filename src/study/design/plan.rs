//! A study as its files are now, and the cells that its next evaluation consists of.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::arm::Arm;
use super::arm_memory::Frozen;
use super::file::{self, Backend, Design};
use super::state::{Entrant, Evaluation, Freeze, State};
use crate::agent;
use crate::config::{Config, Paths};
use crate::study::deltaselect::selection::{Selection, Term};
use crate::study::digest;
use crate::study::judge::{Refreeze, Role};
use crate::study::results::cells::{self, Cells, Label};
use crate::study::results::evidence;
use crate::study::tasks::{self, Task};
use crate::system::{clock, files, process};
use crate::text::{ProblemKind, tr};

/// The baseline runs at least this often, to show the noise.
const BASELINE_RUNS: u32 = 2;

pub struct Study {
    pub folder: PathBuf,
    pub design: Design,
    /// The baseline, the candidates, the control.
    pub arms: Vec<Arm>,
    pub tasks: BTreeMap<String, Task>,
    pub state: State,
    /// What a freeze made now would hold.
    pub present: Freeze,
}

pub struct Plan {
    pub study: Study,
    pub evaluation: Evaluation,
    pub terms: Vec<Term>,
    /// In the order in which they run.
    pub cells: Vec<Cell>,
    pub store: Cells,
    /// By task, if an arm has memory.
    pub memories: BTreeMap<String, String>,
    frozen_memory: Frozen,
}

#[derive(Clone)]
pub struct Cell {
    pub id: cells::Id,
    pub arm: usize,
    pub label: Label,
}

impl Study {
    pub fn read(path: &Path, config: &Config) -> Result<Self> {
        let folder = file::locate(path)?;
        Self::of(folder.clone(), Design::read(&folder)?, config)
    }

    pub fn of(folder: PathBuf, design: Design, config: &Config) -> Result<Self> {
        let mut arms = design
            .arms
            .iter()
            .map(|(name, arm)| Arm::read(&folder, name, arm, config))
            .collect::<Result<Vec<_>>>()?;
        arms.sort_by_key(|arm| arm.role);
        let mut present = scoring(&folder, &design)?;
        let place = file::place(&folder, &design.tasks);
        let mut tasks = BTreeMap::new();
        for term in present.terms.iter().chain(&present.holdout) {
            let task = Task::read(&place, &term.id)?;
            present.verifiers.insert(term.id.clone(), task.verifier_digest.clone());
            tasks.insert(term.id.clone(), task);
        }
        Ok(Self { state: State::read(&folder)?, folder, design, arms, tasks, present })
    }

    /// Where its cells run. The path tells an agent nothing of the study or its arm.
    pub fn workplace(&self, paths: &Paths) -> PathBuf {
        files::resolve(&paths.cells(&digest::of(&self.folder.to_string_lossy())))
    }

    /// Freezes the tasks as they are, with one more hold-out swapped in if the last freeze was used.
    /// Returns the freeze's number and that hold-out.
    pub fn freeze(mut self) -> Result<(usize, Option<String>)> {
        let used = self.state.on_this_freeze().map(|evaluation| evaluation.swaps + 1).max();
        self.present.swaps = used.or(self.state.freezes.last().map(|last| last.swaps)).unwrap_or(0);
        let (_, swapped_in) = self.present.after(self.present.swaps);
        self.state.freezes.push(self.present);
        self.state.write(&self.folder)?;
        Ok((self.state.freezes.len(), swapped_in))
    }

    pub fn drift(&self) -> Vec<Refreeze> {
        self.state.freezes.last().map(|frozen| frozen.drift(&self.present)).unwrap_or_default()
    }

    /// The evaluation of the arms as they are: the one that is under way, or the next.
    fn evaluation(&self) -> Result<Evaluation> {
        let compared = self.arms.iter().filter(|arm| arm.role != Role::Control);
        let identity = digest::of(&compared.map(|arm| &arm.digest).collect::<Vec<_>>());
        let known = self.state.on_this_freeze().find(|evaluation| evaluation.identity == identity);
        let mut demands = self.drift();
        if let Some(last) = self.state.on_this_freeze().last().filter(|_| known.is_none()) {
            demands.extend(evidence::demands_after(self, last)?);
        }
        if !demands.is_empty() {
            let demands: Vec<String> = demands.iter().map(Refreeze::to_string).collect();
            return Err(ProblemKind::State.error(
                tr!("the study needs a new freeze: {}", "再固定が必要です: {}", demands.join("; ")),
                tr!(
                    "add tasks or raise `repeats` if the noise is too large, then run `yonabe \
                     study freeze {}`; cells that still apply are reused",
                    "ばらつきが大きい場合はタスクか `repeats` を増やし、`yonabe study freeze {}` \
                     を実行してください（使えるセルは再利用します）",
                    shell_words::quote(&self.folder.to_string_lossy())
                ),
            ));
        }
        let earlier = self.state.on_this_freeze().count();
        let inherited = self.state.freezes.last().map_or(0, |frozen| frozen.swaps);
        Ok(known.cloned().unwrap_or(Evaluation {
            identity,
            freeze: self.state.freezes.len().max(1),
            number: earlier + 1,
            swaps: inherited + earlier / self.design.rotate_holdout_every as usize,
            rules: self.design.rules,
            arms: vec![],
        }))
    }

    /// All that bears on an arm's results besides the arm and the task.
    fn harness(&self, arm: &Arm, config: &Config) -> Result<Value> {
        let Design { backend, max_cell_usd, cell_minutes, harbor, .. } = &self.design;
        let variables = agent::layouts(|layout| layout.model_variables);
        let variables: Vec<_> = variables.map(|name| std::env::var(name).ok()).collect();
        Ok(match backend {
            Backend::Local => {
                let night = &config.night;
                let program = arm.agent.program();
                let settings = json!([
                    night.permission_mode,
                    night.sandbox,
                    night.pass_env,
                    arm.agent.settings.args
                ]);
                json!([version_of(program)?, max_cell_usd, cell_minutes, variables, settings])
            }
            _ => json!([
                backend,
                version_of(&backend.to_string())?,
                max_cell_usd,
                variables,
                harbor.environment,
                harbor.args
            ]),
        })
    }
}

impl Plan {
    /// `repeats` is in place of the file's.
    pub fn of(study: Study, repeats: Option<u32>, config: &Config, paths: &Paths) -> Result<Self> {
        let mut evaluation = study.evaluation()?;
        let (terms, _) = study.present.after(evaluation.swaps);
        let mut frozen_memory = Frozen::default();
        let mut memories = BTreeMap::new();
        for term in terms.iter().filter(|_| study.arms.iter().any(|arm| arm.memory)) {
            memories.insert(
                term.id.clone(),
                frozen_memory.known_at(&study.tasks[&term.id], &study.folder, config, paths)?,
            );
        }
        let mut cells = vec![];
        let mut harnesses = BTreeMap::new();
        evaluation.arms.clear();
        for (place, arm) in study.arms.iter().enumerate() {
            if !harnesses.contains_key(arm.agent.program()) {
                harnesses.insert(arm.agent.program(), study.harness(arm, config)?);
            }
            // An arm that equals an earlier one gets runs of its own, or it would be compared with itself.
            let twins =
                study.arms[..place].iter().filter(|earlier| earlier.digest == arm.digest).count();
            let arm_key = digest::of(&json!([arm.digest, harnesses[arm.agent.program()], twins]));
            let key = |task: &str| {
                digest::of(&json!([
                    arm_key,
                    task,
                    study.tasks[task].digest,
                    memories.get(task).filter(|_| arm.memory)
                ]))
            };
            let keys: BTreeMap<String, String> =
                terms.iter().map(|term| (term.id.clone(), key(&term.id))).collect();
            let runs = repeats.unwrap_or(study.design.repeats).max(if arm.role == Role::Baseline {
                BASELINE_RUNS
            } else {
                1
            });
            for (repeat, term) in
                (1..=runs).flat_map(|repeat| terms.iter().map(move |term| (repeat, term)))
            {
                let task = &study.tasks[&term.id];
                let mined_from = task
                    .origin
                    .source_repository
                    .as_ref()
                    .and_then(|path| Some(path.file_name()?.to_string_lossy().into()));
                let label = Label {
                    task: task.id.clone(),
                    task_digest: task.digest.clone(),
                    repository: term.repository.clone().or(mined_from),
                    configuration: format!("{}@{arm_key:.8}", arm.model_and_effort()),
                };
                cells.push(Cell {
                    id: cells::Id { key: keys[&term.id].clone(), repeat },
                    arm: place,
                    label,
                });
            }
            let Arm { name, role, digest, model, .. } = arm;
            evaluation.arms.push(Entrant {
                name: name.clone(),
                role: *role,
                digest: digest.clone(),
                model: model.clone(),
                runs,
                keys,
            });
        }
        Ok(Self {
            store: Cells::of(&study.folder),
            study,
            evaluation,
            terms,
            cells,
            memories,
            frozen_memory,
        })
    }

    pub fn missing(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| !self.store.is_done(&cell.id))
    }

    pub fn arm(&self, cell: &Cell) -> &Arm {
        &self.study.arms[cell.arm]
    }

    pub fn task(&self, cell: &Cell) -> &Task {
        &self.study.tasks[&cell.label.task]
    }

    /// Freezes the tasks, the memory and this evaluation's rules. It comes before the first cell.
    pub fn commit(&self) -> Result<()> {
        let mut state = State::read(&self.study.folder)?;
        if state.freezes.is_empty() {
            state.freezes.push(self.study.present.clone());
        }
        state.put_last(self.evaluation.clone());
        self.frozen_memory.keep()?;
        state.write(&self.study.folder)
    }
}

/// The tasks and their parts in the score, without their verifiers.
fn scoring(study: &Path, design: &Design) -> Result<Freeze> {
    let selection = match &design.selection {
        Some(path) => Selection::read(&file::place(study, path))?,
        None => {
            let mut ids = tasks::ids_in(&file::place(study, &design.tasks));
            ids.retain(|id| !design.holdout.contains(id));
            if ids.is_empty() {
                return Err(file::fault(
                    study,
                    "tasks",
                    &tr!(
                        "{} holds no tasks to run",
                        "{} に実行できるタスクがありません",
                        design.tasks.display()
                    ),
                    tr!(
                        "make some with `yonabe study mine`",
                        "`yonabe study mine` で作成してください"
                    ),
                ));
            }
            let terms =
                |some: &[String]| some.iter().map(|id| Term::uncalibrated(id, ids.len())).collect();
            Selection {
                tasks: terms(&ids),
                holdout: terms(&design.holdout),
                ..Selection::default()
            }
        }
    };
    Ok(Freeze {
        at: clock::now(),
        terms: selection.tasks,
        holdout: selection.holdout,
        metric: selection.metric,
        is_calibrated: design.selection.is_some(),
        verifiers: BTreeMap::new(),
        swaps: 0,
    })
}

fn version_of(program: &str) -> Result<String> {
    let mut command = process::command(program);
    let output = process::capture(
        command.arg("--version").env("HARBOR_TELEMETRY", "0"),
        Duration::from_secs(120),
    );
    output.and_then(|output| output.or_error(program)?.text()).map_err(|error| {
        ProblemKind::Environment.error(
            format!("{error:#}"),
            tr!(
                "install {program}, and put it on PATH",
                "{program} をインストールし、PATH に追加してください"
            ),
        )
    })
}
