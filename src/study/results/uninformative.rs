//! The tasks that a study's own runs show to tell nothing, by DeltaSelect's ranking.

use std::collections::BTreeMap;

use anyhow::Result;

use super::cells::Cells;
use crate::stats::{self, mean};
use crate::study::deltaselect::{rank, resample};
use crate::study::design::state::State;
use crate::study::tasks::Task;

/// A verdict on fewer says little about other work.
pub const ENOUGH_TASKS: usize = 6;
/// In each of two arms at least.
const LEAST_RUNS: usize = 2;
/// With two arms, every task that varies tracks their scores or opposes them.
const ARMS_FOR_NOISE: usize = 3;

/// Those of `tasks` that the next evaluation can do without.
pub fn among(tasks: &[&Task], state: &State, cells: &Cells) -> Result<Vec<String>> {
    let mut arms: BTreeMap<&str, BTreeMap<&str, Vec<f64>>> = BTreeMap::new();
    for arm in state.evaluations.iter().flat_map(|evaluation| &evaluation.arms) {
        for (task, key) in tasks.iter().filter_map(|task| Some((task, arm.keys.get(&task.id)?))) {
            let runs = cells.records(key)?.into_iter();
            let runs = runs.filter(|run| run.label.task_digest == task.digest);
            let values = Vec::from_iter(runs.filter_map(|run| run.outcome.f2p()));
            if values.len() >= LEAST_RUNS {
                arms.entry(&arm.digest).or_default().insert(&task.id, values);
            }
        }
    }
    let ids = Vec::from_iter(tasks.iter().map(|task| task.id.as_str()));
    Ok(choose(&ids, &Vec::from_iter(arms.into_values())))
}

fn choose(tasks: &[&str], arms: &[BTreeMap<&str, Vec<f64>>]) -> Vec<String> {
    let level = |values: &Vec<f64>| mean(values.iter().copied());
    let mut idle = vec![];
    for task in tasks {
        let cells =
            arms.iter().filter_map(|arm| Some((arm.get(task)?, mean(arm.values().map(level)))));
        let runs = cells.clone().map(|(values, _)| values.len()).min().unwrap_or(0);
        let cells = Vec::from_iter(cells.map(|(values, score)| (values[..runs].to_vec(), score)));
        let mut values = arms.iter().filter_map(|arm| arm.get(task)).flatten();
        let Some(first) = values.next().filter(|_| cells.len() >= 2) else { continue };
        let is_noise = || {
            let mut correlations = vec![0.0; rank::RESAMPLES];
            resample::fill(&cells, rank::seed("", task), &mut correlations);
            // One that steadily opposes the others shows harm, and stays.
            let [median, high] = stats::quantiles(&mut correlations, [0.5, 0.95]);
            median <= 0.0 && high > 0.0
        };
        if values.all(|value| value == first) || cells.len() >= ARMS_FOR_NOISE && is_noise() {
            idle.push((mean(cells.iter().map(|(values, _)| level(values))), *task));
        }
    }
    if idle.len() == tasks.len() {
        return vec![];
    }
    // A task that is always solved can still show harm, so those go last.
    idle.sort_by(|a, b| a.0.total_cmp(&b.0));
    let most = tasks.len().saturating_sub(ENOUGH_TASKS);
    idle.into_iter().take(most).map(|(_, task)| task.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn constant_and_noisy_tasks_go_and_one_that_shows_harm_stays() {
        let tasks = ["always", "never", "coin", "harmed", "a", "b", "c", "d", "e"];
        let arm = |skill: f64| {
            let fixed = [vec![1.0; 2], vec![0.0; 2], vec![0.0, 1.0], vec![1.0 - skill; 2]];
            let runs = fixed.into_iter().chain(std::iter::repeat(vec![skill; 2]));
            BTreeMap::from_iter(tasks.into_iter().zip(runs))
        };
        let arms = [0.0, 0.5, 1.0].map(arm);
        assert_eq!(choose(&tasks, &arms), ["never", "coin", "always"]);
        assert_eq!(choose(&tasks, &arms[..2]), ["never", "always"]);
        assert_eq!(choose(&tasks[..7], &arms), ["never"]);
        assert!(choose(&tasks, &arms[..1]).is_empty());
    }
}
