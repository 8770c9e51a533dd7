//! A fresh agent's review of a task's finished work.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::{Cost, Ending};
use crate::run::structured;
use crate::text::{tr, trn};

/// What a fresh agent made of a slice's finished work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Review {
    pub commit: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    pub findings: Vec<Finding>,
    pub fault: Option<NoReview>,
    pub cost: Option<Cost>,
    pub round: Round,
    /// `None` unless the round of fixes has been reviewed in its turn.
    pub recheck: Option<Recheck>,
}

/// A second look at what had to be fixed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Recheck {
    /// With no answer, all of it.
    pub open: Vec<Finding>,
    pub fault: Option<NoReview>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// A criterion is not met, it is a defect, or it breaks a written convention
    pub must_fix: bool,
    /// The file and line
    pub place: String,
    /// What is wrong, and what would mend it
    pub problem: String,
}

/// The one round of fixes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Round {
    #[default]
    NotNeeded,
    Due,
    Done,
    /// The agent changed nothing.
    Declined,
    /// The fixes failed the check.
    Undone,
    /// The task had reached a cap or its deadline.
    Skipped,
}

/// Why there was no review.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoReview {
    Ended(Ending),
    /// Stores of the first release have the words.
    #[serde(untagged)]
    Text(String),
}

impl fmt::Display for NoReview {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ended(ending) => out.write_str(&structured::why_no_answer(ending)),
            Self::Text(text) => out.write_str(text),
        }
    }
}

impl Recheck {
    fn describe(&self, quote: fn(&str) -> String) -> String {
        let count = self.open.len();
        match &self.fault {
            Some(fault) => tr!(
                "The findings could not be checked again, so they are open: {}",
                "再確認できなかったため、指摘は残っています: {}",
                quote(&fault.to_string())
            ),
            None if count == 0 => tr!(
                "A second look found nothing left that must be fixed.",
                "再確認の結果、要修正の指摘は残っていません。"
            ),
            None => trn!(
                count,
                "A second look found {count} finding still open.",
                "A second look found {count} findings still open.",
                "再確認の結果、{count} 件の指摘が残っています。"
            ),
        }
    }
}

impl Review {
    pub fn asks_for_fixes(&self) -> bool {
        self.findings.iter().any(|finding| finding.must_fix)
    }

    pub fn open_findings(&self) -> Vec<&Finding> {
        let findings = match (&self.recheck, self.round) {
            (Some(recheck), _) => &recheck.open,
            (None, Round::Done) => return vec![],
            (None, _) => &self.findings,
        };
        findings.iter().filter(|finding| finding.must_fix).collect()
    }

    /// A sentence on how it went, and a list of what it found.
    pub fn describe(&self, quote: fn(&str) -> String) -> String {
        let commit = &self.commit;
        let opening = match (&self.fault, self.round) {
            (Some(fault), _) => {
                tr!(
                    "There was no review: {}",
                    "レビューは行われていません: {}",
                    quote(&fault.to_string())
                )
            }
            _ if self.findings.is_empty() => tr!(
                "A fresh agent reviewed {commit:.10} and found nothing.",
                "別のエージェントが {commit:.10} をレビューし、指摘はありませんでした。"
            ),
            (_, Round::NotNeeded) => tr!(
                "A fresh agent reviewed {commit:.10}, and made only suggestions.",
                "別のエージェントが {commit:.10} をレビューしました。指摘は提案だけです。"
            ),
            (_, Round::Due) => tr!(
                "A fresh agent reviewed {commit:.10}. One round of fixes is due.",
                "別のエージェントが {commit:.10} をレビューしました。修正を 1 回行います。"
            ),
            (_, Round::Declined) if let Some(recheck) = &self.recheck => tr!(
                "A fresh agent reviewed {commit:.10}, and the round of fixes changed nothing. {}",
                "別のエージェントが {commit:.10} をレビューしました。\
                 修正の回で変更はありません。{}",
                recheck.describe(quote)
            ),
            _ if let Some(recheck) = &self.recheck => tr!(
                "A fresh agent reviewed {commit:.10}, and one round of fixes followed. {}",
                "別のエージェントが {commit:.10} をレビューし、修正を 1 回行いました。{}",
                recheck.describe(quote)
            ),
            (_, Round::Done) => tr!(
                "A fresh agent reviewed {commit:.10}. One round of fixes followed, which was not \
                 reviewed again.",
                "別のエージェントが {commit:.10} をレビューし、修正を 1 回行いました。\
                 修正後の再レビューはしていません。"
            ),
            (_, Round::Declined) => tr!(
                "A fresh agent reviewed {commit:.10}. The round of fixes changed nothing, so its \
                 findings are open.",
                "別のエージェントが {commit:.10} をレビューしました。修正の回で変更はなく、\
                 指摘は残っています。"
            ),
            (_, Round::Undone) => tr!(
                "A fresh agent reviewed {commit:.10}. The fixes failed the check and were \
                 undone, so its findings are open.",
                "別のエージェントが {commit:.10} をレビューしました。\
                 修正はチェックに失敗したため元に戻しており、指摘は残っています。"
            ),
            (_, Round::Skipped) => tr!(
                "A fresh agent reviewed {commit:.10}. Nothing was fixed, as the task had reached \
                 a cap or its deadline.",
                "別のエージェントが {commit:.10} をレビューしました。上限か期限に達していたため、\
                 修正はしていません。"
            ),
        };
        let line = |finding: &Finding| {
            let weight = if finding.must_fix {
                tr!("must fix", "要修正")
            } else {
                tr!("suggestion", "提案")
            };
            format!("\n- {weight}, {}: {}", quote(&finding.place), quote(&finding.problem))
        };
        let open = self.recheck.iter().filter(|recheck| recheck.fault.is_none());
        let open =
            open.flat_map(|recheck| &recheck.open).map(|Finding { place, problem, .. }| {
                format!("\n- {}, {}: {}", tr!("still open", "未解決"), quote(place), quote(problem))
            });
        opening + &self.findings.iter().map(line).chain(open).collect::<String>()
    }
}
