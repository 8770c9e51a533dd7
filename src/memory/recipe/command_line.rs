//! A line of shell as the commands that it was written as, with wrappers, `cd` and quotes intact.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use tree_sitter::Node;

use crate::memory::heuristics::{command, is_among};
use crate::system::shell;

/// Stands for the top of the checkout, which differs between worktrees.
pub const ROOT: &str = "{root}";
/// Stands for what belongs to one task: a message, a script, a file or a branch.
pub const OMITTED: &str = "…";

const MAX_PARTS: usize = 16;
const MAX_WORDS: usize = 24;
const MAX_WORD_CHARS: usize = 120;
const MAX_PHRASE_CHARS: usize = 40;
const SETTERS: &str = "cd pushd export source . eval unset set";
const INTERPRETERS: &str = "python node ruby perl php bash sh zsh deno bun tsx";
/// With these, git puts other code in the work tree.
const SWAPPING: &str =
    "stash checkout switch restore reset revert clean apply am cherry-pick merge rebase pull";
const IDLERS: &str = "echo printf pwd true : sleep popd";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CommandLine {
    pub parts: Vec<Part>,
    /// It has a loop or a condition, so its parts alone do not say what it does.
    pub is_script: bool,
}

/// One program with its arguments.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Part {
    /// As written, variables first.
    pub words: Vec<String>,
    pub joint: Joint,
    pub writes: bool,
    pub hides_errors: bool,
}

/// What stands before a part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Joint {
    #[default]
    And,
    Or,
    Then,
    Pipe,
}

impl CommandLine {
    pub fn read(script: &str, root: &Path) -> Self {
        let mut line = Self::default();
        let Some(tree) = shell::parse(script) else { return line };
        let root = root.to_string_lossy();
        let mut pending = vec![tree.root_node()];
        let mut end = 0;
        while let Some(node) = pending.pop().filter(|_| line.parts.len() < MAX_PARTS) {
            let text = &script[node.byte_range()];
            match node.kind() {
                "command" | "declaration_command" | "unset_command" | "variable_assignment" => {
                    let joint = Joint::of(script.get(end..node.start_byte()).unwrap_or_default());
                    let words = words_of(node, script).map(|word| shortened(word, &root));
                    let words = words.take(MAX_WORDS).collect();
                    line.parts.push(Part { words, joint, ..Part::default() });
                    end = node.end_byte();
                    continue;
                }
                "file_redirect" => {
                    line.parts.last_mut().into_iter().for_each(|part| part.redirect(text));
                    // Or the `&` of `2>&1` would pass for a joint.
                    end = end.max(node.end_byte());
                    continue;
                }
                "heredoc_start" => {
                    let last = line.parts.last_mut();
                    last.into_iter().for_each(|part| part.words.push(format!("<<{OMITTED}")));
                }
                "heredoc_body" | "command_substitution" | "comment" => continue,
                "for_statement"
                | "while_statement"
                | "if_statement"
                | "case_statement"
                | "function_definition" => line.is_script = true,
                _ => {}
            }
            let first_child = pending.len();
            pending.extend(node.named_children(&mut node.walk()));
            pending[first_child..].reverse();
        }
        line.parts.retain(|part| !part.words.is_empty());
        line
    }

    /// The parts that do the work: no `cd`, `echo`, or filter behind a pipe.
    pub fn jobs(&self) -> impl DoubleEndedIterator<Item = (usize, &Part)> {
        self.parts.iter().enumerate().filter(|(_, part)| part.is_job())
    }

    /// Whether the exit code may be that of something after the part that matters.
    pub fn hides_status(&self) -> bool {
        let first = self.jobs().next().map_or(0, |(place, _)| place);
        self.parts.iter().skip(first + 1).any(|part| part.joint != Joint::And)
    }

    pub fn only_looks(&self) -> bool {
        self.jobs().all(|(_, job)| job.only_looks())
    }

    pub fn edits(&self) -> bool {
        self.parts.iter().any(Part::edits)
    }

    pub fn tokens(&self) -> Vec<&str> {
        self.parts.iter().flat_map(Part::tokens).collect()
    }
}

impl Part {
    /// Its words from the program on.
    pub fn call(&self) -> &[String] {
        &self.words[self.words.iter().take_while(|word| variable_of(word).is_some()).count()..]
    }

    /// Without its folder. Empty if it only sets a variable.
    pub fn program(&self) -> &str {
        self.call().first().and_then(|word| unquoted(word).rsplit('/').next()).unwrap_or_default()
    }

    /// Its words, with `--flag=a,b` as three.
    pub fn tokens(&self) -> impl Iterator<Item = &str> {
        let words =
            self.words.iter().flat_map(|it| it.splitn(1 + usize::from(it.starts_with('-')), '='));
        words.flat_map(|it| {
            it.splitn(if it.contains(['"', '\'', '{']) { 1 } else { MAX_WORDS }, ',')
        })
    }

    /// It prepares the shell for what follows.
    pub fn is_setup(&self) -> bool {
        self.program().is_empty() || is_among(self.program(), SETTERS)
    }

    pub fn is_job(&self) -> bool {
        let is_idle = is_among(self.program(), IDLERS) && !self.writes;
        !(self.is_setup() || is_idle || self.joint == Joint::Pipe && self.only_looks())
    }

    pub fn only_looks(&self) -> bool {
        !self.writes && command::only_reads(&self.plain_call())
    }

    pub fn is_check(&self) -> bool {
        // A file's name says nothing, as in `rm test.db`.
        let words = self.plain_call().into_iter().enumerate();
        let own = words.filter(|(place, word)| {
            *place == 0 || !is_particular(word) && variable_of(word).is_none()
        });
        command::is_check(&own.map(|(_, word)| word).collect::<Vec<_>>().join(" "))
    }

    /// It formats code, or has a linter correct it.
    pub fn tidies(&self) -> bool {
        self.tokens().any(|word| command::mends(word) || is_among(word, "fmt format"))
    }

    /// It changes files by the agent's own hand, which is no recipe.
    pub fn edits(&self) -> bool {
        self.writes && (self.only_writes() || self.has_script())
            || shell::edits_in_place(self.program(), &self.words)
            || is_among(self.program(), "patch apply_patch tee") && self.joint != Joint::Pipe
    }

    /// It has git change the code, or runs a script that was written for the moment and may.
    pub fn may_edit(&self) -> bool {
        let call = self.plain_call();
        let is_scratch = |word: &String| word.contains("/tmp/") || word.contains("/var/folders/");
        let is_interpreter = |word: &String| {
            is_among(word.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'), INTERPRETERS)
        };
        let runs_a_draft = call.windows(2).any(|pair| {
            is_interpreter(&pair[0]) && (is_among(&pair[1], "-c -e -") || is_scratch(&pair[1]))
        });
        runs_a_draft || call[0] == "git" && call.iter().take(4).any(|it| is_among(it, SWAPPING))
    }

    pub fn is_of_git(&self) -> bool {
        is_among(self.program(), "git gh glab")
    }

    /// It holds a message or a script that was left out.
    pub fn has_script(&self) -> bool {
        self.words.iter().any(|word| word.contains(OMITTED))
    }

    fn only_writes(&self) -> bool {
        command::only_reads(&self.plain_call())
    }

    fn plain_call(&self) -> Vec<String> {
        let arguments = self.call().iter().skip(1).map(|word| unquoted(word));
        [self.program()].into_iter().chain(arguments).map(Into::into).collect()
    }

    fn redirect(&mut self, text: &str) {
        let target = text.trim_start_matches(['1', '2', '&', '>', ' ']);
        let is_of_errors = text.starts_with(['2', '&']);
        self.hides_errors |= is_of_errors && target == "/dev/null";
        self.writes |= text.contains('>') && !target.is_empty() && !target.starts_with("/dev/");
    }
}

impl Joint {
    fn of(between: &str) -> Self {
        match between {
            _ if between.contains("||") => Self::Or,
            _ if between.contains("&&") => Self::And,
            _ if between.contains('|') => Self::Pipe,
            _ if between.contains([';', '\n']) => Self::Then,
            _ => Self::And,
        }
    }
}

impl fmt::Display for CommandLine {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        for (place, part) in self.parts.iter().enumerate() {
            let joint = match part.joint {
                _ if place == 0 => "",
                Joint::Pipe => " | ",
                _ => " && ",
            };
            write!(out, "{joint}{}", part.words.join(" "))?;
        }
        Ok(())
    }
}

pub fn unquoted(word: &str) -> &str {
    word.trim_matches(['"', '\''])
}

/// The same for every way to write one path.
pub fn stem(word: &str) -> &str {
    let word = unquoted(word);
    let local = word.strip_prefix(ROOT).and_then(|rest| rest.strip_prefix('/'));
    local.unwrap_or(word).trim_start_matches("./").trim_end_matches('/')
}

/// The name that `NAME=value` sets.
pub fn variable_of(word: &str) -> Option<&str> {
    let name = word.split_once('=')?.0;
    (!name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_'))
        .then_some(name)
}

/// Whether it names one file, test or number, as against a program, a subcommand or a flag.
pub fn is_particular(word: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || "-:".contains(c);
    let is_keyword = word.starts_with(|c: char| c.is_ascii_lowercase())
        && word.chars().all(is_plain)
        && word.chars().filter(char::is_ascii_digit).count() < 3;
    !(is_keyword || word.starts_with('-') || variable_of(word).is_some())
}

/// With each number as `#`.
pub fn shape(word: &str) -> String {
    let chars: Vec<char> = word.chars().collect();
    let runs = chars.chunk_by(|a, b| a.is_ascii_digit() && b.is_ascii_digit());
    runs.map(|run| if run[0].is_ascii_digit() { '#' } else { run[0] }).collect()
}

fn words_of<'a>(node: Node, script: &'a str) -> impl Iterator<Item = &'a str> {
    let is_whole = node.kind() == "variable_assignment";
    let nodes = if is_whole { vec![node] } else { node.children(&mut node.walk()).collect() };
    let words = nodes.into_iter().filter(|word| !word.kind().ends_with("redirect"));
    Vec::from_iter(words.map(|word| &script[word.byte_range()])).into_iter()
}

fn shortened(word: &str, root: &str) -> String {
    let mut word = word.to_owned();
    for written in [root.to_owned(), root.replace(' ', "\\ ")].iter().filter(|it| it.len() > 1) {
        word = word.replace(&format!("{written}/"), &format!("{ROOT}/"));
        if unquoted(&word).ends_with(written) {
            word = word.replace(written, ROOT);
        }
    }
    let is_phrase = word.contains(' ') && !(variable_of(&word).is_some() && word.contains("=$("));
    let limit = if is_phrase { MAX_PHRASE_CHARS } else { MAX_WORD_CHARS };
    if word.contains('\n') || word.chars().count() > limit {
        let name = word.split_once('=').map(|(name, _)| name);
        let name = name.filter(|name| !name.contains(['"', '\'', ' ']));
        return name.map_or(OMITTED.into(), |name| format!("{name}={OMITTED}"));
    }
    word
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(script: &str) -> CommandLine {
        CommandLine::read(script, "/my app".as_ref())
    }

    #[test]
    fn a_line_keeps_its_wrappers_and_loses_its_messages() {
        for (script, kept) in [
            ("cd '/my app' && CI=1 npx vitest 2>&1", "cd '{root}' && CI=1 npx vitest"),
            ("git commit -m \"$(cat <<'E'\nfix\nE\n)\"; ls | wc", "git commit -m … && ls | wc"),
            ("export A=1\n(cd /my\\ app/web && make)", "export A=1 && cd {root}/web && make"),
            ("ls '/my apple'", "ls '/my apple'"),
        ] {
            assert_eq!(read(script).to_string(), kept);
        }
    }

    #[test]
    fn a_pipe_hides_the_status_and_a_log_file_is_no_edit() {
        let traits = |script| [read(script).hides_status(), read(script).edits()];
        assert_eq!(traits("cd a; make 2>&1 && ls"), [false, false]);
        assert_eq!(traits("make 2>&1 | tail"), [true, false]);
        assert_eq!(traits("make > log || true"), [true, false]);
        assert_eq!(traits("cat > a.py <<E\nx\nE"), [false, true]);
    }
}
