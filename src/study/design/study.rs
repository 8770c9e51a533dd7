//! A study as its files are now, and the evaluation that they call for.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::arm::Arm;
use super::arm_agent;
use super::file::{self, Design};
use super::state::{Evaluation, Freeze, State};
use crate::agent::Agent;
use crate::config::expectation::Expectation;
use crate::config::{Config, Paths};
use crate::study::deltaselect::selection::{Selection, Term};
use crate::study::judge::{Refreeze, Role};
use crate::study::results::cells::Cells;
use crate::study::results::{evidence, uninformative};
use crate::study::tasks::{self, Task};
use crate::system::{clock, digest, files};
use crate::text::{ProblemKind, tr};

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
        for arm in &arms {
            if let Some((cause, hint)) = arm_agent::unfit_for(&arm.agent, design.backend) {
                return Err(file::fault(
                    &folder,
                    &format!("arms.{}.agent", arm.name),
                    &cause,
                    hint,
                ));
            }
        }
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

    /// The agent that grades rubrics, and its model.
    pub fn grader(&self, config: &Config) -> Result<(Agent, Option<String>)> {
        let baseline = &self.arms[0];
        let name = self.design.grader.agent.as_ref().unwrap_or(&baseline.agent.name);
        let agent = arm_agent::named(config, name).filter(|it| it.capabilities().can_read_only);
        let agent = agent.ok_or_else(|| {
            let cause =
                tr!("`{name}` cannot grade a rubric", "`{name}` はルーブリックを採点できません");
            let hint = tr!("name a built-in agent", "組み込みのエージェントを指定してください");
            file::fault(&self.folder, "grader.agent", &cause, hint)
        })?;
        let usual = baseline.model.clone().filter(|_| *name == baseline.agent.name);
        Ok((agent, self.design.grader.model.clone().or(usual)))
    }

    /// Where its cells run. The path tells an agent nothing of the study or its arm.
    pub fn workplace(&self, paths: &Paths) -> PathBuf {
        files::resolve(&paths.cells(&digest::of(&self.folder.to_string_lossy())))
    }

    /// Freezes the tasks as they are, with one more hold-out swapped in if the last freeze was
    /// used.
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
    pub(super) fn evaluation(&self) -> Result<Evaluation> {
        let compared = self.arms.iter().filter(|arm| arm.role != Role::Control);
        let gain = |it: &Expectation| digest::of(&(&it.subject, it.never));
        let gains = BTreeSet::from_iter(self.design.gains().map(gain));
        let parts = compared.map(|arm| &arm.digest).chain(&gains);
        let identity = digest::of(&parts.collect::<Vec<_>>());
        let known = self.state.on_this_freeze().find(|evaluation| evaluation.identity == identity);
        let mut demands = self.drift();
        if let Some(last) = self.state.on_this_freeze().last().filter(|_| known.is_none()) {
            demands.extend(evidence::demands_after(&self.folder, &self.state, last)?);
        }
        // The noise of one measure says nothing of another.
        let has_new_measure =
            self.state.on_this_freeze().last().is_some_and(|last| {
                BTreeSet::from_iter(last.gains().map(|(_, it)| gain(it))) != gains
            });
        if self.design.is_unattended || has_new_measure {
            demands.retain(|demand| !matches!(demand, Refreeze::NoiseExceedsEffect(_)));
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
        let expectations = self.design.expectations.clone();
        if let Some(known) = known {
            let dropped = known.dropped.iter().filter(|_| self.design.drop_uninformative);
            return Ok(Evaluation {
                expectations,
                dropped: dropped.cloned().collect(),
                ..known.clone()
            });
        }
        let earlier = self.state.on_this_freeze().count();
        let inherited = self.state.freezes.last().map_or(0, |frozen| frozen.swaps);
        let swaps = inherited + earlier / self.design.rotate_holdout_every as usize;
        Ok(Evaluation {
            identity,
            freeze: self.state.freezes.len().max(1),
            number: earlier + 1,
            swaps,
            rules: self.design.rules,
            arms: vec![],
            expectations,
            dropped: self.uninformative(swaps)?,
            update: None,
        })
    }

    /// A selection has been ranked already, and the tests say nothing about an expectation.
    fn uninformative(&self, swaps: usize) -> Result<Vec<String>> {
        if !self.design.drop_uninformative
            || self.present.is_calibrated
            || !self.design.is_on_tests()
        {
            return Ok(vec![]);
        }
        let tasks =
            Vec::from_iter(self.present.after(swaps).0.iter().map(|it| &self.tasks[&it.id]));
        uninformative::among(&tasks, &self.state, &Cells::of(&self.folder))
    }

    pub fn frozen_rules_notice(&self, evaluation: &Evaluation) -> Option<String> {
        (self.design.rules != evaluation.rules).then(|| {
            tr!(
                "The rules in study.toml have changed since this candidate first ran. The \
                 verdict follows the frozen ones.",
                "この候補の最初の実行の後で study.toml の判定ルールが変わっています。\
                 判定は固定済みのルールに従います。"
            )
        })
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
