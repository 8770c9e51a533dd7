//! Why a pending task does not start.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};

use super::backoff::Hold;
use super::status::Status;
use crate::quota::allowance::Exhausted;
use crate::text::{tr, trn, when};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    /// For its own start time, or for the window.
    Until(Timestamp),
    Parked(Hold),
    /// For the task that it comes after.
    After {
        id: String,
        earlier: Earlier,
    },
    /// For the check of its last slice.
    Unchecked,
    WithPerson,
    Paused,
    /// For the person to approve its plan.
    Unapproved,
    Allowance(Exhausted),
    OpenPrs(u32),
    /// Stores of the first release have the words.
    #[serde(untagged)]
    Text(String),
}

/// How the task before it stands.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Earlier {
    Unfinished,
    PrClosed,
    EndedAs(Status),
}

impl Wait {
    /// When it ends by itself, if it does.
    pub fn until(&self) -> Option<Timestamp> {
        match self {
            Self::Until(start) => Some(*start),
            Self::Parked(hold) => Some(hold.until),
            Self::Allowance(exhausted) => Some(exhausted.until()),
            _ => None,
        }
    }

    pub fn needs_person(&self) -> bool {
        matches!(self, Self::After { earlier, .. } if *earlier != Earlier::Unfinished)
    }

    pub fn describe(&self, zone: &TimeZone) -> String {
        match self {
            Self::Until(start) => tr!("starts at {}", "{} に開始します", when::show(*start, zone)),
            Self::Parked(hold) => tr!(
                "parked until {}: {}",
                "{} まで保留: {}",
                when::show(hold.until, zone),
                hold.cause
            ),
            Self::After { id, earlier: Earlier::Unfinished } => {
                tr!("starts after {id} has finished", "{id} の完了後に開始します")
            }
            Self::After { id, earlier: Earlier::PrClosed } => tr!(
                "it comes after {id}, whose PR was closed",
                "先行タスク {id} の PR が閉じられました"
            ),
            Self::After { id, earlier: Earlier::EndedAs(status) } => tr!(
                "it comes after {id}, which has ended as {}",
                "先行タスク {id} が「{}」で終了しています",
                status.word()
            ),
            Self::Text(text) => text.clone(),
            Self::Unchecked => tr!(
                "its last slice will be checked at the next tick",
                "直前のスライスを次の tick でチェックします"
            ),
            Self::WithPerson => {
                tr!("you have it open in `queue resume`", "`queue resume` で開いています")
            }
            Self::Paused => tr!(
                "ticks are paused; `yonabe schedule resume` ends that",
                "tick は一時停止中です。`yonabe schedule resume` で再開します"
            ),
            Self::Unapproved => tr!(
                "its plan waits for your approval (night.require_plan)",
                "計画の承認待ちです（night.require_plan）"
            ),
            Self::Allowance(exhausted) => {
                tr!(
                    "no allowance until {}: {exhausted}",
                    "{} まで枠がありません: {exhausted}",
                    when::show(exhausted.until(), zone)
                )
            }
            Self::OpenPrs(count) => trn!(
                *count,
                "{count} PR awaits your review, which reaches night.max_open_prs",
                "{count} PRs await your review, which reaches night.max_open_prs",
                "レビュー待ちの PR が {count} 件あり、night.max_open_prs に達しています"
            ),
        }
    }
}
