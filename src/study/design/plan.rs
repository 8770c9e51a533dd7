//! The cells that a study's next evaluation consists of, and their keys.

use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arm::Arm;
use super::arm_memory::Frozen;
use super::file::{Backend, Design};
use super::state::{Entrant, Evaluation, State, Update};
use super::study::Study;
use super::update;
use crate::agent::{self, Agent};
use crate::config::{Config, Paths};
use crate::study::deltaselect::selection::Term;
use crate::study::judge::Role;
use crate::study::judge::looks::{LOOKS, MAX_PASSES};
use crate::study::results::cells::{self, Cells, Label};
use crate::study::tasks::Task;
use crate::system::{digest, process};
use crate::text::{ProblemKind, tr};

/// With a single repeat, the baseline runs again to show the noise.
const BASELINE_RUNS: u32 = 2;
/// The control is only there for reference.
const CONTROL_RUNS: u32 = 2;

/// What a command asks for beyond the study's file.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Size {
    pub repeats: Option<u32>,
    pub control: bool,
}

pub struct Plan {
    pub study: Rc<Study>,
    pub evaluation: Evaluation,
    pub terms: Vec<Term>,
    /// With the file's repeats, if the command names none.
    pub size: Size,
    /// It asks for more repeats than before, and so goes on after a decision.
    pub is_extended: bool,
    /// All that it could come to, in the order in which they run: each task in all arms together.
    pub cells: Vec<Cell>,
    pub store: Cells,
    /// By task, if an arm has memory.
    pub memories: BTreeMap<String, String>,
    /// While an update of the agent is untried: the same plan without the earlier version's cells.
    pub fresh: Option<Box<Plan>>,
    /// The baseline's, before the task's is added.
    pub baseline_key: String,
    frozen_memory: Rc<Frozen>,
}

#[derive(Clone)]
pub struct Cell {
    pub id: cells::Id,
    pub arm: usize,
    pub label: Label,
}

impl Cell {
    /// Whether it is the same run of the same task, in any arm.
    pub fn is_beside(&self, other: &Self) -> bool {
        self.id.repeat == other.id.repeat && self.label.task == other.label.task
    }
}

/// What the cells' keys are made of.
struct Parts {
    study: Rc<Study>,
    size: Size,
    memories: BTreeMap<String, String>,
    frozen_memory: Rc<Frozen>,
    /// By agent.
    harnesses: BTreeMap<String, Value>,
}

impl Parts {
    /// `version` stands in for that of the baseline's agent.
    fn arm_key(&self, place: usize, version: Option<&str>) -> String {
        let arms = &self.study.arms;
        let arm = &arms[place];
        let mut harness = self.harnesses[&arm.agent.name].clone();
        if let Some(version) = version.filter(|_| arm.agent.name == arms[0].agent.name) {
            harness[0] = version.into();
        }
        // An arm that equals an earlier one gets runs of its own, or it would be compared with
        // itself.
        let twins = arms[..place].iter().filter(|earlier| earlier.digest == arm.digest).count();
        digest::of(&json!([arm.digest, harness, twins]))
    }

    fn cell_key(&self, arm: &Arm, arm_key: &str, task: &str) -> String {
        let memory = self.memories.get(task).filter(|_| arm.memory);
        digest::of(&json!([arm_key, task, self.study.tasks[task].digest, memory]))
    }

    fn update(&self, terms: &[Term]) -> Option<Update> {
        let Study { arms, design, state, folder, .. } = &*self.study;
        let version = self.harnesses[&arms[0].agent.name][0].as_str();
        let version = version.filter(|_| design.backend == Backend::Local)?;
        let store = Cells::of(folder);
        let has_cells = |arm_key: &str| {
            let mut keys = terms.iter().map(|term| self.cell_key(&arms[0], arm_key, &term.id));
            keys.any(|key| store.is_done(&cells::Id { key, repeat: 1 }))
        };
        update::find(state, version, |version| self.arm_key(0, Some(version)), has_cells)
    }
}

impl Plan {
    pub fn of(study: Study, size: Size, config: &Config, paths: &Paths) -> Result<Self> {
        let evaluation = study.evaluation()?;
        let size = Size { repeats: size.repeats.or(study.design.repeats), ..size };
        let (terms, _) = evaluation.terms(&study.present);
        let mut frozen_memory = Frozen::default();
        let mut memories = BTreeMap::new();
        for term in terms.iter().filter(|_| study.arms.iter().any(|arm| arm.memory)) {
            memories.insert(
                term.id.clone(),
                frozen_memory.known_at(&study.tasks[&term.id], &study.folder, config, paths)?,
            );
        }
        let mut harnesses = BTreeMap::new();
        for Arm { agent, .. } in &study.arms {
            if !harnesses.contains_key(&agent.name) {
                harnesses.insert(agent.name.clone(), harness(&study.design, agent, config)?);
            }
        }
        let frozen_memory = Rc::new(frozen_memory);
        let parts = Parts { study: Rc::new(study), size, memories, frozen_memory, harnesses };
        let update = parts.update(&terms).filter(|update| update.is_kept != Some(false));
        let is_untried = update.as_ref().is_some_and(|update| update.is_kept.is_none());
        let plan = |update| Self::from(&parts, Evaluation { update, ..evaluation.clone() });
        Ok(Self { fresh: is_untried.then(|| plan(None).into()), ..plan(update) })
    }

    fn from(parts: &Parts, mut evaluation: Evaluation) -> Self {
        let Parts { study, size, .. } = parts;
        let most = size.repeats.unwrap_or(MAX_PASSES);
        let is_extended = evaluation.arms.get(1).is_some_and(|candidate| candidate.runs < most);
        let (terms, _) = evaluation.terms(&study.present);
        let version = evaluation.update.as_ref().map(|update| update.from.clone());
        let mut cells = vec![];
        evaluation.arms.clear();
        for (place, arm) in study.arms.iter().enumerate() {
            let arm_key = parts.arm_key(place, version.as_deref());
            let key = |task: &str| parts.cell_key(arm, &arm_key, task);
            let keys: BTreeMap<String, String> =
                terms.iter().map(|term| (term.id.clone(), key(&term.id))).collect();
            let runs = match arm.role {
                Role::Baseline => most.max(BASELINE_RUNS),
                Role::Candidate => most,
                Role::Control if size.control => size.repeats.unwrap_or(CONTROL_RUNS),
                Role::Control => most.min(CONTROL_RUNS),
            };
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
        let at_once = study.design.cells_at_once();
        let group = |cell: &Cell| {
            terms.iter().position(|term| term.id == cell.label.task).map(|place| place / at_once)
        };
        cells.sort_by_cached_key(|cell| (cell.id.repeat, group(cell), cell.arm));
        Self {
            size: *size,
            is_extended,
            store: Cells::of(&study.folder),
            study: study.clone(),
            evaluation,
            terms,
            cells,
            memories: parts.memories.clone(),
            fresh: None,
            baseline_key: parts.arm_key(0, version.as_deref()),
            frozen_memory: parts.frozen_memory.clone(),
        }
    }

    pub fn missing(&self) -> impl Iterator<Item = &Cell> {
        self.cells.iter().filter(|cell| !self.store.is_done(&cell.id))
    }

    /// The numbers of passes after which it looks at the results, and the last.
    pub fn steps(&self) -> impl DoubleEndedIterator<Item = u32> + use<> {
        let last = self.size.repeats.unwrap_or(MAX_PASSES).max(BASELINE_RUNS);
        LOOKS.into_iter().filter(move |look| *look < last).chain([last])
    }

    /// Whether `cell` is among the first `passes`. The control is only if it was asked for.
    pub fn is_due(&self, cell: &Cell, passes: u32) -> bool {
        cell.id.repeat <= passes && (self.size.control || self.arm(cell).role != Role::Control)
    }

    pub fn cell(&self, id: &cells::Id) -> Option<&Cell> {
        self.cells.iter().find(|cell| cell.id == *id)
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

/// All that bears on an arm's results besides the arm and the task. A local agent's version is
/// first.
fn harness(design: &Design, agent: &Agent, config: &Config) -> Result<Value> {
    let Design { backend, max_cell_usd, cell_minutes, harbor, .. } = design;
    let variables = agent::layouts(|layout| layout.model_variables);
    let variables: Vec<_> = variables.map(|name| std::env::var(name).ok()).collect();
    Ok(match backend {
        Backend::Local => {
            let night = &config.night;
            // What a custom agent is belongs to its arm.
            let is_built_in = agent.custom_command().is_none();
            let version = is_built_in.then(|| version_of(agent.program())).transpose()?;
            let settings =
                json!([night.permission_mode, night.sandbox, night.pass_env, agent.settings.args]);
            let mut parts = vec![json!(version), json!(max_cell_usd), json!(cell_minutes)];
            parts.extend([json!(variables), settings]);
            parts.extend(design.shell_commands().into_iter().map(Value::from));
            parts.into()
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
