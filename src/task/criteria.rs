//! What a task must achieve, and how it is held to that: criteria, frozen tests and a review.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::agent::Cost;
use crate::text::tr;

/// An acceptance criterion, with the viewpoints from which it is to be tested.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Criterion {
    /// What a user can observe once the work is done
    pub text: String,
    /// Usual cases to test
    #[serde(default)]
    pub normal: Vec<String>,
    /// Boundaries to test
    #[serde(default)]
    pub edge: Vec<String>,
    /// Wrong inputs and faults to test
    #[serde(default)]
    pub failure: Vec<String>,
}

/// The acceptance tests, which the runner saw fail before anything was implemented.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FrozenTests {
    pub commit: String,
    pub paths: Vec<String>,
    /// The check failed without them too.
    pub failed_before: bool,
}

/// What a fresh agent made of a slice's finished work.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Audit {
    pub commit: String,
    pub findings: Vec<Finding>,
    /// Why there was no review.
    pub fault: Option<String>,
    pub cost: Option<Cost>,
    pub round: Round,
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

impl Criterion {
    /// As an item of a Markdown list. `quote` gets each of its texts.
    pub fn describe(&self, number: usize, quote: fn(&str) -> String) -> String {
        let kinds = [
            (tr!("normal", "正常系"), &self.normal),
            (tr!("edge", "境界"), &self.edge),
            (tr!("failure", "異常系"), &self.failure),
        ];
        let viewpoints = kinds.iter().flat_map(|(kind, all)| {
            all.iter().map(move |one| format!("\n    - {kind}: {}", quote(one)))
        });
        format!("{number}. {}{}", quote(&self.text), viewpoints.collect::<String>())
    }

    pub fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        [&mut self.text]
            .into_iter()
            .chain(&mut self.normal)
            .chain(&mut self.edge)
            .chain(&mut self.failure)
    }
}

/// `None` for no criteria.
pub fn describe(criteria: &[Criterion], quote: fn(&str) -> String) -> Option<String> {
    let items = (1..).zip(criteria).map(|(number, criterion)| criterion.describe(number, quote));
    (!criteria.is_empty()).then(|| items.collect::<Vec<_>>().join("\n"))
}

impl Audit {
    pub fn asks_for_fixes(&self) -> bool {
        self.findings.iter().any(|finding| finding.must_fix)
    }

    /// A sentence on how it went, and a list of what it found.
    pub fn describe(&self, quote: fn(&str) -> String) -> String {
        let commit = &self.commit;
        let opening = match (&self.fault, self.round) {
            (Some(fault), _) => {
                tr!("There was no review: {}", "レビューは行われていません: {}", quote(fault))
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
        opening + &self.findings.iter().map(line).collect::<String>()
    }
}
