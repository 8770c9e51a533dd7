//! After a small update of the agent, a few fresh runs of the baseline say whether the earlier
//! cells still count.

use std::collections::VecDeque;

use anyhow::Result;

use super::grading::Grading;
use super::progress::Progress;
use super::{Runner, budget};
use crate::stats::{mean, variance};
use crate::study::design::plan::{Cell, Plan};
use crate::study::design::state::{State, Update};
use crate::study::judge::Outcome;
use crate::study::results::evidence;
use crate::text::tr;

pub const FRESH_RUNS: usize = 3;
/// In standard errors. Each measure discards sound cells about one time in twenty.
const BOUND: f64 = 2.0;
/// The least variance that is believed of a share, and of the logarithm of a cost.
const SHARE_VARIANCE: f64 = 0.05;
const COST_VARIANCE: f64 = 0.05;

/// A task's earlier runs, and its fresh one.
type Rerun = (Vec<Outcome>, Outcome);

/// Whether the earlier cells are kept. `None` if the fresh runs could not be made.
pub fn try_out(runner: &Runner, fresh: &Plan, progress: &mut Progress) -> Result<Option<bool>> {
    let old = runner.plan;
    let Some(update) = &old.evaluation.update else { return Ok(Some(true)) };
    let Update { from, to, .. } = update;
    let remember = |is_kept| {
        let mut state = State::read(&old.study.folder)?;
        state.updates.insert(fresh.baseline_key.clone(), Update { is_kept, ..update.clone() });
        state.write(&old.study.folder)
    };
    remember(None)?;
    (runner.tell)(&tr!(
        "the agent is now {to}, so the baseline runs again to see if the cells of {from} \
         still count",
        "エージェントが {to} になったため、{from} のセルを使えるか\
         ベースラインを再実行して確かめます"
    ));
    let runner = Runner { plan: fresh, ..*runner };
    let firsts = |plan: &'_ Plan| -> Vec<Cell> {
        plan.cells.iter().filter(|cell| cell.arm == 0 && cell.id.repeat == 1).cloned().collect()
    };
    let mut pairs = Vec::from_iter(firsts(old).into_iter().zip(firsts(fresh)));
    pairs.retain(|(earlier, _)| old.store.is_done(&earlier.id));
    let mut reruns = vec![];
    let mut grading = Grading::default();
    for (earlier, cell) in pairs.iter().take(FRESH_RUNS) {
        if !fresh.store.is_done(&cell.id) {
            match budget::next_batch(&runner, &VecDeque::from([cell]), progress.spent_usd)? {
                Err(halt) => progress.halt = Some(halt),
                Ok(batch) => runner.run_batch(batch, vec![cell], &mut VecDeque::new(), progress)?,
            }
        }
        grading.grade(&runner, [earlier, cell], progress)?;
        let outcomes = |cell: &Cell| evidence::outcomes(&old.store, &cell.id.key, &old.evaluation);
        let Some((_, run)) = outcomes(cell)?.pop().filter(|_| progress.halt.is_none()) else {
            return Ok(None);
        };
        reruns.push((outcomes(earlier)?.into_iter().map(|(_, run)| run).collect(), run));
    }
    let is_kept = agree(&reruns);
    remember(Some(is_kept))?;
    (runner.tell)(&match is_kept {
        true => tr!(
            "the fresh runs agree, so the cells are kept",
            "結果が一致したため、セルを引き続き使います"
        ),
        false => tr!(
            "the fresh runs differ, so the study starts anew",
            "結果が異なるため、最初から実行し直します"
        ),
    });
    Ok(Some(is_kept))
}

fn agree(reruns: &[Rerun]) -> bool {
    let has_same_model = reruns.iter().all(|(old, new)| old.iter().any(|it| it.model == new.model));
    let mut names = reruns.iter().flat_map(|(_, run)| run.met.keys());
    has_same_model
        && is_steady(reruns, SHARE_VARIANCE, Outcome::f2p)
        && is_steady(reruns, COST_VARIANCE, |run| run.usd().filter(|it| *it > 0.0).map(f64::ln))
        && names.all(|name| is_steady(reruns, SHARE_VARIANCE, |run| run.meets(name)))
}

fn is_steady(reruns: &[Rerun], least: f64, of: impl Fn(&Outcome) -> Option<f64>) -> bool {
    let mut shift = 0.0;
    let mut noise = 0.0;
    for (old, new) in reruns {
        let old = Vec::from_iter(old.iter().filter_map(&of));
        if let Some(new) = of(new).filter(|_| !old.is_empty()) {
            shift += new - mean(old.iter().copied());
            noise += variance(&old).unwrap_or(0.0).max(least) * (1.0 + 1.0 / old.len() as f64);
        }
    }
    shift.abs() <= BOUND * f64::sqrt(noise)
}
