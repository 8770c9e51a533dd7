//! A study's cells, gathered for a report.

use std::path::Path;

use anyhow::{Context, Result};
use jiff::Timestamp;

use super::cells::{self, Cells};
use crate::config::Config;
use crate::quota::ledger;
use crate::store::Db;
use crate::study::design::file;
use crate::study::design::plan::Study;
use crate::study::design::state::{Evaluation, State};
use crate::study::judge::{Arm, Evidence, Gap, Refreeze, Report, Role, Run, Test};
use crate::study::{run, usd};
use crate::text::{ProblemKind, tr};

/// Of the evaluation that was run last, whatever has become of the files since.
pub fn read(path: &Path, db: &Db, config: &Config) -> Result<Evidence> {
    let folder = file::locate(path)?;
    let state = State::read(&folder)?;
    let Some(last) = state.evaluations.last() else {
        return Err(ProblemKind::State.error(
            tr!("nothing has been run in {}", "{} ではまだ何も実行していません", folder.display()),
            tr!(
                "start with `yonabe study run DIR --dry-run`",
                "まず `yonabe study run DIR --dry-run` を実行してください"
            ),
        ));
    };
    let mut evidence = gather(&folder, &state, last)?;
    let finished: f64 =
        Cells::of(&folder).all()?.iter().filter_map(|record| record.outcome.usd()).sum();
    let lost =
        ledger::of_purpose_since(db, &run::purpose(&folder), Timestamp::UNIX_EPOCH)? - finished;
    if lost > 1e-6 {
        evidence.warnings.push(tr!(
            "Up to {} more went on runs that gave no result, or whose cost is unknown.",
            "ほかに、結果が出なかった実行や費用不明の実行に最大 {} かかっています。",
            usd(lost)
        ));
    }
    match Study::read(&folder, config) {
        Ok(study) => {
            evidence.warnings.extend(changes_since(&study, last));
            evidence.refreeze.extend(study.drift());
        }
        Err(error) => evidence.warnings.push(tr!(
            "The study cannot be run as it is now: {error:#}",
            "現在の設定では実行できません: {error:#}"
        )),
    }
    Ok(evidence)
}

/// The same with no word on the study's files, for arms that are not in them.
pub fn of_last_run(folder: &Path) -> Result<Evidence> {
    let state = State::read(folder)?;
    gather(folder, &state, state.evaluations.last().context("nothing has been run")?)
}

/// What an evaluation's results say against trying another candidate on the same freeze.
pub fn demands_after(study: &Study, evaluation: &Evaluation) -> Result<Vec<Refreeze>> {
    let evidence = gather(&study.folder, &study.state, evaluation)?;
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

fn gather(folder: &Path, state: &State, evaluation: &Evaluation) -> Result<Evidence> {
    let cells = Cells::of(folder);
    let freeze = &state.freezes[evaluation.freeze - 1];
    let (terms, swapped_in) = freeze.after(evaluation.swaps);
    let mut arms = vec![];
    let mut gaps = vec![];
    for entrant in &evaluation.arms {
        let mut runs = vec![];
        for (task, key) in &entrant.keys {
            runs.extend(
                cells
                    .records(key)?
                    .into_iter()
                    .map(|record| Run { task: task.clone(), outcome: record.outcome }),
            );
            let ids = (1..=entrant.runs).map(|repeat| cells::Id { key: key.clone(), repeat });
            for id in ids.filter(|id| !cells.is_done(id)) {
                let cause =
                    cells.fault(&id)?.map_or(tr!("not run to its end yet", "未完了"), |fault| {
                        tr!("fault: {fault}", "障害: {fault}")
                    });
                gaps.push(Gap { task: task.clone(), arm: entrant.name.clone(), cause });
            }
        }
        let mut arm = Arm::new(entrant.name.clone(), entrant.role);
        arm.add(runs);
        arms.push(arm);
    }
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
        warnings,
    })
}

fn changes_since(study: &Study, evaluation: &Evaluation) -> Vec<String> {
    let is_unchanged = |arm: &&crate::study::design::arm::Arm| {
        evaluation.arms.iter().any(|ran| (&ran.name, &ran.digest) == (&arm.name, &arm.digest))
    };
    let edited = study.arms.iter().filter(|arm| !is_unchanged(arm));
    let edited = edited.map(|arm| {
        tr!("{} has changed since these runs.", "{} はこの実行の後で変更されています。", arm.name)
    });
    edited.chain(frozen_rules_notice(study, evaluation)).collect()
}

pub fn frozen_rules_notice(study: &Study, evaluation: &Evaluation) -> Option<String> {
    (study.design.rules != evaluation.rules).then(|| {
        tr!(
            "The rules in study.toml have changed since this candidate first ran. The verdict \
             follows the frozen ones.",
            "この候補の最初の実行の後で study.toml の判定ルールが変わっています。\
             判定は固定済みのルールに従います。"
        )
    })
}
