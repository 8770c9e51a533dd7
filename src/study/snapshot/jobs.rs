//! A snapshot from the job folders of Harbor and Pier.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::Result;

use super::gather::{Gatherer, Trial};
use super::trial::{self, TrialResult};
use crate::text::{ProblemKind, tr};

pub(super) fn read(folder: &Path, gatherer: &mut Gatherer) -> Result<()> {
    let trials = trial::all_below(folder)?;
    let mut set_ups = BTreeMap::<String, BTreeSet<String>>::new();
    for (_, trial) in &trials {
        set_ups.entry(trial.model_and_effort()).or_default().insert(trial.set_up());
    }
    // One model with another agent or other skills is another configuration.
    let config = |trial: &TrialResult| match trial.model_and_effort() {
        plain if set_ups[&plain].len() == 1 => plain,
        shared => format!("{shared}@{}", trial.set_up()),
    };
    let mut seen = BTreeMap::new();
    for (number, (path, trial)) in (1..).zip(&trials) {
        let config = config(trial);
        if let Some(first) = seen.insert((config.clone(), &trial.trial_name), path) {
            return Err(ProblemKind::Input.error(
                tr!(
                    "{} is a duplicate of {}",
                    "{} は {} と重複しています",
                    path.display(),
                    first.display()
                ),
                tr!(
                    "move one of the two copies of that job elsewhere",
                    "ジョブのコピーのどちらかを別の場所に移してください"
                ),
            ));
        }
        gatherer.name = path.display().to_string();
        let fault = trial.fault();
        gatherer.add(&Trial {
            task: trial.task(),
            config: &config,
            order: number,
            row: 1,
            results: trial.results(),
            cost: trial.usage().cost_usd,
            fault,
            counts_for_full_score: fault.is_none(),
        })?;
    }
    gatherer.name = folder.display().to_string();
    Ok(())
}
