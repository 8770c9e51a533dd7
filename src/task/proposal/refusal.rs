//! Why one of the agent's ideas did not become a proposal.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text::tr;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Refusal {
    Of {
        title: String,
        reason: Reason,
    },
    /// As version 0.1.0 stored it.
    Words(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NotEditable { file: String },
    TooMany { most: usize },
    NoEvidence,
    ProposedBefore,
    NamesAnotherProject,
    QuotesOwnFile,
    OldTextNotUnique,
    ChangesNothing,
    UnfitText,
    TouchesPowers,
}

impl fmt::Display for Refusal {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Of { title, reason } => write!(out, "{title}: {reason}"),
            Self::Words(words) => out.write_str(words),
        }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&match self {
            Self::NotEditable { file } => tr!(
                "{file} is not a skill, instructions or settings",
                "{file} はスキル・指示・設定のファイルではありません"
            ),
            Self::TooMany { most } => tr!("there are {most} already", "すでに {most} 件あります"),
            Self::NoEvidence => tr!("it cites no evidence", "根拠が示されていません"),
            Self::ProposedBefore => tr!("it was proposed before", "以前に提案済みです"),
            Self::NamesAnotherProject => {
                tr!("it names another project", "別のプロジェクトに言及しています")
            }
            Self::QuotesOwnFile => {
                tr!("it quotes one of your own files", "個人のファイルを引用しています")
            }
            Self::OldTextNotUnique => tr!(
                "the text that it replaces is not there exactly once",
                "置き換える文字列がちょうど 1 か所にありません"
            ),
            Self::ChangesNothing => tr!("it changes nothing", "何も変わりません"),
            Self::UnfitText => tr!(
                "it is too long, or holds a secret or hidden characters",
                "長すぎるか、秘密情報や不可視の文字を含んでいます"
            ),
            Self::TouchesPowers => tr!(
                "it touches permissions, hooks, endpoints, caps or credentials",
                "権限・フック・接続先・上限・認証情報に関わります"
            ),
        })
    }
}
