//! Taking out each hunk of a proven change in turn, to see whether a test notices.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::hunks;
use super::runs::{Prover, Runs};
use super::split::{File, Role, Split, code_lines};
use crate::check::{CheckResult, TestStatus};
use crate::task::proof::{Hold, Hunk};
use crate::text::trn;
use crate::workspace::tree::{Blob, Edits};

pub struct Probe<'a> {
    pub split: &'a Split,
    pub commit: &'a CheckResult,
    /// Empty if the exit code is the proof.
    pub proving: &'a [String],
    /// The tests to which a run may be narrowed.
    pub only: &'a [String],
}

/// A hunk of code, with the change that it makes in its file. `None` if it is all of the file's.
struct Target<'a> {
    file: &'a File,
    change: Option<hunks::Hunk>,
}

impl Probe<'_> {
    /// `without` is the run with all of the code taken out.
    pub fn run(
        &self,
        prover: &Prover,
        runs: &mut Runs,
        without: &CheckResult,
    ) -> Result<Vec<Hunk>> {
        let code = self.split.files.iter().filter(|file| file.role == Role::Code);
        let targets: Vec<Target> = code.flat_map(targets_in).collect();
        let minutes = prover.limits.probe_minutes;
        let limit = Duration::try_from_secs_f64(minutes * 60.0).ok();
        let end = limit.and_then(|limit| Instant::now().checked_add(limit));
        // Without its hunk a loop may never end, and that must leave time for the others.
        let longest = Duration::from_secs_f64(60.0 + 5.0 * runs.longest_seconds);
        let count = targets.len();
        if count > 1 && minutes > 0.0 {
            (prover.say)(&trn!(
                count,
                "taking out {count} hunk",
                "taking out {count} hunks, one at a time",
                "{count} 個のハンクを 1 つずつ除いて試します"
            ));
        }
        let mut hunks = vec![];
        for target in &targets {
            let mut hunk = target.untried();
            hunk.hold = match count {
                _ if end.is_some_and(|end| Instant::now() >= end) => Hold::NotTried,
                1 => self.judge(without),
                _ => {
                    let edits = Edits::from([(hunk.path.clone(), target.undone())]);
                    runs.deadline = end.into_iter().chain([Instant::now() + longest]).min();
                    let label = format!("without the hunk at {}", hunk.place());
                    self.judge(&runs.on(&label, &self.split.variant(edits)?, self.only)?)
                }
            };
            hunks.push(hunk);
        }
        Ok(hunks)
    }

    fn judge(&self, result: &CheckResult) -> Hold {
        let mut failed = result.tests.iter().filter(|(_, status)| **status == TestStatus::Failed);
        let has_failed = failed.any(|(test, _)| !self.commit.is_red(test));
        let has_timed_out = |test: &String| result.status(test) == Some(TestStatus::TimedOut);
        if result.was_cut() || self.proving.iter().any(has_timed_out) {
            Hold::NotTried
        } else if has_failed {
            Hold::Held
        } else if self.proving.is_empty() && !result.run.passed() {
            if result.clues.has_build_error() { Hold::NeededToBuild } else { Hold::Held }
        } else if self.proving.iter().all(|test| result.is_green(test)) {
            Hold::Unnoticed
        } else {
            Hold::NeededToBuild
        }
    }
}

impl Target<'_> {
    fn untried(&self) -> Hunk {
        let whole = 0..self.file.new_text().lines().count();
        let lines = self.change.as_ref().map_or(whole, |change| change.new.clone());
        Hunk {
            path: self.file.path.clone(),
            first_line: lines.start + 1,
            last_line: lines.end.max(lines.start + 1),
            hold: Hold::NotTried,
        }
    }

    fn undone(&self) -> Option<Blob> {
        let Target { file, change } = self;
        match change {
            Some(change) => Some(file.with_code(&change.undo(file.old_text(), file.new_text()))),
            None => file.without_code(),
        }
    }
}

/// Its hunks, less those that change only tests, comments or blank lines.
fn targets_in(file: &File) -> Vec<Target<'_>> {
    let texts = [file.old_text(), file.new_text()];
    let [old_code, new_code] = texts.map(|text| code_lines(&file.path, text));
    let has_code = |change: &hunks::Hunk| {
        let [removed, added] = [(&old_code, &change.old), (&new_code, &change.new)]
            .map(|(lines, range)| lines[range.clone()].iter().flatten().collect::<Vec<_>>());
        removed != added
    };
    let changes = hunks::between(file.old_text(), file.new_text()).into_iter();
    let changes = changes.flat_map(|change| change.by_item(file.new_text())).filter(has_code);
    let mut targets: Vec<Target> =
        changes.map(|change| Target { file, change: Some(change) }).collect();
    let is_empty = texts == ["", ""];
    if !file.is_text() || is_empty || targets.len() == 1 && (file.is_added() || file.is_deleted()) {
        targets = vec![Target { file, change: None }];
    }
    targets
}
