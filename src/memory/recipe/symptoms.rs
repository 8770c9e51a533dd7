//! The specific lines of a command's output, and the keys under which they are found again.

use super::command_line::{CommandLine, stem};
use crate::memory::heuristics::error_line::{self, Sign};
use crate::text::grams::stable_hash;
use crate::text::redact::MASK;

/// In so short an output, every line of a failure is about it.
const SHORT_LINES: usize = 5;
const MAX_LINES: usize = 60;
const MAX_KEY_WORDS: usize = 16;
const END_WORDS: usize = 4;

/// What a run printed that could name an error, the most telling first.
pub struct Symptoms {
    pub lines: Vec<String>,
    /// By its exit code or, where that is hidden, by what it printed.
    pub has_failed: bool,
    /// The exit code or a summary says that it passed.
    pub is_proven: bool,
}

/// One line, without what differs between two occurrences of its error.
#[derive(Clone, Copy, PartialEq)]
pub struct Key {
    pub exact: i64,
    /// Also without quoted names, and the arguments that the command was given.
    pub loose: i64,
}

impl Symptoms {
    /// `has_failed` is by the exit code, if that is known.
    pub fn of(command: &CommandLine, output: &str, has_failed: Option<bool>) -> Self {
        let mut all = error_line::lines(output);
        all.retain(|line| !is_excerpt(line));
        all.dedup();
        let is_complaint = |line: &&String| is_complaint(line, command);
        if has_failed != Some(true) && command.only_looks() {
            // What it shows of a file or a log is no error of its own.
            let refusal = all.first().filter(|line| is_refusal(line, command));
            let complaints = all.iter().filter(|line| Some(*line) == refusal || is_complaint(line));
            let lines: Vec<String> = complaints.take(3).cloned().collect();
            return Self { has_failed: !lines.is_empty(), is_proven: false, lines };
        }
        let mut signs: Vec<(Sign, &String)> =
            all.iter().filter_map(|line| Some((error_line::sign(line)?, line))).collect();
        signs.sort_by_key(|(sign, _)| *sign);
        let summary = error_line::summary(output);
        // A wrapper can swallow a check's exit code too.
        let is_swallowed = summary == Some(false) && command.jobs().any(|(_, job)| job.is_check());
        let is_unknown =
            has_failed.is_none_or(|failed| !failed && (command.hides_status() || is_swallowed));
        let has_cause = |(sign, line): &(Sign, &String)| {
            *sign == Sign::Cause && summary.is_none() || is_complaint(line)
        };
        let has_failed = has_failed == Some(true)
            || is_unknown && (summary == Some(false) || signs.iter().any(has_cause));
        let plain =
            all.iter().filter(|line| !error_line::is_boilerplate(line, &line.to_lowercase()));
        // A filter may have cut the errors off, and left the figures that every run ends with.
        let is_footer = |line: &&String| line.contains(char::is_numeric) || words(line).count() < 4;
        let is_cut = is_unknown && has_failed;
        let plain: Vec<&String> = plain.filter(|line| !(is_cut && is_footer(line))).collect();
        let others = match plain[..] {
            _ if plain.len() <= SHORT_LINES => plain,
            [first, .., last] if has_failed && signs.is_empty() && summary.is_none() => {
                vec![first, last]
            }
            _ => vec![],
        };
        let mut lines: Vec<String> = vec![];
        for line in signs.into_iter().map(|(_, line)| line).chain(others).take(MAX_LINES) {
            if !lines.contains(line) && is_specific(line) {
                lines.push(line.clone());
            }
        }
        Self { lines, has_failed, is_proven: !has_failed && (!is_unknown || summary == Some(true)) }
    }

    /// Whether its lines may be of an error, if only of one that we cannot tell by its words.
    pub fn is_suspect(&self) -> bool {
        self.has_failed || !self.is_proven && (1..=2).contains(&self.lines.len())
    }
}

impl Key {
    pub fn of(line: &str, command: &CommandLine) -> Self {
        let arguments = command.parts.iter().flat_map(|part| part.call().iter().skip(1));
        let arguments: Vec<&str> = arguments.map(|word| stem(word)).collect();
        let mut exact = vec![];
        let mut loose = vec![];
        let mut is_quoted = false;
        for word in words(line) {
            let bare = word.trim_matches(|c: char| !c.is_alphanumeric() && !"/-@".contains(c));
            is_quoted |= word.trim_start_matches(['(', '[']).starts_with(is_quote);
            let kept = if is_volatile(bare) { "*" } else { bare };
            let is_echo = arguments.contains(&bare) && !bare.starts_with('-');
            // A package in quotes is a name, though it may look like a path.
            let is_name = is_quoted && !bare.starts_with('/') && !bare.contains(char::is_numeric);
            exact.push(if is_name && !is_echo { bare } else { kept });
            let is_identifier =
                bare.trim_start_matches('-').contains(['-', '_']) && !bare.starts_with('-');
            loose.push(if is_quoted || is_echo || is_identifier { "*" } else { kept });
            is_quoted &= !word.trim_end_matches([')', ']', ',', '.', ':', ';']).ends_with(is_quote);
        }
        let [exact, mut loose] = [exact, loose].map(|mut words| {
            words.retain(|word| !word.is_empty() && *word != "*");
            words.truncate(MAX_KEY_WORDS);
            words
        });
        // A name in the middle of a long sentence need not stand out in any way.
        if loose.len() > 2 * END_WORDS {
            loose.drain(END_WORDS..loose.len() - END_WORDS);
        }
        Self { exact: stable_hash(&exact), loose: stable_hash(&loose) }
    }
}

/// Whether it is the shell or one of the command's programs that speaks.
fn is_complaint(line: &str, command: &CommandLine) -> bool {
    let Some((speaker, _)) = line.split_once(':') else { return false };
    let speaker = speaker.rsplit('/').next().unwrap_or_default();
    let is_ours = is_shell(speaker)
        || ["fatal", "error"].contains(&speaker) && command.tokens().contains(&"git")
        || command
            .tokens()
            .iter()
            .any(|word| word.rsplit('/').next() == Some(speaker) && !word.contains('.'));
    let is_git_reading = speaker == "error" && command.only_looks();
    is_ours && !is_git_reading && error_line::sign(line).is_some()
}

/// Whether `line` says that one of the command's own flags is wrong.
fn is_refusal(line: &str, command: &CommandLine) -> bool {
    let mut flags =
        command.tokens().into_iter().filter(|word| word.len() > 2 && word.starts_with('-'));
    error_line::is_misuse(line) && flags.any(|flag| line.contains(flag))
}

fn is_shell(speaker: &str) -> bool {
    ["(eval)", "zsh", "bash", "sh"].contains(&speaker)
}

/// Quoted source, as in `12 | let a = error;`, or a line of a diff.
fn is_excerpt(line: &str) -> bool {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || " >".contains(c));
    rest.starts_with(['|', '│', '+']) || rest.starts_with("- ") && rest.len() < line.len()
}

/// A line with one word, or one that only counts, fits too many errors.
fn is_specific(line: &str) -> bool {
    let mut words = words(line).filter(|word| !is_volatile(word) && word.len() > 1);
    let is_summary = (error_line::summary(line).is_some() || line.contains(" errors "))
        && error_line::sign(line) != Some(Sign::Cause)
        && !error_line::is_misuse(line);
    words.nth(1).is_some() && !is_summary
}

/// Without the shell's name and line number in front.
fn words(line: &str) -> impl Iterator<Item = &str> {
    let speaker = line.split(':').next().and_then(|it| it.rsplit('/').next()).unwrap_or_default();
    let said = line.split_once(':').filter(|_| is_shell(speaker)).map_or(line, |(_, said)| said);
    let words = said.trim_start().trim_start_matches("line ").split_whitespace();
    words.flat_map(|word| word.splitn(if word.contains("://") { 1 } else { 4 }, ':'))
}

/// A path, a number or an id. A status and a code such as TS2339 stay.
fn is_volatile(word: &str) -> bool {
    let digits = word.bytes().filter(u8::is_ascii_digit).count();
    let is_status = word.len() == 3 && digits == 3 && word.starts_with(['4', '5']);
    let is_code = word.starts_with(|c: char| c.is_ascii_alphabetic())
        && !word.contains(['.', ':'])
        && (digits <= 1 || word.len() <= 12 && word.contains(|c: char| c.is_ascii_uppercase()));
    let is_file = word.rsplit_once('.').is_some_and(|(_, end)| (1..=4).contains(&end.len()));
    word.contains('/')
        || is_file
        || digits > 0 && !is_status && !is_code
        || MASK.contains(word) && word.len() > 4
}

fn is_quote(c: char) -> bool {
    "'\"`‘’“”".contains(c)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(script: &str, output: &str, has_failed: bool) -> Symptoms {
        Symptoms::of(&CommandLine::read(script, "/".as_ref()), output, Some(has_failed))
    }

    #[test]
    fn a_failure_is_seen_behind_a_pipe_and_not_in_a_file_that_is_read() {
        for (script, output, has_failed) in [
            ("cargo test 2>&1 | tail", "error: no such command: `nextest`", true),
            ("pytest | tail -1", "== 2 failed, 9 passed in 1s ==", true),
            ("pytest | tail -1", "== 0 failed, 9 passed in 1s ==", false),
            ("ls | grep -P x | head", "grep: invalid option -- P", true),
            ("cat ci.log | tail", "error: linking failed", false),
            ("make", "Error: expected by this test", false),
        ] {
            assert_eq!(of(script, output, false).has_failed, has_failed, "{script}: {output}");
        }
    }

    #[test]
    fn a_wrappers_lines_are_no_symptoms() {
        let output = "$ just ci\n[ci] ERROR task failed\nFound 2 errors.\nerror: no lock file\n\
                      3 | error!(x)\nerror: script \"ci\" exited with code 1";
        assert_eq!(of("just ci", output, true).lines, ["error: no lock file"]);
    }

    #[test]
    fn a_key_outlives_paths_and_shells_and_a_loose_one_names_too() {
        let key = |line| Key::of(line, &CommandLine::default());
        let same = |a, b| (key(a).exact == key(b).exact, key(a).loose == key(b).loose);
        assert_eq!(same("a/b.c:3: error C2065: x", "d.c:91: error C2065: x"), (true, true));
        assert_eq!(same("bash: line 1: rg: not found", "sh: 2: rg: not found"), (true, true));
        assert_eq!(same("No module named 'yaml'", "No module named 'redis'"), (false, true));
        assert_eq!(same("error C2065: x", "error C2066: x"), (false, false));
    }
}
