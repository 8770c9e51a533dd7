//! The forms of a command: its program, with each subcommand, and with each of its arguments.

use super::command_line::{CommandLine, Joint, OMITTED, Part, is_particular, shape, variable_of};
use super::failure::Failure;
use crate::text::grams::stable_hash;

const MAX_HEAD_WORDS: usize = 3;

pub struct Form {
    pub key: i64,
    pub text: String,
    /// The word that it has more than a shorter form.
    word: String,
    /// The command has a subcommand after it.
    is_partial: bool,
}

/// A form that a failure may be due to.
pub struct Suspect {
    pub key: i64,
    /// The error itself says that the form is wrong.
    pub is_named: bool,
}

pub fn of(line: &CommandLine) -> Vec<Form> {
    (0..line.parts.len()).flat_map(|place| of_part(line, place)).collect()
}

/// Those that a run without an error has shown to work.
pub fn that_passed(line: &CommandLine) -> impl Iterator<Item = i64> {
    let is_hidden = |place: usize| {
        line.parts[place].hides_errors && line.hides_status()
            || line.parts[place..].iter().take(2).any(|part| part.joint == Joint::Or)
    };
    let seen = (0..line.parts.len()).filter(move |place| !is_hidden(*place));
    seen.flat_map(|place| of_part(line, place)).map(|form| form.key)
}

/// Those that the failed command has and its replacement lacks.
pub fn suspects(failure: &Failure) -> Vec<Suspect> {
    let Some(fix) = failure.fix().filter(|fix| fix.replaces) else { return vec![] };
    let working = of(&fix.command);
    let fixed = fix.command.tokens();
    let mut suspects = vec![];
    for (place, part) in failure.command.parts.iter().enumerate() {
        let is_replaced = part.tokens().any(|word| fix.needs.contains(&shape(word)))
            || part.is_job()
                && part.tokens().filter(|it| fixed.contains(it)).count() * 2 >= part.words.len();
        let forms = of_part(&failure.command, place).into_iter().filter(|_| is_replaced);
        let mut lost =
            Vec::from_iter(forms.filter(|form| working.iter().all(|works| works.key != form.key)));
        // Every use of a program is at fault only if the error names it, and nothing after it.
        let last_named =
            lost.iter().rposition(|form| failure.is_misuse() && failure.names(&form.word));
        let culprit = last_named.map(|place| lost[place].key);
        lost.retain(|form| !form.is_partial || Some(form.key) == culprit);
        suspects.extend(lost.iter().map(|form| {
            let is_glob = has_bare_glob(&form.word) && fix.is_explained;
            let is_wrong = failure.is_misuse() && !is_particular(&form.word) || is_glob;
            Suspect { key: form.key, is_named: is_wrong && failure.names(&form.word) }
        }));
    }
    suspects
}

fn of_part(line: &CommandLine, place: usize) -> Vec<Form> {
    let part = &line.parts[place];
    if part.is_setup() {
        return vec![];
    }
    // With a variable set or a file sourced, the same words may well work.
    let setups = line.parts[..place].iter().filter(|it| it.is_setup() && it.program() != "cd");
    let names = part.words.iter().map_while(|word| variable_of(word));
    let setting: String = setups.flat_map(Part::tokens).map(name_of).chain(names).collect();
    let form = |words: &[&str], word: &str| {
        let text = words.join(" ");
        Form {
            key: stable_hash(&["form", &setting, &text]),
            text,
            word: word.into(),
            is_partial: false,
        }
    };
    let call: Vec<&str> = part.tokens().skip_while(|word| variable_of(word).is_some()).collect();
    let is_verb = |word: &&&str| !is_particular(word) && (!word.starts_with('-') || **word == "-m");
    let head = 1 + call.iter().skip(1).take_while(is_verb).count().min(MAX_HEAD_WORDS - 1);
    let mut forms: Vec<Form> = (1..=head).map(|end| form(&call[..end], call[end - 1])).collect();
    forms[..head - 1].iter_mut().for_each(|form| form.is_partial = true);
    for word in call[head..].iter().filter(|word| !word.contains(OMITTED)) {
        let shape = if word.starts_with('-') { (*word).into() } else { shape(word) };
        forms.push(form(&[&call[..head], &[&shape]].concat(), word));
        if has_bare_glob(word) {
            forms.push(form(&["…[…]…"], word));
        }
    }
    forms
}

fn name_of(word: &str) -> &str {
    variable_of(word).unwrap_or(word)
}

/// zsh refuses a URL or a name with brackets that is not in quotes.
fn has_bare_glob(word: &str) -> bool {
    word.contains(['?', '[']) && !word.contains(['"', '\'', '\\', '*']) && word.len() > 2
}
