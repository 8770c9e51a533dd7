//! Following each failed command of a conversation to what made its error go away.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::change::{self, Change};
use super::command_line::{CommandLine, Joint, Part, is_particular};
use super::failure::{Ending, Failure, Fix};
use super::forms;
use super::symptoms::Key;
use crate::memory::heuristics::command;

/// What comes later than this many commands is other work.
const REACH: u32 = 8;
const MAX_STEPS: usize = 3;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracker {
    open: Vec<Open>,
    #[serde(skip)]
    closed: Vec<Failure>,
    #[serde(skip)]
    passes: Vec<i64>,
}

/// A command that has ended. Its `run` is the failure that it would be.
pub struct Run {
    pub run: Failure,
    pub has_failed: bool,
    pub is_proven: bool,
    pub is_risky: bool,
}

#[derive(Serialize, Deserialize)]
struct Open {
    failure: Failure,
    /// What could have mended it, since it was last seen.
    steps: Vec<Step>,
    is_edited: bool,
    age: u32,
}

#[derive(Serialize, Deserialize)]
struct Step {
    /// A pipeline.
    parts: Vec<Part>,
    origin: i64,
    is_risky: bool,
}

impl Tracker {
    pub fn note_edit(&mut self) {
        self.open.iter_mut().for_each(|open| open.is_edited = true);
    }

    pub fn note_run(&mut self, run: Run, root: &Path) {
        let keys = run.run.keys();
        let mut is_known = false;
        for mut open in std::mem::take(&mut self.open) {
            let change = Change::of(&open.failure, &run.run.command);
            let persists = open.persists_in(&run, &keys);
            is_known |= persists && matches!(change, Change::None | Change::Retry(_));
            let is_over = open.follow(&run, change, persists);
            if let Ending::Fixed(fix) = &mut open.failure.ending {
                fix.note_files(root);
            }
            if is_over { self.closed.push(open.failure) } else { self.open.push(open) }
        }
        if run.run.command.edits() {
            self.note_edit();
        }
        if !run.has_failed {
            self.passes.extend(forms::that_passed(&run.run.command));
            // A run that really passed prints these too, so they name no error.
            if run.is_proven {
                self.passes.extend(keys.iter().map(|key| key.exact));
            }
        } else if !is_known && !run.run.errors.is_empty() {
            self.open.push(Open { failure: run.run, steps: vec![], is_edited: false, age: 0 });
        }
    }

    /// The failures as they stand, and the forms and lines that have come with a pass. One that is
    /// still open comes again.
    pub fn news(&mut self) -> (Vec<Failure>, Vec<i64>) {
        let mut failures = std::mem::take(&mut self.closed);
        failures.extend(self.open.iter().map(|open| open.failure.clone()));
        (failures, std::mem::take(&mut self.passes))
    }
}

impl Open {
    fn persists_in(&self, run: &Run, keys: &[Key]) -> bool {
        let ours = self.failure.keys();
        let is_shown = |key: &Key| keys.iter().any(|theirs| theirs.exact == key.exact);
        let is_mostly_shown = ours.iter().filter(|key| is_shown(key)).count() * 2 > ours.len();
        match run.has_failed {
            true => is_mostly_shown || ours.first().is_some_and(is_shown),
            false => is_mostly_shown && run.run.command.hides_status(),
        }
    }

    /// Takes in a later run. Returns whether there is no more to learn.
    fn follow(&mut self, run: &Run, change: Change, persists: bool) -> bool {
        let line = &run.run.command;
        self.age += u32::from(!line.only_looks() || self.failure.command.only_looks());
        // Its error may only be out of sight.
        let is_unclear = run.has_failed && run.run.errors.is_empty()
            || line.hides_status() && line.parts.iter().any(|part| part.hides_errors);
        let is_over = match change {
            Change::None if persists => {
                self.steps.clear();
                self.is_edited = false;
                self.failure.ending = Ending::Unknown;
                false
            }
            Change::None if is_unclear => false,
            Change::None => self.note_rerun(run),
            Change::Retry(fix) if !persists && !is_unclear => self.note_retry(fix, run),
            Change::Related(fix) if self.age == 1 && !run.has_failed && !is_unclear => {
                // The failed command may yet pass because of it.
                self.note_retry(fix, run) && self.steps.is_empty()
            }
            _ => {
                self.note_steps(run);
                false
            }
        };
        if is_over && self.failure.fix().is_some() {
            // What it still prints is not what the fix has mended.
            let command = &self.failure.command;
            let kept = run.run.keys();
            let is_gone = |line: &&String| !kept.contains(&Key::of(line, command));
            let gone: Vec<String> = self.failure.errors.iter().filter(is_gone).cloned().collect();
            if !gone.is_empty() {
                self.failure.errors = gone;
            }
        }
        if self.is_edited && self.steps.is_empty() && self.failure.ending == Ending::Unknown {
            self.failure.ending = Ending::WentAway;
        }
        is_over || self.age >= REACH
    }

    fn note_steps(&mut self, run: &Run) {
        let line = &run.run.command;
        let mends = |part: &Part| part.words.iter().any(|word| command::mends(word));
        // No linter mends a test or a type.
        let mut words = self.failure.command.tokens().into_iter();
        let is_of_code = words.any(|word| {
            ["test", "type", "tsc"].iter().any(|it| word.contains(it)) && !is_particular(word)
        });
        for pipeline in line.parts.chunk_by(|_, next| next.joint == Joint::Pipe) {
            let last = pipeline.iter().rposition(|part| change::could_mend(part, &self.failure));
            // A linter that mends what it can still fails for the rest.
            let last =
                last.filter(|last| !line.is_script && (!run.has_failed || mends(&pipeline[*last])));
            // What is run after an edit is routine, as a formatter is.
            let is_telling = |part: &Part| {
                !self.is_edited || mends(part) && !is_of_code || self.failure.calls_for(part)
            };
            let Some(last) = last.filter(|last| is_telling(&pipeline[*last])) else { continue };
            let mut parts = pipeline[..=last].to_vec();
            parts[0].joint = Joint::And;
            let is_its_mender = parts[0].tidies()
                && self
                    .failure
                    .command
                    .jobs()
                    .any(|(_, job)| job.is_check() && job.program() == parts[0].program());
            if self.steps.iter().all(|step| step.parts != parts) {
                self.steps.push(Step { parts, origin: run.run.origins[0], is_risky: run.is_risky });
            }
            // The check may never be run again, if the agent trusts that.
            if is_its_mender && self.steps.len() == 1 && !self.is_edited {
                self.settle_by_steps(true);
            }
        }
    }

    /// The error has gone from the same command. Returns whether that shows anything.
    fn note_rerun(&mut self, run: &Run) -> bool {
        let is_hidden = run.run.command.hides_status();
        let is_settled = self.failure.fix().is_some_and(|fix| fix.is_certain && self.is_edited);
        match self.steps.is_empty() {
            _ if is_settled => {}
            true if self.is_edited => self.failure.ending = Ending::WentAway,
            true => return !is_hidden,
            false => {
                // Of many errors, the first may merely have scrolled away.
                let is_clear = !run.has_failed || !is_hidden && self.failure.errors.len() <= 3;
                self.settle_by_steps(is_clear && !self.is_edited && self.steps.len() <= MAX_STEPS)
            }
        }
        true
    }

    fn settle_by_steps(&mut self, is_certain: bool) {
        let steps = &self.steps[..self.steps.len().min(MAX_STEPS)];
        let parts = steps.iter().flat_map(|step| step.parts.clone()).collect();
        let command = CommandLine { parts, is_script: false };
        let is_called_for = command.jobs().any(|(_, job)| self.failure.calls_for(job));
        let fix = Fix {
            is_certain: is_certain || is_called_for,
            keys: command.jobs().map(|(_, job)| change::key_of_step(job)).collect(),
            is_risky: steps.iter().any(|step| step.is_risky),
            command,
            ..Fix::default()
        };
        let origins = Vec::from_iter(steps.iter().map(|step| step.origin));
        self.settle(fix, origins);
    }

    /// Another way to do the job has run without the error. Returns whether that settles it.
    fn note_retry(&mut self, mut fix: Fix, run: &Run) -> bool {
        let is_wrong_too = run.has_failed && run.run.is_misuse();
        let may_be_due_to_other_steps =
            !fix.is_explained && (self.is_edited || !self.steps.is_empty());
        fix.is_certain &= !run.has_failed || fix.is_explained || self.failure.is_misuse();
        // A short complaint, answered at once.
        let is_check = self.failure.command.jobs().any(|(_, job)| job.is_check());
        let is_answered = self.age == 1 && !run.has_failed && self.failure.errors.len() <= 2;
        fix.is_certain |= is_answered && !is_check && !fix.needs.is_empty();
        fix.is_risky = run.is_risky;
        let is_better =
            self.failure.fix().is_none_or(|earlier| fix.is_certain && !earlier.is_certain);
        let is_settled = fix.is_explained && !run.has_failed;
        if !is_wrong_too && !may_be_due_to_other_steps && (is_better || is_settled && self.age <= 2)
        {
            self.settle(fix, vec![run.run.origins[0]]);
        }
        // If the failed command passes after this, it was no replacement.
        self.note_steps(run);
        is_settled || self.failure.is_misuse() && !run.has_failed && self.failure.fix().is_some()
    }

    fn settle(&mut self, fix: Fix, origins: Vec<i64>) {
        self.failure.origins.truncate(1);
        self.failure.origins.extend(origins);
        self.failure.ending = Ending::Fixed(fix);
    }
}
