//! Why a cell has no result. None of these is the agent's doing, so none is a score.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::{self, Detail};
use crate::text::redact::Redactor;
use crate::text::{Message, plain, tr};

/// It is an error too, for those that arise as one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum CellFault {
    Environment(agent::Fault),
    AgentSilent,
    AgentFailed(Detail),
    AgentEdited {
        agent: String,
    },
    WrongMode {
        got: String,
    },
    NoModel(Detail),
    Denied {
        tools: String,
    },
    SkillEdited {
        skill: String,
    },
    SkillNotLoaded {
        skill: String,
    },
    SkillsUnconfirmed,
    ScriptFailed {
        script: String,
        output: String,
    },
    Unsolvable {
        output: String,
    },
    NoReward {
        output: String,
    },
    VerifierCrashed {
        rewards: String,
    },
    NoJobResult {
        output: String,
    },
    NoTrialResult,
    Error(Message),
    /// Another program's words.
    #[serde(untagged)]
    Quoted(String),
}

impl CellFault {
    /// Fit to be stored: each text in it on one line, and free of secrets.
    pub fn redacted(&self) -> Self {
        let mut json = json!(self);
        redact_strings(&mut json, &Redactor::of_environment());
        // The name of a variant could be some variable's secret.
        Self::deserialize(&json).unwrap_or_else(|_| Self::Quoted(json.to_string()))
    }
}

fn redact_strings(json: &mut Value, redactor: &Redactor) {
    match json {
        Value::String(text) => {
            let inert = plain::inert(text);
            *text = plain::one_line(&redactor.redact(&inert));
        }
        Value::Object(fields) => {
            fields.values_mut().for_each(|field| redact_strings(field, redactor));
        }
        _ => {}
    }
}

impl From<&anyhow::Error> for CellFault {
    fn from(error: &anyhow::Error) -> Self {
        error.downcast_ref().cloned().unwrap_or_else(|| Self::Error(Message::of(error)))
    }
}

impl fmt::Display for CellFault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::Environment(fault) => fault.to_string(),
            Self::AgentSilent => tr!("the agent went silent", "エージェントが応答しなくなりました"),
            Self::AgentFailed(cause) => {
                tr!("the agent failed: {cause}", "エージェントが異常終了しました: {cause}")
            }
            Self::AgentEdited { agent } => tr!(
                "a file in the command of [agents.{agent}] changed during the run",
                "実行中に [agents.{agent}] のコマンドにあるファイルが変更されました"
            ),
            Self::WrongMode { got } => tr!(
                "the agent started in the permission mode {got}; choose another model or \
                 night.permission_mode",
                "エージェントが権限モード {got} で起動しました。モデルか night.permission_mode \
                 を変更してください"
            ),
            Self::NoModel(detail) => {
                tr!("the model is not available: {detail}", "そのモデルは使えません: {detail}")
            }
            Self::Denied { tools } => tr!(
                "it changed nothing, and was denied {tools}; see night.permission_mode",
                "{tools} が許可されず、何も変更できませんでした。night.permission_mode \
                 を確認してください"
            ),
            Self::SkillEdited { skill } => tr!(
                "the skill {skill} was edited during the run",
                "実行中にスキル {skill} が編集されました"
            ),
            Self::SkillNotLoaded { skill } => {
                tr!("the skill {skill} did not load", "スキル {skill} が読み込まれませんでした")
            }
            Self::SkillsUnconfirmed => tr!(
                "the agent's log does not show that its skills loaded",
                "スキルが読み込まれたことをエージェントのログで確認できません"
            ),
            Self::ScriptFailed { script, output } => {
                tr!("{script} failed: {output}", "{script} が失敗しました: {output}")
            }
            Self::Unsolvable { output } => tr!(
                "the tests fail even with the task's own solution: {output}",
                "タスクの正解を当ててもテストが通りません: {output}"
            ),
            Self::NoReward { output } => tr!(
                "the verifier wrote no reward: {output}",
                "検証が結果を出力しませんでした: {output}"
            ),
            Self::VerifierCrashed { rewards } => tr!(
                "the verifier crashed, and wrote {rewards}",
                "検証が異常終了しました（出力: {rewards}）"
            ),
            Self::NoJobResult { output } => {
                tr!("the job gave no result: {output}", "ジョブの結果がありません: {output}")
            }
            Self::NoTrialResult => {
                tr!("the trial has no valid result", "試行に有効な結果がありません")
            }
            Self::Error(message) => message.to_string(),
            Self::Quoted(text) => text.clone(),
        })
    }
}
