//! `check`, from the agent in its slice. It opens no store, since the sandbox allows none.

use anyhow::Result;

use crate::night::SliceDir;
use crate::night::slice::trial::{self, Answer, Reply};
use crate::text::{ProblemKind, tr};

pub fn ask_the_runner() -> Result<Answer> {
    let reply = SliceDir::around_us().map(|slice| trial::ask(&slice)).transpose()?;
    match reply.flatten() {
        Some(Reply::Answer(answer)) => Ok(answer),
        Some(Reply::Refusal(reason)) => Err(ProblemKind::Refused.error(
            reason.to_string(),
            tr!(
                "run what tests you can yourself; the runner checks your work after the slice",
                "テストは自分で実行してください。ランナーはスライスの後でチェックします"
            ),
        )),
        None => Err(ProblemKind::Usage.error(
            tr!(
                "only the agent of a running slice can ask for a check",
                "チェックを頼めるのは、実行中のスライスのエージェントだけです"
            ),
            tr!(
                "`yonabe queue preflight` tries a task's check, and `yonabe done --task ID` \
                 its work",
                "タスクのチェックは `yonabe queue preflight`、作業は `yonabe done --task ID` \
                 で試せます"
            ),
        )),
    }
}
