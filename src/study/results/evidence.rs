//! A study's cells, gathered for a report.

use std::path::Path;

use anyhow::{Context, Result};

use super::cells::{self, Cells, Record};
use crate::config::expectation::{Expectation, Subject};
use crate::study::deltaselect::selection::Term;
use crate::study::design::state::{Entrant, Evaluation, State, Update};
use crate::study::judge::{
    Arm, Evidence, Expected, Gap, Outcome, Refreeze, Report, Role, Run, Test, Trace,
};
use crate::study::wording::dropped_tasks;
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

/// The runs that have this key, by repeat, with the expectations that each has met.
pub fn outcomes(cells: &Cells, key: &str, evaluation: &Evaluation) -> Result<Vec<(u32, Outcome)>> {
    let mut all = vec![];
    for (repeat, Record { mut outcome, .. }) in cells.numbered(key)? {
        let id = cells::Id { key: key.into(), repeat };
        for (name, expectation) in &evaluation.expectations {
            let finding = cells.finding(&id, &expectation.subject.key())?;
            outcome.met.extend(finding.map(|it| (name.clone(), it.is_found != expectation.never)));
        }
        outcome.changed_files = cells.diff(&id).metadata().ok().map(|diff| diff.len() > 0);
        all.push((repeat, outcome));
    }
    Ok(all)
}

pub(super) fn gather(folder: &Path, state: &State, evaluation: &Evaluation) -> Result<Evidence> {
    let cells = Cells::of(folder);
    let freeze = &state.freezes[evaluation.freeze - 1];
    let (mut terms, swapped_in) = evaluation.terms(freeze);
    let is_on_tests = evaluation.is_on_tests();
    if !is_on_tests {
        terms = terms.iter().map(|term| Term::uncalibrated(&term.id, terms.len())).collect();
    }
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
    let has_same_arms = |other: &Evaluation| {
        let digests =
            |it: &Evaluation| Vec::from_iter(it.arms.iter().map(|arm| arm.digest.clone()));
        digests(other) == digests(evaluation)
    };
    let is_earlier = |other: &&Evaluation| (other.freeze, other.number) < (*frozen, *number);
    let mut earlier = state.evaluations.iter().filter(is_earlier);
    if earlier.any(|other| other.identity != *identity && has_same_arms(other)) {
        warnings.push(tr!(
            "What counts as a gain was changed after results were known.",
            "結果が出た後で、何を向上とするかが変更されています。"
        ));
    }
    warnings.extend(evaluation.update.as_ref().and_then(|update| mixed_versions(state, update)));
    warnings.extend(dropped_tasks(&evaluation.dropped));
    let expected = |(name, expectation): (&String, &Expectation)| Expected {
        name: name.clone(),
        meaning: expectation.to_string(),
        is_gain: expectation.gain,
        forbids_files: expectation.never && matches!(expectation.subject, Subject::File(_)),
    };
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
        is_calibrated: freeze.is_calibrated && is_on_tests,
        expectations: evaluation.expectations.iter().map(expected).collect(),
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

fn mixed_versions(state: &State, Update { from, to, .. }: &Update) -> Option<String> {
    let is_mixed = |it: &Update| it.from == *from && it.is_kept == Some(true);
    state.updates.values().any(is_mixed).then(|| {
        tr!(
            "Runs are from the agent's versions {from} to {to}. A few fresh runs of the baseline \
             agreed with the old ones, which rules out only a large change.",
            "エージェントの {from} から {to} までの実行が混ざっています。\
             ベースラインの少数の再実行は以前と一致しましたが、\
             否定できるのは大きな変化だけです。"
        )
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
            all.add(cells, evaluation, entrant, begun)?;
        }
        Ok(all)
    }

    fn add(
        &mut self,
        cells: &Cells,
        evaluation: &Evaluation,
        entrant: &Entrant,
        begun: u32,
    ) -> Result<()> {
        let mut arm = Arm::new(entrant.name.clone(), entrant.role);
        for (task, key) in &entrant.keys {
            for (repeat, outcome) in outcomes(cells, key, evaluation)? {
                let id = cells::Id { key: key.clone(), repeat };
                let [diff, log] = [cells.diff(&id), cells.agent_log(&id)]
                    .map(|path| path.exists().then_some(path));
                self.traces.push(Trace {
                    task: task.clone(),
                    arm: entrant.name.clone(),
                    repeat,
                    f2p: outcome.f2p(),
                    met: outcome.met.clone(),
                    diff,
                    log,
                });
                let mut gains = evaluation.gains().map(|(name, _)| name);
                let ungraded = gains.find(|name| !outcome.met.contains_key(*name));
                self.gaps.extend(ungraded.filter(|_| repeat <= begun).map(|name| Gap {
                    task: task.clone(),
                    arm: entrant.name.clone(),
                    cause: tr!("{name} is not graded yet", "{name} は未採点です"),
                }));
                arm.add([Run { task: task.clone(), outcome }]);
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
