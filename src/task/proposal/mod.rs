//! What the weekly self-review has proposed.

mod evidence;
mod measurement;
mod refusal;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use evidence::Evidence;
pub use measurement::Measurement;
pub use refusal::{Reason, Refusal};

use super::Claim;
use super::spec::Spec;
use crate::config::expectation::Expectation;
use crate::text::{Language, tr};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SelfReview {
    pub proposals: Vec<Proposal>,
    /// Why each of the agent's other proposals was left out.
    pub refused: Vec<Refusal>,
    /// The study's verdict and cost, or why there is none.
    pub measurement: Option<Measurement>,
    /// How many rules it has left for `memory review`.
    pub rules: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    pub reason: String,
    pub evidence: Vec<Evidence>,
    /// From the top of the repository, or absolute for a file outside it.
    pub file: PathBuf,
    pub old: String,
    pub new: String,
    /// For a file outside the repository.
    pub patch: Option<PathBuf>,
    /// What would show that an agent follows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expectation: Option<Expectation>,
}

impl SelfReview {
    pub fn summary(&self) -> String {
        let rules = self.rules;
        let for_memory = (rules > 0).then(|| {
            tr!(
                "; rules for `yonabe memory review`: {rules}",
                "、`yonabe memory review` で確認するルール {rules} 件"
            )
        });
        tr!("Proposals: {}", "提案 {} 件", self.proposals.len()) + &for_memory.unwrap_or_default()
    }

    /// The claim with which the job ends.
    pub fn claim(&self) -> Claim {
        Claim { summary: Language::En.scope(|| self.summary()), ..Claim::default() }
    }

    pub(super) fn is_summed_up_by(&self, claim: &Claim) -> bool {
        *claim == self.claim()
    }

    pub fn measurement(&self) -> String {
        self.measurement
            .as_ref()
            .map_or_else(|| tr!("Unmeasured.", "未計測です。"), ToString::to_string)
    }

    /// For scripts, with its reasons as English sentences.
    pub fn json(&self) -> Value {
        fn words<'a, T: ToString + 'a>(all: impl IntoIterator<Item = &'a T>) -> Vec<String> {
            Language::En.scope(|| all.into_iter().map(T::to_string).collect())
        }
        let proposal = |proposal: &Proposal| {
            let mut json = json!(proposal);
            json["evidence"] = words(&proposal.evidence).into();
            json
        };
        json!({
            "proposals": self.proposals.iter().map(proposal).collect::<Value>(),
            "refused": words(&self.refused),
            "measurement": words(&self.measurement).pop(),
        })
    }
}

impl Proposal {
    /// As an item of a Markdown list. `quote` gets each of its texts.
    pub fn describe(&self, quote: fn(&str) -> String) -> String {
        let mut lines = vec![format!(
            "- {} ({}): {}",
            quote(&self.title),
            quote(&self.file.to_string_lossy()),
            quote(&self.reason)
        )];
        lines.extend(
            self.evidence
                .iter()
                .map(|item| tr!("    - evidence: {}", "    - 根拠: {}", quote(&item.to_string()))),
        );
        lines.extend(self.expectation.iter().map(|expectation| {
            tr!("    - expected: {}", "    - 期待: {}", quote(&expectation.to_string()))
        }));
        lines.extend(self.patch.iter().map(|patch| {
            let command = shell_words::join([
                "patch",
                &self.file.to_string_lossy(),
                &patch.to_string_lossy(),
            ]);
            tr!(
                "    - unmeasured; to apply it: {command}",
                "    - 未計測です。適用するには: {command}"
            )
        }));
        lines.join("\n")
    }
}

/// The goal, the definition of done and how to verify, for the job of `day`.
pub fn terms(day: &str) -> [String; 3] {
    [
        tr!("Weekly self-review, {day}", "週次の振り返りからの提案（{day}）"),
        tr!("Each proposal cites its evidence.", "各提案に根拠が示されている。"),
        tr!(
            "Merging or applying a proposal accepts it. One that you turn down will not come back.",
            "マージか適用で提案を受け入れます。見送った提案は二度と出ません。"
        ),
    ]
}

/// [`terms`] are stored in English. One that the person has changed stays as it is.
pub(super) fn translate_terms(mut spec: Spec) -> Spec {
    let day = spec.goal.rsplit(' ').next().unwrap_or_default().to_owned();
    let stored = [Some(&mut spec.goal), spec.dod.as_mut(), spec.verify.as_mut()];
    let english = Language::En.scope(|| terms(&day));
    for ((text, english), translated) in stored.into_iter().zip(english).zip(terms(&day)) {
        if let Some(text) = text.filter(|text| **text == english) {
            *text = translated;
        }
    }
    spec
}
