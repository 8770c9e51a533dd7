//! What a PR says was done about each of its reviewers' remarks.

use crate::report::{Block, Phrase};
use crate::task::Task;
use crate::task::upkeep::{Answer, Remark};
use crate::text::{plain, tr};

/// For all of them, so that the PR's body stays within its limit.
const MAX_CHARS: usize = 16_000;
const MAX_REPLY_CHARS: usize = 600;
const MAX_LISTED: usize = 100;

pub fn of(task: &Task) -> Option<Block> {
    let remarks = &task.upkeep()?.remarks;
    let left_out = remarks.len().saturating_sub(MAX_LISTED);
    let share = MAX_CHARS.checked_div(remarks.len() - left_out)?;
    let earlier = (left_out > 0)
        .then(|| Phrase::ours(tr!("{left_out} earlier ones", "これより前の {left_out} 件")));
    let lines = remarks[left_out..].iter().map(|remark| line(remark, share));
    Some(Block::List(earlier.into_iter().chain(lines).collect()))
}

fn line(Remark { comment, answer, .. }: &Remark, share: usize) -> Phrase {
    let place = comment.place().map(|place| format!(", {}", plain::tail(&place, share / 4)));
    let who = format!("{}{}", comment.author, place.unwrap_or_default());
    Phrase::with_texts(|quote| {
        let asked = quote(&format!("{who}: “{}”", plain::head(&comment.text, share / 4)));
        let Some(Answer { reply, has_changed }) = answer else {
            return tr!("{asked} Not done yet.", "{asked} 未対応です。");
        };
        let reply = match reply {
            Some(reply) => {
                let reply = quote(&plain::head(reply, MAX_REPLY_CHARS.min(share / 2)));
                tr!("The agent's reply: “{reply}”", "エージェントの回答: “{reply}”")
            }
            None => tr!("The agent gave no reply.", "エージェントの回答はありません。"),
        };
        let seen = match (has_changed, &comment.path) {
            (true, Some(_)) => tr!("The file was changed.", "このファイルは変更されました。"),
            (false, Some(_)) => {
                tr!("The file was not changed.", "このファイルは変更されていません。")
            }
            (true, None) => tr!("Files were changed.", "ファイルが変更されました。"),
            (false, None) => tr!("Nothing was changed.", "変更はありません。"),
        };
        format!("{asked} {reply} {seen}")
    })
}
