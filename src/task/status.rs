//! The names of a task's states and of a slice's outcomes.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::tr;

#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Serialize,
    Deserialize,
    strum::Display,
    strum::EnumString,
    strum::VariantNames,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase", ascii_case_insensitive)]
pub enum Status {
    Pending,
    Running,
    Verified,
    Unverified,
    Waiting,
    Stopped,
    Expired,
    Cancelled,
    Skipped,
}

impl Status {
    /// For use in a sentence. On its own it is shown by its name, which flags take.
    pub fn word(self) -> String {
        match self {
            Self::Pending => tr!("pending", "実行待ち"),
            Self::Running => tr!("running", "実行中"),
            Self::Verified => tr!("verified", "検証済み"),
            Self::Unverified => tr!("unverified", "未検証"),
            Self::Waiting => tr!("waiting", "対応待ち"),
            Self::Stopped => tr!("stopped", "停止"),
            Self::Expired => tr!("expired", "期限切れ"),
            Self::Cancelled => tr!("cancelled", "取り消し"),
            Self::Skipped => tr!("skipped", "スキップ"),
        }
    }

    pub fn is_finished(self) -> bool {
        !matches!(self, Self::Pending | Self::Running | Self::Waiting)
    }
}

#[derive(
    Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display, strum::VariantArray,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Outcome {
    Verified,
    Unverified,
    FalseClaim,
    Deferred,
    Question,
    OutOfTime,
    Limit,
    EnvironmentFault,
    Failure,
}

impl Outcome {
    /// For use in a sentence.
    pub fn word(self) -> String {
        match self {
            Self::Verified => tr!("verified", "検証済み"),
            Self::Unverified => tr!("unverified", "未検証"),
            Self::FalseClaim => tr!("false_claim", "誤った完了申告"),
            Self::Deferred => tr!("deferred", "引き継ぎ"),
            Self::Question => tr!("question", "質問"),
            Self::OutOfTime => tr!("out_of_time", "打ち切り"),
            Self::Limit => tr!("limit", "利用上限"),
            Self::EnvironmentFault => tr!("environment_fault", "環境の問題"),
            Self::Failure => tr!("failure", "失敗"),
        }
    }

    /// Whether the agent has come to the end of the task.
    pub fn finishes(self) -> bool {
        matches!(self, Self::Verified | Self::Unverified)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::FalseClaim | Self::Failure)
    }

    pub fn meaning(self) -> String {
        match self {
            Self::Verified => {
                tr!("the check passes and backs the claim", "チェックが成功し、申告を裏づけました")
            }
            Self::Unverified => {
                tr!("finished, but not proven", "終了しましたが、検証できていません")
            }
            Self::FalseClaim => tr!(
                "reported as done, but the check fails",
                "完了と報告されましたが、チェックは失敗します"
            ),
            Self::Deferred => tr!("handed off to the next slice", "次のスライスに引き継ぎました"),
            Self::Question => tr!("there is a question for you", "質問があります"),
            Self::OutOfTime => {
                tr!("cut off, with its work kept", "打ち切られました。作業は保存済みです")
            }
            Self::Limit => tr!(
                "no more quota may be used for now, at no cost to the task",
                "いまはこれ以上枠を使えません。失敗には数えません"
            ),
            Self::EnvironmentFault => tr!(
                "not the task's fault, so it costs no attempt",
                "タスクの問題ではないため、失敗には数えません"
            ),
            Self::Failure => tr!("the agent failed", "エージェントが失敗しました"),
        }
    }

    /// Whether the task itself had its chance. If not, the slice costs it nothing.
    pub fn counts(self) -> bool {
        !matches!(self, Self::Limit | Self::EnvironmentFault)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StopReason {
    Failures,
    Idle,
    Slices,
    Budget,
    Denied,
    Interrupted,
    PrEnded,
}

impl fmt::Display for StopReason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::Failures => tr!(
                "it kept failing (night.max_failures)",
                "失敗が続きました（night.max_failures）"
            ),
            Self::Idle => tr!(
                "its slices kept changing nothing (night.max_idle_slices)",
                "変更のないスライスが続きました（night.max_idle_slices）"
            ),
            Self::Slices => tr!(
                "it used up its slices (night.max_slices)",
                "スライス数の上限に達しました（night.max_slices）"
            ),
            Self::Budget => tr!(
                "what it spent, and what its killed slices had reserved, reached \
                 night.max_task_usd",
                "使った額と強制終了されたスライスの予約額が night.max_task_usd に達しました"
            ),
            Self::Denied => tr!(
                "the agent was denied the same tools twice; see night.permission_mode",
                "同じツールが2回続けて拒否されました。night.permission_mode を確認してください"
            ),
            Self::PrEnded => {
                tr!("its PR was merged or closed", "PR がマージまたはクローズされました")
            }
            Self::Interrupted => tr!("you interrupted it", "手動で中断されました"),
        })
    }
}
