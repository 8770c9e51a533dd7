//! Taking a task's PR out of draft, at the person's word.

use anyhow::Result;

use super::location;
use crate::config::Config;
use crate::night::report::status_text;
use crate::store::Db;
use crate::task::{Task, queue};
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
    let Some(branch) = task.branch().filter(|_| may) else {
        let place = status_text::whereabouts(task).filter(|_| task.is_done());
        return Err(refusal(place.unwrap_or(task.status().word())));
    };
    let ended = || refusal(tr!("it is no longer open", "すでに閉じられています"));
    let (forge, open) = location::open_pr(config, task)?.ok_or_else(ended)?;
    if !open.head.is_empty() && open.head != branch.head {
        return Err(refusal(tr!(
            "somebody has pushed to it, and the next tick checks that",
            "ほかのコミットが push されています。次の tick でチェックします"
        )));
    }
    forge.mark_ready(&open)?;
    queue::update_upkeep(db, id, |upkeep| upkeep.marked_ready = Some(branch.head.clone()))
}
