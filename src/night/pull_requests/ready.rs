//! Taking a task's PR out of draft, at the person's word.

use anyhow::Result;

use super::location;
use crate::config::Config;
use crate::night::report::status_text;
use crate::store::Db;
use crate::task::{PrState, Task, queue};
use crate::text::{ProblemKind, tr};

pub fn mark(db: &Db, config: &Config, task: &Task) -> Result<Task> {
    let id = &task.id;
    let refusal = |why: String| {
        ProblemKind::State.error(
            tr!(
                "{id} has no draft PR of finished work: {why}",
                "{id} には、完了した作業のドラフト PR がありません: {why}"
            ),
            tr!("see `yonabe queue show {id}`", "`yonabe queue show {id}` を確認してください"),
        )
    };
    let may = task.can_be_marked_ready() || task.is_done() && task.is_marked_ready();
    let Some((pr, branch)) = task.pr().zip(task.branch()).filter(|_| may) else {
        let place = status_text::whereabouts(task).filter(|_| task.is_done());
        return Err(refusal(place.unwrap_or(task.status().word())));
    };
    let forge = location::of(config, task)?.connect()?;
    let found = forge.of_branch(&branch.name, Some(pr.number()))?;
    let open = found.iter().find(|it| it.number == pr.number() && it.state == PrState::Open);
    let ended = || refusal(tr!("it is no longer open", "すでに閉じられています"));
    forge.mark_ready(open.ok_or_else(ended)?)?;
    queue::update_upkeep(db, id, |upkeep| upkeep.marked_ready = Some(branch.head.clone()))
}
