//! What the person is to do about a task, by which reports sort them.

use serde::Serialize;

use crate::report::Tone;
use crate::task::slices::Slice;
use crate::task::{Branch, Outcome, Status, Task, Warning};
use crate::text::tr;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Group {
    ReadyForReview,
    /// Verified, but not yet with the base or the head as they are now.
    BaseMoved,
    /// Finished, but with a conflict, failed CI, or a check that fails on the merged result.
    NotMergeable,
    /// Verified, but a review has found something that must be fixed.
    OpenFindings,
    Unverified,
    NeedsAnswer,
    Unfinished,
    Failed,
    NotStarted,
    /// Merged, closed, cancelled or skipped, so nothing is left to do.
    Settled,
}

impl Group {
    pub fn of(task: &Task, slices: &[Slice]) -> Self {
        let has_begun = slices.iter().any(|slice| slice.outcome.is_none_or(Outcome::counts))
            || task.branch().is_some_and(Branch::has_commits);
        let troubles = task.troubles();
        match task.status() {
            Status::Cancelled | Status::Skipped => Self::Settled,
            _ if task.progress.warnings.iter().any(|it| matches!(it, Warning::Stranded(_))) => {
                Self::Failed
            }
            _ if task.pr().is_some() && !task.has_open_pr() => Self::Settled,
            _ if troubles.iter().any(|it| !it.kind.is_untried()) => Self::NotMergeable,
            Status::Verified if !task.open_findings().is_empty() => Self::OpenFindings,
            Status::Verified if !troubles.is_empty() => Self::BaseMoved,
            Status::Verified => Self::ReadyForReview,
            Status::Unverified => Self::Unverified,
            Status::Waiting => Self::NeedsAnswer,
            Status::Stopped => Self::Failed,
            _ if has_begun => Self::Unfinished,
            _ => Self::NotStarted,
        }
    }

    pub fn title(self) -> String {
        match self {
            Self::ReadyForReview => tr!("Ready for review", "レビューできます"),
            Self::BaseMoved => tr!("Verified, but not as it is now", "検証後に変更があります"),
            Self::NotMergeable => tr!("Cannot be merged yet", "まだマージできません"),
            Self::OpenFindings => tr!("Has an open finding", "指摘が残っています"),
            Self::Unverified => tr!("Unverified", "未検証"),
            Self::NeedsAnswer => tr!("Needs your answer", "回答が必要です"),
            Self::Unfinished => tr!("Unfinished", "未完了"),
            Self::Failed => tr!("Failed", "失敗"),
            Self::NotStarted => tr!("Not started", "未着手"),
            Self::Settled => tr!("Nothing left to do", "対応は不要です"),
        }
    }

    pub fn tone(self) -> Tone {
        match self {
            Self::ReadyForReview => Tone::Good,
            Self::NotMergeable | Self::OpenFindings | Self::Unverified | Self::NeedsAnswer => {
                Tone::Warn
            }
            Self::BaseMoved | Self::Unfinished => Tone::Info,
            Self::Failed => Tone::Bad,
            Self::NotStarted | Self::Settled => Tone::Neutral,
        }
    }
}
