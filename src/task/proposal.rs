//! What the weekly self-review has proposed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::text::tr;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SelfReview {
    pub proposals: Vec<Proposal>,
    /// Why each of the agent's other proposals was left out.
    pub refused: Vec<String>,
    /// The study's verdict and cost, or why there is none.
    pub measurement: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Proposal {
    pub title: String,
    pub reason: String,
    pub evidence: Vec<String>,
    /// From the top of the repository, or absolute for a file outside it.
    pub file: PathBuf,
    pub old: String,
    pub new: String,
    /// For a file outside the repository.
    pub patch: Option<PathBuf>,
}

impl SelfReview {
    pub fn measurement(&self) -> String {
        self.measurement.clone().unwrap_or_else(|| tr!("Unmeasured.", "未計測です。"))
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
                .map(|item| tr!("    - evidence: {}", "    - 根拠: {}", quote(item))),
        );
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
