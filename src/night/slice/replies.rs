//! What a follow-up has done about each of the reviewers' remarks.

use anyhow::Result;

use crate::system::git::Git;
use crate::task::Task;
use crate::task::slices::{AgentRun, Report};
use crate::task::upkeep::{Answer, Remark};
use crate::text::plain;
use crate::workspace::changes;

/// The task's remarks, with an answer to each that had none. `run` has finished the follow-up.
pub fn answered(task: &Task, run: &AgentRun) -> Result<Vec<Remark>> {
    let Some((upkeep, branch)) = task.upkeep().zip(task.branch()) else { return Ok(vec![]) };
    let replies = match &run.report {
        Some(Report::Done(claim)) => &claim.replies[..],
        _ => &[],
    };
    let mut remarks = upkeep.remarks.clone();
    for (number, remark) in (1..).zip(&mut remarks).filter(|(_, it)| it.answer.is_none()) {
        let changed = changes::paths(&Git::at(&task.repo), &remark.commit, &branch.head)?;
        let its = replies.iter().filter_map(|reply| split(reply)).find(|it| it.0.contains(&number));
        remark.answer = Some(Answer {
            reply: its.map(|(_, text)| text.into()),
            has_changed: remark
                .comment
                .path
                .as_ref()
                .map_or(!changed.is_empty(), |it| changed.contains(it)),
        });
    }
    Ok(remarks)
}

/// The numbers with which `reply` begins, and its text.
pub fn split(reply: &str) -> Option<(Vec<usize>, &str)> {
    let (numbers, text) = reply.split_once([':', '：', ']'])?;
    let number = |word: &str| plain::fold(word).trim_start_matches(['[', '#']).parse().ok();
    let text = text.trim_start_matches(':').trim();
    Some((numbers.split(',').map(number).collect::<Option<_>>()?, text))
        .filter(|_| !text.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_begins_with_its_numbers() {
        for reply in ["1, 2: Done: a", "[1,2] Done: a", "[1,2]: Done: a", "#1,#2：Done: a"] {
            assert_eq!(split(reply), Some((vec![1, 2], "Done: a")), "{reply}");
        }
        assert_eq!([split("Done: a"), split("1:"), split("1 a")], [None, None, None]);
    }
}
