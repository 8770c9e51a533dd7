//! What a task's earlier slices tried, and why that was not enough.

use anyhow::Result;

use super::wording;
use crate::memory::Memory;
use crate::memory::experience::{Evidence, Experience};
use crate::memory::tables::experience_rows;
use crate::text::{plain, tr};

const MAX_SLICES: usize = 3;

impl Memory<'_> {
    /// `slices` are the conversations of the task so far, oldest first.
    pub fn earlier_attempts(&self, slices: &[String]) -> Result<Option<String>> {
        let mut lines = vec![];
        for (number, conversation) in (1..).zip(slices) {
            let stored = experience_rows::of_conversation(&self.db, conversation)?;
            lines.extend(attempt(
                number,
                &Vec::from_iter(stored.into_iter().map(|it| it.experience)),
            ));
        }
        let heading = tr!(
            "What this task's earlier slices tried. The same files may well need the change:",
            "これまでのスライスが試したこと（同じファイルの変更が必要な場合もあります）:"
        );
        let last = &lines[lines.len().saturating_sub(MAX_SLICES)..];
        Ok((!last.is_empty()).then(|| format!("{heading}\n{}", last.join("\n"))))
    }
}

fn attempt(number: u32, steps: &[Experience]) -> Option<String> {
    let is_verdict = |step: &&Experience| {
        use Evidence::{CheckFailed, Closed, Retried};
        matches!(step.outcome.evidence, Some(CheckFailed | Retried | Closed))
    };
    let why = wording::reason(steps.iter().rfind(is_verdict)?);
    let mut tried: Vec<String> = vec![];
    for step in steps.iter().filter(|step| !step.outcome.probe && !step.action.risky) {
        let what = wording::one_line(&step.action.label(), 100);
        tried.extend((!tried.contains(&what)).then_some(what));
    }
    let tried = plain::listing(&tried, |what| format!("`{what}`"));
    Some(tr!("- Slice {number}: {tried}; {why}", "- スライス {number}: {tried}、{why}"))
}
