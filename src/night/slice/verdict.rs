//! From how a slice went to its outcome and hand-off. Pure.

use crate::agent::Ending;
use crate::task::slices::{AgentRun, Report};
use crate::task::{Handoff, Outcome, Strength};
use crate::text::tr;
use crate::workspace::changes::Change;

const LISTED_FILES: usize = 20;

pub struct Evidence<'a> {
    pub run: &'a AgentRun,
    /// The whole task's diff against its base.
    pub changes: &'a [Change],
    /// `None` if there is no check, or it was not run.
    pub check: Option<Strength>,
    pub is_refactor: bool,
}

pub fn outcome(evidence: &Evidence) -> Outcome {
    let changed = !evidence.changes.is_empty();
    let fails = evidence.check == Some(Strength::Fails);
    match (&evidence.run.report, &evidence.run.ending) {
        (Some(Report::Done(_)), _) => match evidence.check {
            Some(Strength::Fails) => Outcome::FalseClaim,
            Some(Strength::ProvesChange) if changed => Outcome::Verified,
            Some(Strength::NothingBroke) if changed && evidence.is_refactor => Outcome::Verified,
            _ => Outcome::Unverified,
        },
        (Some(Report::Defer(handoff)), _) if handoff.question.is_some() => Outcome::Question,
        (Some(Report::Defer(_)), _) => Outcome::Deferred,
        (None, Ending::Conflict { .. }) => Outcome::Question,
        (None, Ending::Finished) if changed && !fails => Outcome::Unverified,
        (None, Ending::Finished | Ending::Failed(_)) => Outcome::Failure,
        (None, Ending::OutOfTime | Ending::OutOfBudget | Ending::Hung | Ending::Interrupted) => {
            Outcome::OutOfTime
        }
        (None, Ending::UsageLimit { .. } | Ending::Overage { .. } | Ending::Reserve) => {
            Outcome::Limit
        }
        (None, Ending::Fault(_) | Ending::WrongMode { .. }) => Outcome::EnvironmentFault,
    }
}

/// What the next slice should be told. `earlier` is what this one was told.
pub fn handoff(outcome: Outcome, evidence: &Evidence, earlier: Option<Handoff>) -> Option<Handoff> {
    let run = evidence.run;
    let fix_check = || {
        tr!(
            "Run the check, find out why it fails, and fix the cause.",
            "チェックを実行し、失敗の原因を調べて直してください。"
        )
    };
    let (reason, next_step) = match (outcome, &run.report, &run.ending) {
        (Outcome::Verified | Outcome::Unverified, ..) => return None,
        (_, Some(Report::Defer(handoff)), _) => return Some(handoff.clone()),
        // Nothing happened that is worth more than what the slice was told.
        (Outcome::Limit | Outcome::EnvironmentFault | Outcome::OutOfTime, ..)
            if run.last_message.is_empty()
                && (earlier.is_some() || !outcome.counts() && evidence.changes.is_empty()) =>
        {
            return earlier;
        }
        (Outcome::FalseClaim, ..) => (
            tr!(
                "The work was reported as done, but the check failed.",
                "完了と報告されましたが、チェックは失敗しました。"
            ),
            fix_check(),
        ),
        (_, _, Ending::Finished) if !evidence.changes.is_empty() => (
            tr!(
                "The agent ended without `yonabe done`, and the check failed.",
                "エージェントは `yonabe done` なしで終了し、チェックは失敗しました。"
            ),
            fix_check(),
        ),
        (_, _, ending) => {
            let go_on = tr!(
                "Go on from the committed work, and end with `yonabe done` or `yonabe defer`.",
                "コミット済みの作業から続け、`yonabe done` か `yonabe defer` で終えてください。"
            );
            (cause(ending), earlier.as_ref().map_or(go_on, |earlier| earlier.next_step.clone()))
        }
    };
    let denied = (!run.denied.is_empty())
        .then(|| tr!("Denied tools: {}", "拒否されたツール: {}", run.denied.join(", ")));
    let said = (!run.last_message.is_empty())
        .then(|| tr!("Its last message: {}", "最後のメッセージ: {}", run.last_message));
    let parts = [Some(reason), denied, said, diff_summary(evidence.changes)];
    let reason = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    Some(Handoff {
        reason,
        next_step,
        model: earlier.and_then(|earlier| earlier.model),
        question: None,
    })
}

fn cause(ending: &Ending) -> String {
    match ending {
        Ending::Finished => tr!(
            "The agent ended without changing anything.",
            "エージェントは何も変更せずに終了しました。"
        ),
        Ending::OutOfTime => tr!(
            "The slice ran out of time and was cut off.",
            "スライスが時間切れで打ち切られました。"
        ),
        Ending::OutOfBudget => tr!(
            "The slice reached its cap on dollars or turns.",
            "スライスが金額またはターン数の上限に達しました。"
        ),
        Ending::Hung => tr!(
            "The agent went silent and was cut off.",
            "エージェントの応答がなくなり、打ち切られました。"
        ),
        Ending::Interrupted | Ending::Conflict { .. } => {
            tr!("The slice was interrupted.", "スライスが中断されました。")
        }
        Ending::UsageLimit { .. } | Ending::Overage { .. } => {
            tr!("The slice stopped at the usage limit.", "スライスは利用上限で止まりました。")
        }
        Ending::Reserve => tr!(
            "The slice stopped to leave quota for the working days.",
            "勤務日の分を残すため、スライスを止めました。"
        ),
        Ending::WrongMode { got } => tr!(
            "The agent started in permission mode {got}.",
            "エージェントが権限モード {got} で起動しました。"
        ),
        Ending::Fault(fault) => {
            tr!("The slice could not go on: {fault}", "スライスを続けられませんでした: {fault}")
        }
        Ending::Failed(cause) => {
            tr!("The agent failed: {cause}", "エージェントが失敗しました: {cause}")
        }
    }
}

fn diff_summary(changes: &[Change]) -> Option<String> {
    let file = |change: &Change| match change.lines {
        Some((added, removed)) => format!("{} (+{added} -{removed})", change.path),
        None => change.path.clone(),
    };
    let files: Vec<String> = changes.iter().take(LISTED_FILES).map(file).collect();
    let more = if changes.len() > LISTED_FILES { ", …" } else { "" };
    (!files.is_empty())
        .then(|| tr!("Changed so far: {}{more}", "ここまでの変更: {}{more}", files.join(", ")))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Claim;
    use crate::workspace::changes::Action;

    #[test]
    fn only_done_with_a_diff_and_a_proving_check_is_verified() {
        use {Outcome::*, Strength::*};
        let diff = [Change { path: "a".into(), action: Action::Added, lines: None }];
        let done = || Some(Report::Done(Claim { summary: String::new(), evidence: vec![] }));
        for (report, changes, check, is_refactor, expected) in [
            (done(), &diff[..], Some(ProvesChange), false, Verified),
            (done(), &diff, Some(NothingBroke), true, Verified),
            (done(), &diff, Some(NothingBroke), false, Unverified),
            (done(), &diff, None, true, Unverified),
            (done(), &[], Some(NothingBroke), true, Unverified),
            (done(), &[], Some(Fails), false, FalseClaim),
            (done(), &diff, Some(Fails), true, FalseClaim),
            (None, &diff, Some(ProvesChange), false, Unverified),
            (None, &diff, Some(Fails), false, Failure),
            (None, &[], None, false, Failure),
        ] {
            let run = AgentRun { report, ..AgentRun::bare(Ending::Finished) };
            assert_eq!(
                outcome(&Evidence { run: &run, changes, check, is_refactor }),
                expected,
                "{run:?} {check:?}"
            );
        }
    }
}
