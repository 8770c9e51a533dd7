//! Which of the similar experiences are worth saying.

use std::path::Path;

use super::advice::Neighbour;
use super::audience::Audience;
use super::lookup::Lookup;
use crate::memory::experience::{Evidence, Experience};
use crate::memory::heuristics::{command, prompt};
use crate::memory::tables::injections::Occasion;
use crate::text::words::Words;

/// With fewer words that have a meaning, a prompt is about nothing in particular.
const LEAST_WORDS: usize = 2;
/// With fewer, it is one of the routine ones, such as "commit your changes".
const WORDS_OF_A_TASK: usize = 6;
/// A step belongs to its goal only loosely, so the two goals must be all but the same.
const SAME_GOAL: f64 = 0.75;

/// Keeps those that are proven, that carry over to this task, and whose files are still there.
pub fn sift(neighbours: &mut Vec<Neighbour>, lookup: &Lookup, audience: &Audience) {
    if neighbours.is_empty() {
        return;
    }
    let subject = Words::of(&prompt::gist(&lookup.subject));
    let is_specific = lookup.trouble.is_some() || subject.count() >= LEAST_WORDS;
    neighbours.retain(|neighbour| {
        let experience = &neighbour.stored.experience;
        is_specific
            && (experience.is_imported() || carries_over(neighbour, lookup, &subject))
            && !audience.has_seen(experience)
            && !file_of(experience).is_some_and(|file| audience.has_lost(file))
    });
    for neighbour in neighbours {
        // The changed line belonged to that task. Where it was changed may help.
        if let Some(file) = neighbour.stored.experience.file().map(String::from) {
            neighbour.stored.experience.action.summary = file;
        }
    }
}

fn carries_over(neighbour: &Neighbour, lookup: &Lookup, subject: &Words) -> bool {
    use Evidence::{CheckPassed, Failed, Merged, Rejected, Repaired, Replaced};
    let experience = &neighbour.stored.experience;
    let summary = &experience.action.summary;
    let is_edit = experience.file().is_some();
    let is_reusable = !is_edit && !summary.contains(['⏎', '…']);
    let is_of_the_goal = || {
        let error = experience.state.error.as_deref().unwrap_or_default();
        let is_named = subject.overlap(&Words::of(&format!("{summary} {error}"))) >= 0.5;
        neighbour.similarity >= SAME_GOAL && (is_named || subject.count() >= WORDS_OF_A_TASK)
    };
    match experience.outcome.evidence {
        // An error is for the recipes, unless this is from before there were any.
        Some(Repaired | Replaced) if lookup.trouble.is_some() => {
            is_reusable && !experience.is_in_recipes
        }
        _ if lookup.occasion == Occasion::Error => false,
        Some(Repaired | Replaced | Failed | Rejected) => is_reusable && is_of_the_goal(),
        // That the tests were run in a task that went well teaches nothing.
        Some(CheckPassed | Merged) => is_edit || is_reusable && !command::is_check(summary),
        _ => false,
    }
}

/// The file that it changed or ran.
fn file_of(experience: &Experience) -> Option<&str> {
    let action = &experience.action;
    let mut words = action.summary.split(' ').map(|word| word.trim_end_matches(':'));
    let is_script = |word: &&str| {
        let has_ending = [".sh", ".py", ".js"].iter().any(|end| word.ends_with(end));
        word.contains('/') && has_ending || experience.state.files.iter().any(|file| file == word)
    };
    match action.tool_name.as_str() {
        _ if experience.file().is_some() => experience.file(),
        "Edit" | "Write" => words.next().filter(|word| Path::new(word).extension().is_some()),
        _ => words.find(is_script),
    }
}
