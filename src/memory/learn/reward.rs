//! From evidence to rewards, and from rewards to the returns of earlier steps.

use serde::{Deserialize, Serialize};

use crate::memory::experience::{Evidence, Experience, Outcome};
use crate::memory::heuristics::feedback::{self, Tone};

pub const SUCCESS: f64 = 5.0;
pub const FAILURE: f64 = -2.0;
const NO_FOLLOW_UP: f64 = 2.0;
/// A verdict against a turn is held against this many of its last steps.
const BLAMED_STEPS: u32 = 3;

/// What became of a whole turn or slice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// The person went on to other things, or left.
    NoFollowUp,
    Praised(Tone, String),
    Corrected(Option<Tone>, String),
    Interrupted(Option<String>),
    CheckPassed {
        command: String,
    },
    CheckFailed {
        command: String,
        error: String,
    },
    Merged,
    Closed,
    Retried(String),
}

pub fn of_tone(tone: Option<Tone>) -> f64 {
    match tone {
        Some(Tone::Great) => 5.0,
        Some(Tone::Good) => 2.0,
        Some(Tone::Bad) => -3.0,
        None => 0.0,
    }
}

/// The reward of an outcome that stands alone, as an imported one does.
pub fn of_outcome(outcome: &Outcome) -> f64 {
    let result = outcome.success.map_or(0.0, |success| if success { SUCCESS } else { FAILURE });
    let words = of_tone(outcome.user_feedback.as_deref().and_then(feedback::of_remark));
    result + words + if outcome.follow_up_needed == Some(false) { NO_FOLLOW_UP } else { 0.0 }
}

/// Applies a verdict to the steps of its turn, each discounted by its distance from the end.
pub fn apply(verdict: &Verdict, steps: &mut [Experience], gamma: f64) {
    for step in steps {
        let discount = gamma.powf(step.steps_after.into());
        if verdict.is_against() {
            let reach = if matches!(verdict, Verdict::Interrupted(_)) { 1 } else { BLAMED_STEPS };
            blame(step, verdict, discount, step.steps_after < reach);
        } else if step.outcome.success != Some(false) && !step.outcome.unrewarded {
            credit(step, verdict, discount);
        }
    }
}

fn credit(step: &mut Experience, verdict: &Verdict, discount: f64) {
    let proven = step.outcome.success == Some(true);
    let success = if proven { 0.0 } else { SUCCESS };
    let (reward, evidence) = match verdict {
        Verdict::Praised(tone, words) => {
            step.outcome.user_feedback = Some(words.clone());
            (of_tone(Some(*tone)) + NO_FOLLOW_UP, Evidence::Praised)
        }
        Verdict::CheckPassed { command } => {
            step.outcome.command.get_or_insert(command.clone());
            (success, Evidence::CheckPassed)
        }
        Verdict::Merged if step.outcome.follow_up_needed == Some(false) => return,
        Verdict::Merged => (success + NO_FOLLOW_UP, Evidence::Merged),
        // Merely stopping proves nothing.
        _ if !proven => return,
        _ => (NO_FOLLOW_UP, Evidence::Repaired),
    };
    // What it had inherited from a later repair is not counted twice.
    step.score = reward * discount
        + if proven || success == 0.0 || evidence == Evidence::Praised {
            step.score
        } else {
            step.grade.unwrap_or(0.0)
        };
    let outcome = &mut step.outcome;
    if !proven || outcome.evidence == Some(Evidence::CheckPassed) && evidence == Evidence::Merged {
        outcome.success = Some(true);
        outcome.evidence = Some(evidence);
    }
    if evidence != Evidence::CheckPassed {
        outcome.follow_up_needed = Some(false);
    }
}

/// Only a step that is `to_blame` becomes one to avoid. The others merely lose their standing.
fn blame(step: &mut Experience, verdict: &Verdict, discount: f64, to_blame: bool) {
    let (evidence, tone) = match verdict {
        Verdict::Corrected(tone, _) => (Evidence::Corrected, *tone),
        Verdict::Retried(note) => {
            (Evidence::Retried, feedback::of_prompt(note).filter(|tone| *tone == Tone::Bad))
        }
        Verdict::Interrupted(_) => (Evidence::Interrupted, None),
        Verdict::CheckFailed { .. } => (Evidence::CheckFailed, None),
        _ => (Evidence::Closed, None),
    };
    let outcome = &mut step.outcome;
    let repaired = matches!(outcome.evidence, Some(Evidence::Repaired | Evidence::Replaced));
    outcome.follow_up_needed = Some(true);
    match outcome.success {
        // It has its own reason, which the person's words may explain.
        Some(false) => {
            if to_blame && outcome.user_feedback.is_none() {
                outcome.user_feedback = verdict.words().map(Into::into);
                step.score += of_tone(tone) * discount;
            }
            return;
        }
        // That an error went away stays true, whatever else was wrong.
        _ if repaired
            && (!to_blame || matches!(evidence, Evidence::Interrupted | Evidence::CheckFailed)) =>
        {
            return;
        }
        _ if repaired && tone.is_some() => step.score += of_tone(tone) * discount,
        _ => step.score = (FAILURE + of_tone(tone)) * discount + step.grade.unwrap_or(0.0),
    }
    outcome.success = to_blame.then_some(false);
    outcome.evidence = to_blame.then_some(evidence);
    outcome.command = None;
    outcome.user_feedback = verdict.words().map(Into::into);
    if let Verdict::CheckFailed { command, error } = verdict {
        outcome.command = Some(command.clone());
        outcome.error_summary = Some(error.clone());
    }
}

impl Verdict {
    pub fn is_against(&self) -> bool {
        !matches!(
            self,
            Self::NoFollowUp | Self::Praised(..) | Self::CheckPassed { .. } | Self::Merged
        )
    }

    fn words(&self) -> Option<&str> {
        match self {
            Self::Corrected(_, words) | Self::Retried(words) | Self::Interrupted(Some(words)) => {
                Some(words)
            }
            _ => None,
        }
    }
}
