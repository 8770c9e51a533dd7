//! Something that happened in the week, and that a proposal can cite.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::agent::Effort;
use crate::task::Outcome;
use crate::text::{plain, tr, trn};

const MAX_CHARS: usize = 400;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    Correction {
        times: usize,
        words: String,
    },
    Error {
        conversations: usize,
        line: String,
        fix: Option<String>,
    },
    HandedOff {
        title: String,
        why: String,
    },
    CutOff {
        title: String,
    },
    FalseClaim {
        title: String,
        check: String,
        claim: String,
    },
    Estimate {
        title: String,
        estimated_minutes: f64,
        actual_minutes: f64,
    },
    Model {
        model: String,
        effort: Effort,
        outcomes: Vec<(Outcome, usize)>,
    },
    /// The item of this id names another project.
    Withheld {
        id: String,
    },
    /// As version 0.1.0 stored it.
    #[serde(untagged)]
    Words(String),
}

impl fmt::Display for Evidence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let words = match self {
            Self::Correction { times, words } => trn!(
                *times,
                "the person said once: \"{words}\"",
                "the person said {times} times: \"{words}\"",
                "本人が {times} 回指摘:「{words}」"
            ),
            Self::Error { conversations, line, fix } => {
                let fix =
                    fix.as_ref().map(|fix| tr!("; it went away after {fix}", "。{fix} の後に解消"));
                let fix = fix.unwrap_or_default();
                trn!(
                    *conversations,
                    "{conversations} conversation met \"{line}\"{fix}",
                    "{conversations} conversations met \"{line}\"{fix}",
                    "{conversations} 件の会話で「{line}」が発生{fix}"
                )
            }
            Self::HandedOff { title, why } => {
                tr!("\"{title}\" was handed off: {why}", "「{title}」を引き継ぎ: {why}")
            }
            Self::CutOff { title } => tr!("\"{title}\" was cut off", "「{title}」が打ち切り"),
            Self::FalseClaim { title, check, claim } => tr!(
                "in \"{title}\" `{check}` failed after the claim \"{claim}\"",
                "「{title}」で「{claim}」と申告した後に `{check}` が失敗"
            ),
            Self::Estimate { title, estimated_minutes: estimate, actual_minutes: actual } => tr!(
                "\"{title}\" was estimated at {estimate:.0} min and took {actual:.0}",
                "「{title}」は見積もり {estimate:.0} 分、実績 {actual:.0} 分"
            ),
            Self::Model { model, effort, outcomes } => {
                let counted = |(outcome, count): &(Outcome, usize)| {
                    let outcome = outcome.word();
                    tr!("{count} {outcome}", "{outcome} {count} 件")
                };
                let counts =
                    outcomes.iter().map(counted).collect::<Vec<_>>().join(&tr!(", ", "、"));
                tr!(
                    "slices with {model}, {effort}: {counts}",
                    "{model}、{effort} のスライス: {counts}"
                )
            }
            Self::Withheld { id } => tr!(
                "{id}, not quoted, as it names another project",
                "{id}（別のプロジェクトに言及しているため引用しません）"
            ),
            Self::Words(words) => return out.write_str(words),
        };
        out.write_str(&plain::head(&words, MAX_CHARS))
    }
}
