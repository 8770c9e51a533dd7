//! Letting the conversations that met an error choose its fix. All of it is pure.

use std::collections::BTreeMap;

use super::command_line::{CommandLine, Part, shape, stem, variable_of};
use super::failure::{Ending, Failure, Fix};
use super::symptoms::Key;
use crate::memory::heuristics::error_line;
use crate::text::words;

/// One certain fix is enough, or two uncertain ones from different conversations.
const QUORUM: f64 = 1.0;
const UNCERTAIN: f64 = 0.5;
/// The weight against any fix of a conversation that left the error alone.
const UNKNOWN: f64 = 1.0 / 3.0;
const NOISY_LINES: usize = 6;
const MAX_FIXES: usize = 2;
/// A second fix is given if it has this share of the first one's votes.
const RUNNER_UP: f64 = 0.25;

/// A failure in the store.
#[derive(Clone, Debug)]
pub struct Case {
    pub id: i64,
    pub failure: Failure,
    /// The file of instructions that has it now.
    pub promoted_to: Option<String>,
}

/// The failure at hand. A prompt that quotes an error has no command.
pub struct Question<'a> {
    pub command: &'a CommandLine,
    pub errors: &'a [String],
}

/// What is known of one of its lines.
pub struct Record {
    pub key: Key,
    pub cases: Vec<Case>,
    /// How many runs have printed it and passed. Each is a vote against all fixes.
    pub passes: usize,
}

pub struct Choice<'a> {
    /// The one that speaks for the others.
    pub case: &'a Case,
    pub advice: CommandLine,
    /// Names the error or form with its fix, so that a conversation hears of it once.
    pub key: i64,
    pub voters: Vec<&'a Case>,
    pub conversations: usize,
    votes: f64,
}

/// The fixes for a failure, the best first.
pub fn on_error<'a>(question: &Question, records: &'a [Record]) -> Vec<Choice<'a>> {
    let keys: Vec<Key> =
        records.iter().filter(|it| it.passes <= it.cases.len()).map(|it| it.key).collect();
    let mut best = (0.0, vec![]);
    for Record { key, cases, passes } in records {
        let ballots =
            cases.iter().filter_map(|case| Some((case, weight(question, *key, &keys, case)?)));
        let (share, mut choices) = count(question, &ballots.collect::<Vec<_>>(), *passes);
        choices.iter_mut().for_each(|choice| choice.key ^= key.loose);
        let strength = choices.first().map_or(0.0, |choice| choice.votes * share);
        if strength > best.0 {
            best = (strength, choices);
        }
    }
    best.1
}

/// The replacement for a form that has never passed. Each of `cases` failed with it, and comes
/// with whether its error named the form.
pub fn on_form<'a>(
    command: &CommandLine,
    form: i64,
    cases: &[(&'a Case, bool)],
) -> Option<Choice<'a>> {
    let weight = |case: &Case, is_named: bool| {
        let is_certain = case.failure.fix().is_some_and(|fix| fix.is_certain);
        if is_named && is_certain { QUORUM } else { UNCERTAIN }
    };
    let ballots: Vec<_> = cases.iter().map(|(case, named)| (*case, weight(case, *named))).collect();
    count(&Question { command, errors: &[] }, &ballots, 0)
        .1
        .into_iter()
        .next()
        .map(|it| Choice { key: form, ..it })
}

/// How much `case` counts, for its fix or against all. `None` if it is another matter.
fn weight(question: &Question, key: Key, all_keys: &[Key], case: &Case) -> Option<f64> {
    let failure = &case.failure;
    let theirs = failure.keys();
    let place = theirs.iter().position(|it| it.exact == key.exact);
    let is_exact = place.is_some();
    let place = place.or(theirs.iter().position(|it| it.loose == key.loose))?;
    let is_related = shares_a_program(question.command, &failure.command);
    let fix = match &failure.ending {
        _ if !is_related && !is_exact => return None,
        Ending::Unknown => return Some(UNKNOWN),
        Ending::WentAway => return Some(1.0),
        Ending::Fixed(fix) if !applies(fix, question.command, is_related) => return None,
        Ending::Fixed(fix) => fix,
    };
    let shared =
        theirs.iter().filter(|it| all_keys.iter().any(|key| key.loose == it.loose)).count();
    let is_same_error = place == 0 || shared * 2 > theirs.len().min(all_keys.len());
    let lost = error_line::lost_particulars(&failure.errors[place], &question.errors.join(" "));
    let text = fix.command.to_string().to_lowercase();
    let given = failure.command.to_string().to_lowercase();
    let is_for_another = lost.iter().any(|name| text.contains(name) && !given.contains(name));
    let errors = question.errors.join(" ");
    let is_called_for = fix
        .command
        .tokens()
        .into_iter()
        .any(|word| word.len() > 3 && !given.contains(word) && words::mentions(&errors, word));
    let has_other_names = !(fix.is_explained || is_called_for) && failure.has_names_beyond(&errors);
    let is_stretched = has_other_names
        || !is_exact
            && (question.command.parts.is_empty() || !fix.is_explained && !fix.needs.is_empty());
    Some(match () {
        // Amid the noise of a test suite, any line may be one that it always prints.
        _ if theirs.len() > NOISY_LINES && all_keys.len() > NOISY_LINES => UNKNOWN / 2.0,
        _ if fix.is_certain && is_same_error && !is_for_another && !is_stretched => 1.0,
        _ => UNCERTAIN,
    })
}

/// Under any wrapper.
fn shares_a_program(ours: &CommandLine, theirs: &CommandLine) -> bool {
    let tokens = ours.tokens();
    theirs
        .jobs()
        .any(|(_, job)| tokens.iter().any(|word| word.rsplit('/').next() == Some(job.program())))
}

/// A fix is for a command that has the same fault, and is not that fix already.
fn applies(fix: &Fix, command: &CommandLine, is_related: bool) -> bool {
    let ours = command.tokens();
    let has_fault =
        ours.iter().any(|word| fix.needs.contains(&shape(variable_of(word).unwrap_or(word))));
    let is_run = |step: &Part| command.parts.iter().any(|part| part.words == step.words);
    let is_itself = match fix.replaces {
        true => fix.command.tokens().iter().all(|word| ours.contains(word)),
        false => fix.command.parts.iter().all(is_run),
    };
    let is_rewrite = fix.replaces && fix.command.parts.len() == 1;
    match fix.needs.is_empty() {
        true => !is_itself && (is_related || !is_rewrite || ours.is_empty()),
        false => has_fault || ours.is_empty() && fix.is_explained,
    }
}

/// The share of the votes that are for some fix, and the fixes that have won.
fn count<'a>(
    question: &Question,
    ballots: &[(&'a Case, f64)],
    passes: usize,
) -> (f64, Vec<Choice<'a>>) {
    let mut by_fix = BTreeMap::<i64, Vec<(&Case, f64)>>::new();
    for (case, weight) in ballots {
        for key in case.failure.fix().into_iter().flat_map(|fix| &fix.keys) {
            by_fix.entry(*key).or_default().push((case, *weight));
        }
    }
    let (fixed, mut unfixed): (Vec<_>, Vec<_>) =
        ballots.iter().copied().partition(|(case, _)| case.failure.fix().is_some());
    unfixed.retain(|(case, _)| {
        fixed.iter().all(|(other, _)| other.failure.conversation != case.failure.conversation)
    });
    let share = votes(&fixed).0 / (votes(&fixed).0 + votes(&unfixed).0 + passes as f64);
    let mut choices: Vec<Choice> =
        by_fix.into_iter().filter_map(|(key, voters)| choice(question, key, &voters)).collect();
    choices.sort_by(|a, b| b.votes.total_cmp(&a.votes).then(b.case.id.cmp(&a.case.id)));
    let most = choices.first().map_or(0.0, |first| first.votes);
    let mut kept: Vec<Choice> = vec![];
    for choice in choices.into_iter().filter(|_| share > 0.5 && most >= QUORUM) {
        let keys = |choice: &Choice| choice.case.failure.fix().map_or(vec![], |it| it.keys.clone());
        let is_covered = kept
            .iter()
            .any(|other| keys(other).contains(&choice.key) || other.advice == choice.advice);
        if kept.len() < MAX_FIXES && choice.votes >= QUORUM.max(most * RUNNER_UP) && !is_covered {
            kept.push(choice);
        }
    }
    (share, kept)
}

fn choice<'a>(question: &Question, key: i64, voters: &[(&'a Case, f64)]) -> Option<Choice<'a>> {
    let ours: Vec<&str> = question.command.tokens().into_iter().map(stem).collect();
    let errors = question.errors.join(" ");
    let is_present = |word: &str| ours.contains(&word) || words::mentions(&errors, word);
    let fitness = |(case, weight): &&(&Case, f64)| {
        let theirs = case.failure.command.tokens();
        let shared = theirs.iter().filter(|word| ours.contains(&stem(word))).count();
        let steps = case.failure.fix().map_or(0, |fix| fix.keys.len());
        (
            (*weight * 100.0) as u32,
            std::cmp::Reverse(steps),
            shared * 100 / (ours.len() + theirs.len()).max(1),
            case.id,
        )
    };
    let safe = voters.iter().filter(|(case, _)| case.failure.fix().is_some_and(Fix::may_be_given));
    let (case, _) = safe.max_by_key(fitness)?;
    let (votes, conversations) = votes(voters);
    Some(Choice {
        case,
        advice: case.failure.advice(is_present)?,
        key,
        voters: voters.iter().map(|(case, _)| *case).collect(),
        conversations,
        votes,
    })
}

/// Each conversation votes once. Also returns how many there are.
fn votes(ballots: &[(&Case, f64)]) -> (f64, usize) {
    let mut heaviest = BTreeMap::<&str, f64>::new();
    for (case, weight) in ballots {
        let known = heaviest.entry(&case.failure.conversation).or_default();
        *known = known.max(*weight);
    }
    (heaviest.values().sum(), heaviest.len())
}
