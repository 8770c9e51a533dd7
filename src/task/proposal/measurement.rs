//! What the project's study made of the proposals, or why it made nothing.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::{Message, plain, tr};

/// A study lies above a task, which can only quote it. So its words are kept in both languages.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Measurement {
    Measured {
        files: Vec<String>,
        /// The changed files that a study cannot run.
        unmeasured: Vec<String>,
        cost_usd: Option<f64>,
        findings: Message,
    },
    Unfinished {
        progress: Message,
    },
    NoStudy,
    NothingToRun,
    /// The error is in English.
    Failed {
        error: String,
    },
    /// As version 0.1.0 stored it.
    #[serde(untagged)]
    Words(String),
}

impl fmt::Display for Measurement {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let unmeasured = |why: String| tr!("Unmeasured: {why}", "未計測です: {why}");
        out.write_str(&match self {
            Self::Measured { files, unmeasured: others, cost_usd, findings } => {
                let files = files.join(", ");
                let ran = match cost_usd.map(plain::dollars) {
                    Some(cost) => tr!(
                        "The project's study ran {files} as a candidate, for {cost}.",
                        "プロジェクトのスタディで {files} を候補として実行しました（{cost}）。"
                    ),
                    None => tr!(
                        "The project's study ran {files} as a candidate, at an unknown cost.",
                        "プロジェクトのスタディで {files} を候補として実行しました（費用不明）。"
                    ),
                };
                let mut lines = vec![ran, findings.to_string()];
                lines.extend((!others.is_empty()).then(|| unmeasured(others.join(", "))));
                lines.join("\n")
            }
            Self::Unfinished { progress } => unmeasured(progress.to_string()),
            Self::NoStudy => unmeasured(tr!(
                "the project has no study with a budget.",
                "このプロジェクトには予算のあるスタディがありません。"
            )),
            Self::NothingToRun => unmeasured(tr!(
                "a study can run only skills and the top instructions file.",
                "スタディで試せるのは、スキルと最上位の指示ファイルだけです。"
            )),
            Self::Failed { error } => {
                tr!("Unmeasured: {error}", "スタディを実行できず、未計測です。\n{error}")
            }
            Self::Words(words) => words.clone(),
        })
    }
}
