//! The evaluation that was run last, with what has been spent and changed since.

use std::path::Path;

use anyhow::Result;
use jiff::Timestamp;

use super::cells::Cells;
use super::evidence::gather;
use crate::config::Config;
use crate::quota::ledger;
use crate::store::Db;
use crate::study::design::arm::Arm;
use crate::study::design::file;
use crate::study::design::state::{Evaluation, State};
use crate::study::design::study::Study;
use crate::study::judge::Evidence;
use crate::study::wording::usd;
use crate::text::{ProblemKind, tr};

/// It can be had whatever has become of the files.
pub fn evidence(path: &Path, db: &Db, config: &Config) -> Result<Evidence> {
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
    evidence.warnings.extend(unaccounted(&folder, db)?);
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

/// What the ledger has for the study beyond the known costs of its results.
fn unaccounted(folder: &Path, db: &Db) -> Result<Option<String>> {
    let cells = Cells::of(folder);
    let records = cells.all()?;
    let costs = || records.iter().map(|record| record.outcome.usd());
    let entered =
        ledger::of_purpose_since(db, &file::ledger_purpose(folder), Timestamp::UNIX_EPOCH)?;
    let rest = entered - costs().flatten().chain(cells.grading_costs()).sum::<f64>();
    let dollars = usd(rest);
    // No cap holds an agent that reports no cost, so the caps are no upper bound.
    let warning = if costs().any(|cost| cost.is_none()) {
        tr!(
            "{dollars} was counted against the budgets for runs whose cost is unknown, or that \
             gave no result. What they cost may be more or less.",
            "費用不明の実行や結果が出なかった実行のために、予算から {dollars} を計上しました。\
             実際の費用とは異なります。"
        )
    } else {
        tr!(
            "Up to {dollars} more went on runs that gave no result, or whose cost is unknown.",
            "ほかに、結果が出なかった実行や費用不明の実行に最大 {dollars} かかっています。"
        )
    };
    Ok((rest > 1e-6).then_some(warning))
}

fn changes_since(study: &Study, evaluation: &Evaluation) -> Vec<String> {
    let is_unchanged = |arm: &&Arm| {
        evaluation.arms.iter().any(|ran| (&ran.name, &ran.digest) == (&arm.name, &arm.digest))
    };
    let edited = study.arms.iter().filter(|arm| !is_unchanged(arm));
    let edited = edited.map(|arm| {
        tr!("{} has changed since these runs.", "{} はこの実行の後で変更されています。", arm.name)
    });
    edited.chain(study.frozen_rules_notice(evaluation)).collect()
}
