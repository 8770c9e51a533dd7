//! The evidence in commands: one failed, and later it passed or failed as before.

use serde::{Deserialize, Serialize};

use super::reward::{FAILURE, SUCCESS};
use crate::memory::experience::{Evidence, Experience, cue_id};
use crate::memory::heuristics::command::{self, Command};

/// Of the steps between two runs, only this many last ones are taken for the reason of the change.
const MAX_BLAMED_STEPS: usize = 8;
/// Another way to do the same comes within this many steps.
const MAX_STEPS_TO_REPLACE: u32 = 4;
const MAX_OPEN: usize = 8;

/// An action in a conversation, which a later run may show to have helped or not.
#[derive(Clone, Serialize, Deserialize)]
pub struct Step {
    pub origin: i64,
    /// Counts through the conversation.
    pub number: u32,
    pub experience: Experience,
}

pub struct Run {
    pub command: Command,
    pub summary: String,
    pub number: u32,
    /// The error line, and the fingerprint of all errors.
    pub failed: Option<(String, i64)>,
}

/// A command that has not passed since it failed.
#[derive(Serialize, Deserialize)]
pub struct Failure {
    command: Command,
    summary: String,
    /// The step number and the error of each failed run.
    runs: Vec<(u32, String)>,
    fingerprint: i64,
    pub cue: i64,
}

impl Failure {
    pub fn error(&self) -> &str {
        self.runs.last().map_or("", |(_, error)| error)
    }

    pub fn last_seen(&self) -> u32 {
        self.runs.last().map_or(0, |(number, _)| *number)
    }

    /// Looking for a file that is not there leaves nothing to mend.
    pub fn matters(&self) -> bool {
        !self.command.only_looks
    }

    pub fn is_recent(&self, step: u32) -> bool {
        step - self.last_seen() <= MAX_BLAMED_STEPS as u32
    }

    /// Whether `step` could be why this command's result changed.
    fn could_be_mended_by(&self, step: &Step) -> bool {
        let action = &step.experience.action;
        let outcome = &step.experience.outcome;
        outcome.success != Some(false)
            && !outcome.probe
            && !(action.tool_name == "Bash"
                && command::is_check(&action.summary)
                && self.command.is_check()
                && !action.summary.contains("build"))
            && (self.matters()
                || self.command.subject().is_some_and(|file| action.summary.contains(file)))
    }
}

/// Takes in a run, and judges the earlier `steps` by it. Returns the cues of the errors that it has
/// shown to be mended or not.
pub fn note(
    run: Run,
    open: &mut Vec<Failure>,
    steps: &mut [&mut Step],
    gamma: f64,
) -> Vec<(i64, bool)> {
    let Some((error, fingerprint)) = run.failed.clone() else {
        let is_replaced = |failure: &Failure| {
            let is_fault_of_the_command = steps
                .iter()
                .any(|step| step.number == failure.last_seen() && !step.experience.outcome.probe);
            // A check that passes with other arguments has merely checked something else.
            (is_fault_of_the_command || !run.command.has_program_of(&failure.command))
                && run.number - failure.last_seen() <= MAX_STEPS_TO_REPLACE
                && run.command.replaces(&failure.command)
        };
        let mended: Vec<Failure> = open
            .extract_if(.., |failure| run.command.covers(&failure.command) || is_replaced(failure))
            .collect();
        mended.iter().for_each(|failure| credit(failure, &run, steps, gamma));
        return mended.iter().map(|failure| (failure.cue, true)).collect();
    };
    let earlier = open.iter().position(|failure| {
        run.command.covers(&failure.command) && failure.command.covers(&run.command)
    });
    let mut runs = vec![];
    let mut sequels = vec![];
    if let Some(earlier) = earlier.map(|place| open.remove(place)) {
        let tried = steps
            .iter_mut()
            .filter(|step| step.number > earlier.last_seen() && earlier.could_be_mended_by(step));
        for step in
            tried.rev().take(MAX_BLAMED_STEPS).filter(|_| earlier.fingerprint == fingerprint)
        {
            let experience = &mut step.experience;
            experience.outcome.success = Some(false);
            experience.outcome.evidence = Some(Evidence::DidNotHelp);
            experience.outcome.command = Some(earlier.summary.clone());
            experience.state.error = Some(error.clone());
            experience.score = FAILURE;
            sequels = vec![(earlier.cue, false)];
        }
        runs = earlier.runs;
    }
    let cue = cue_id(&error);
    runs.push((run.number, error));
    open.push(Failure { command: run.command, summary: run.summary, runs, fingerprint, cue });
    open.drain(..open.len().saturating_sub(MAX_OPEN));
    sequels
}

/// Rewards the passing run, and gives each earlier step its discounted return.
fn credit(failure: &Failure, run: &Run, steps: &mut [&mut Step], gamma: f64) {
    let changed_nothing = !steps.iter().any(|step| {
        (failure.last_seen() + 1..run.number).contains(&step.number)
            && failure.could_be_mended_by(step)
    });
    let is_other_way = !run.command.covers(&failure.command)
        || changed_nothing
            && run.summary != failure.summary
            && run.summary.ends_with(&failure.summary);
    let mut discounted = SUCCESS;
    let mut reached = 0;
    let mut segment = None;
    let turn = steps.last().map(|step| step.experience.turn);
    for step in steps.iter_mut().rev() {
        let before = failure.runs.iter().rfind(|(number, _)| *number < step.number);
        let is_the_run = step.number == run.number;
        let could_mend = is_the_run || failure.could_be_mended_by(step);
        let experience = &mut step.experience;
        if failure.runs.iter().any(|(number, _)| *number == step.number) {
            // A command that passes once the code is mended was the right command.
            experience.outcome.probe = !is_other_way;
        }
        if !could_mend
            || experience.outcome.success.is_some()
            || before.is_none() && Some(experience.turn) != turn
        {
            continue;
        }
        experience.score = discounted;
        discounted *= gamma;
        let Some((number, error)) = before else { continue };
        reached = if segment.replace(*number) == Some(*number) { reached + 1 } else { 0 };
        if reached <= MAX_BLAMED_STEPS {
            let evidence =
                if is_the_run && is_other_way { Evidence::Replaced } else { Evidence::Repaired };
            experience.outcome.success = Some(true);
            experience.outcome.evidence = Some(evidence);
            experience.outcome.command = Some(failure.summary.clone());
            experience.state.error = Some(error.clone());
            experience.outcome.probe = is_the_run && !is_other_way;
        }
    }
}
