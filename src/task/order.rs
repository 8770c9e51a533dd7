//! Moving a task within the order in which the pending ones will run.

use serde::Deserialize;

use super::{Task, schedule};

#[derive(Clone, Copy, Debug, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Move {
    Up,
    Down,
    First,
    Last,
}

/// The tasks whose priority must change for `id` to move, with the new one. `pending` has the
/// oldest first.
pub fn priorities_after(pending: &[Task], id: &str, to: Move) -> Vec<(String, i64)> {
    let mut order: Vec<(usize, Task)> = pending.iter().cloned().enumerate().collect();
    let rank = |(age, task): &(usize, Task)| (schedule::urgency(task), *age);
    order.sort_by_key(rank);
    let Some(from) = order.iter().position(|(_, task)| task.id == id) else { return vec![] };
    let moved = order.remove(from);
    let place = match to {
        Move::Up => from.saturating_sub(1),
        Move::Down => order.len().min(from + 1),
        Move::First => 0,
        Move::Last => order.len(),
    };
    order.insert(place, moved);
    let mut changes = vec![];
    for below in (1..order.len()).rev() {
        let least = order[below].1.spec.priority;
        let before = order[below - 1].1.spec.priority;
        for priority in [least, least.saturating_add(1)] {
            if rank(&order[below - 1]) > rank(&order[below]) {
                order[below - 1].1.spec.priority = priority;
            }
        }
        let task = &order[below - 1].1;
        changes
            .extend((task.spec.priority != before).then(|| (task.id.clone(), task.spec.priority)));
    }
    changes
}
