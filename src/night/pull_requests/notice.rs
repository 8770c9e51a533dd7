//! Saying on a PR that its task is cancelled. Closing the PR is left to the person.

use anyhow::Result;

use super::location;
use crate::config::Config;
use crate::night::report::pull_request;
use crate::store::Db;
use crate::task::{PrState, Task, queue};
use crate::text::tr;

pub const MARK: &str = "<!-- yonabe:notice -->";

/// If this fails, the next tick tries again.
pub fn if_owed(db: &Db, config: &Config, task: &Task) -> Result<()> {
    if !task.pr().is_some_and(|pr| pr.upkeep.owes_notice && pr.state == PrState::Open) {
        return Ok(());
    }
    if let Some((forge, open)) = location::open_pr(config, task)? {
        let (title, text) =
            config.language().scope(|| (pull_request::title_over(task, &open.title), words(task)));
        forge.rewrite(&open, &title, &open.body)?;
        forge.comment(open.number, &format!("{MARK}\n{text}"))?;
    }
    queue::update_upkeep(db, &task.id, |upkeep| upkeep.owes_notice = false).map(drop)
}

fn words(task: &Task) -> String {
    let id = &task.id;
    let what = match task.progress.issue_closed {
        true => tr!(
            "The yonabe task `{id}` is cancelled, because its issue was closed.",
            "イシューがクローズされたため、yonabe タスク `{id}` を取り消しました。"
        ),
        false => {
            tr!("The yonabe task `{id}` is cancelled.", "yonabe タスク `{id}` を取り消しました。")
        }
    };
    what + &tr!(
        " This PR gets no more commits from it, and is not kept mergeable.",
        "この PR には今後コミットを追加せず、マージできる状態も保ちません。"
    )
}
