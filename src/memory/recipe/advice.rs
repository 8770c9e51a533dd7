//! A fix as another conversation is told it: without what belonged to the old task.

use super::command_line::{
    CommandLine, OMITTED, Part, ROOT, is_particular, stem, unquoted, variable_of,
};
use super::failure::Failure;
use crate::memory::heuristics::{command, error_line};

impl Failure {
    /// Its fix, without the files, branches and names that were this failure's own. What
    /// `is_present` still applies.
    pub fn advice(&self, is_present: impl Fn(&str) -> bool) -> Option<CommandLine> {
        let mut command = self.fix()?.command.clone();
        let given = self.command.tokens();
        for part in command.parts.iter_mut().filter(|part| !part.is_setup()) {
            let whole = part.clone();
            let program = part.words.len() - part.call().len();
            for (place, word) in part.words.iter_mut().skip(program).enumerate().skip(1) {
                // Where the fix is in how a word is written, the word shows how.
                let is_rewritten = !given.contains(&word.as_str())
                    && given.iter().any(|old| stem(old) == stem(word));
                if self.owns(&whole, place) && !is_present(stem(word)) && !is_rewritten {
                    *word = OMITTED.into();
                }
            }
            part.words.dedup_by(|a, b| a == b && a == OMITTED);
        }
        Some(command)
    }

    /// Whether the word at `place` in the call of `step` belongs to this failure's task.
    fn owns(&self, step: &Part, place: usize) -> bool {
        let call = step.call();
        let word = call[place].as_str();
        let given = self.command.tokens();
        let operands = call[1..=place].iter().filter(|it| !it.starts_with('-')).count();
        // A single file may be the project's script, unless it is given to a formatter.
        let paths = call[1..].iter().filter(|it| it.contains('/')).count();
        let is_file = word.contains('/') && paths > usize::from(!step.tidies())
            || step.tidies() && word.trim_start_matches('.').contains('.');
        // Past the subcommand, even a plain word names a package or a test.
        let verbs = usize::from(!step.program().contains('.'));
        let is_subject = operands > verbs
            && given.iter().skip(1 + verbs).any(|it| *it == word)
            && word.starts_with(char::is_alphabetic)
            && !command::is_check(word)
            && variable_of(word).is_none();
        let is_branch = step.is_of_git() && call[1] == "push" && operands > 2 && word != "HEAD";
        let is_named = is_particular(word) && (given.contains(&word) || self.names(word));
        let is_operand = !word.starts_with('-') && unquoted(word) != ROOT;
        is_file || is_operand && (is_subject || is_branch || is_named || self.quotes_part_of(word))
    }

    /// Whether `word` holds a name that the error has in quotes, as `pyyaml` holds `'yaml'`.
    fn quotes_part_of(&self, word: &str) -> bool {
        let given = self.command.tokens();
        let names = self.errors.iter().take(2).flat_map(|it| error_line::lost_particulars(it, ""));
        let mut names = names.filter(|name| name.len() > 2 && !given.contains(&name.as_str()));
        !given.contains(&word) && names.any(|name| word.contains(&name))
    }
}
