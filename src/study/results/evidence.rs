//! A study's cells, gathered for a report.

use std::path::Path;

use anyhow::{Context, Result};

use super::cells::{self, Cells};
use crate::study::design::state::{Entrant, Evaluation, State};
use crate::study::judge::{Arm, Evidence, Gap, Refreeze, Report, Role, Run, Test, Trace};
use crate::text::tr;

/// Of the evaluation that was run last, even if its arms were never in study.toml.
pub fn of_last_run(folder: &Path) -> Result<Evidence> {
    let state = State::read(folder)?;
    gather(folder, &state, state.evaluations.last().context("nothing has been run")?)
}

/// What an evaluation's results say against trying another candidate on the same freeze.
pub fn demands_after(
    folder: &Path,
    state: &State,
    evaluation: &Evaluation,
) -> Result<Vec<Refreeze>> {
    let evidence = gather(folder, state, evaluation)?;
    // One that was given up half way has shown nothing.
    let is_whole = evidence
        .arms
        .iter()
        .filter(|arm| arm.role != Role::Control)
        .all(|arm| evidence.gaps.iter().all(|gap| gap.arm != arm.name));
    Ok(if is_whole {
        Report::of(evidence, &Test::Permutation)?.refreeze().to_vec()
    } else {
        vec![]
    })
}

pub(super) fn gather(folder: &Path, state: &State, evaluation: &Evaluation) -> Result<Evidence> {
    let cells = Cells::of(folder);
    let freeze = &state.freezes[evaluation.freeze - 1];
    let (terms, swapped_in) = freeze.after(evaluation.swaps);
    let Gathered { arms, gaps, mut traces } = Gathered::of(&cells, evaluation)?;
    traces.sort_by(|a, b| a.task.cmp(&b.task));
    let Evaluation { number, freeze: frozen, identity, rules, .. } = evaluation;
    let was_stricter = |earlier: &Evaluation| {
        earlier.rules.max_f2p_drop_pp < rules.max_f2p_drop_pp
            || earlier.rules.max_cost_rise_percent < rules.max_cost_rise_percent
            || earlier.identity == *identity && earlier.rules != *rules
    };
    let mut warnings = vec![];
    if state.evaluations.iter().any(was_stricter) {
        warnings.push(tr!(
            "The rules were changed after results were known.",
            "結果が出た後で、判定ルールが変更されています。"
        ));
    }
    let resolved = |arm: &Arm| arm.outcomes().filter_map(|run| run.model.clone()).max();
    for (entrant, arm) in evaluation
        .arms
        .iter()
        .zip(&arms)
        .filter(|(entrant, _)| entrant.model == evaluation.arms[0].model)
    {
        if let Some((ours, theirs)) =
            resolved(arm).zip(resolved(&arms[0])).filter(|(ours, theirs)| ours != theirs)
        {
            warnings.push(tr!(
                "{} ran on {ours}, and the baseline on {theirs}. Name a model by its full id.",
                "{} は {ours}、ベースラインは {theirs} で実行されました。モデルは完全な ID \
                 で指定してください。",
                entrant.name
            ));
        }
    }
    let name = folder.file_name().unwrap_or_default().display();
    Ok(Evidence {
        title: tr!(
            "Study {name}: evaluation {number} of freeze {frozen}",
            "スタディ {name}: 固定 {frozen} の評価 {number}"
        ),
        metric: freeze.metric,
        is_calibrated: freeze.is_calibrated,
        rules: *rules,
        swapped_in: swapped_in.into_iter().collect(),
        is_frozen: true,
        refreeze: vec![],
        arms,
        terms,
        gaps,
        traces,
        warnings,
    })
}

#[derive(Default)]
struct Gathered {
    arms: Vec<Arm>,
    gaps: Vec<Gap>,
    traces: Vec<Trace>,
}

impl Gathered {
    fn of(cells: &Cells, evaluation: &Evaluation) -> Result<Self> {
        let mut all = Self::default();
        let candidates = evaluation.arms.iter().filter(|arm| arm.role == Role::Candidate);
        let compared = candidates.map(|arm| passes_begun(cells, arm)).max().unwrap_or(0);
        for entrant in &evaluation.arms {
            // A study can stop after any pass, so only one that has begun can have gaps.
            let begun = match entrant.role {
                Role::Baseline => compared.max(1),
                Role::Candidate => passes_begun(cells, entrant).max(1),
                Role::Control => passes_begun(cells, entrant),
            };
            all.add(cells, entrant, begun)?;
        }
        Ok(all)
    }

    fn add(&mut self, cells: &Cells, entrant: &Entrant, begun: u32) -> Result<()> {
        let mut arm = Arm::new(entrant.name.clone(), entrant.role);
        for (task, key) in &entrant.keys {
            for (repeat, record) in cells.numbered(key)? {
                let id = cells::Id { key: key.clone(), repeat };
                let [diff, log] = [cells.diff(&id), cells.agent_log(&id)]
                    .map(|path| path.exists().then_some(path));
                let f2p = record.outcome.f2p();
                let name = entrant.name.clone();
                self.traces.push(Trace { task: task.clone(), arm: name, repeat, f2p, diff, log });
                arm.add([Run { task: task.clone(), outcome: record.outcome }]);
            }
        }
        let known = self.gaps.len();
        for (task, key) in &entrant.keys {
            let ids = (1..=entrant.runs.min(begun + 1))
                .map(|repeat| cells::Id { key: key.clone(), repeat });
            for id in ids.filter(|id| !cells.is_done(id)) {
                let cause = match cells.fault(&id)? {
                    Some(fault) => tr!("fault: {fault}", "障害: {fault}"),
                    None if id.repeat <= begun => tr!("not run to its end yet", "未完了"),
                    None => continue,
                };
                self.gaps.push(Gap { task: task.clone(), arm: entrant.name.clone(), cause });
            }
        }
        // A control that was never called for is no part of the report.
        if begun > 0 || self.gaps.len() > known {
            self.arms.push(arm);
        }
        Ok(())
    }
}

fn passes_begun(cells: &Cells, entrant: &Entrant) -> u32 {
    let has_run = |repeat: u32| {
        entrant.keys.values().any(|key| cells.is_done(&cells::Id { key: key.clone(), repeat }))
    };
    (1..=entrant.runs).take_while(|repeat| has_run(*repeat)).last().unwrap_or(0)
}
