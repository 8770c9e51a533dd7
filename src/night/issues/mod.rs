//! Tasks from a forge's issues.

mod labels;
mod named;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context as _, Result};

pub use labels::queue_labelled;
pub use named::read_named;

use super::context::Context;
use super::pull_requests::location;
use crate::forge::address::Link;
use crate::task::{Task, queue};
use crate::text::{message, tr};

/// Those of `tasks` whose issue is closed. An error is told, and the next tick asks again.
pub fn closed(night: Context, tasks: Vec<Task>) -> Vec<String> {
    let mut by_repository: BTreeMap<_, Vec<(Task, Link)>> = BTreeMap::new();
    for task in tasks {
        if let Some(link) = task.watched_issue().and_then(|issue| issue.link()) {
            let key = (task.project, link.repository.host.clone(), link.repository.path.clone());
            by_repository.entry(key).or_default().push((task, link));
        }
    }
    let mut ids = vec![];
    for tasks in by_repository.values() {
        let (first, link) = &tasks[0];
        let numbers: BTreeSet<u64> = tasks.iter().map(|(_, link)| link.number).collect();
        let closed = location::of_repository(night.config, &first.repo).and_then(|ours| {
            let theirs = ours.beside(link).with_context(|| {
                message!("its issue is on another forge", "イシューが別のフォージにあります")
            })?;
            theirs.connect()?.closed_among(&Vec::from_iter(numbers))
        });
        match closed {
            Ok(closed) => ids.extend(
                tasks.iter().filter(|it| closed.contains(&it.1.number)).map(|it| it.0.id.clone()),
            ),
            Err(error) => night.say_error(first, &error),
        }
    }
    ids
}

/// `known` are the tasks whose PR has been read since. Another's may have been merged.
pub fn cancel(night: Context, ids: &[String], known: &BTreeSet<String>) -> Result<()> {
    for id in ids {
        let task = queue::update(night.db, id, |task| {
            if task.watched_issue().is_some() && (!task.has_open_pr() || known.contains(id)) {
                task.progress.issue_closed = true;
                task.cancel();
            }
        })?;
        if task.progress.issue_closed {
            let news = tr!(
                "cancelled, because its issue was closed",
                "イシューがクローズされたため取り消しました"
            );
            night.say(&task, &news);
        }
    }
    Ok(())
}
