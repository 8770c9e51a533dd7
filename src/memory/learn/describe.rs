//! Text on its way into memory: redacted first, and only then cut.

use std::path::Path;

use serde_json::Value;

use crate::agent::transcript_event::Act;
use crate::memory::experience::Action;
use crate::memory::heuristics::{error_line, prompt, risk};
use crate::memory::recipe::command_line::CommandLine;
use crate::memory::recipe::symptoms::Symptoms;
use crate::text::plain;
use crate::text::redact::{self, Redactor};
use crate::text::secrets::known;

const MAX_COMMAND_CHARS: usize = 200;
const MAX_SIDE_CHARS: usize = 80;
const MAX_WORDS_CHARS: usize = 200;
const MAX_REMARK_CHARS: usize = 300;
/// At each end of an output.
const KEPT_ERRORS: usize = 5;
/// More than any secret is long, so that one at a cut is still recognised.
const MARGIN_CHARS: usize = 2000;

pub struct Describer(Redactor);

impl Describer {
    pub fn new(redactor: Redactor) -> Self {
        Self(redactor.wary())
    }

    pub fn whole(&self, text: &str) -> String {
        self.0.redact(&plain::inert(text)).into_owned()
    }

    pub fn goal(&self, prompt: &str) -> String {
        prompt::gist(&self.whole(prompt))
    }

    pub fn error(&self, line: &str) -> String {
        error_line::shortened(&self.whole(line))
    }

    /// The person's words, on one line.
    pub fn words(&self, text: &str) -> String {
        self.line(text, MAX_WORDS_CHARS)
    }

    pub fn remark(&self, text: &str) -> String {
        self.line(text, MAX_REMARK_CHARS)
    }

    pub fn symptoms(&self, command: &CommandLine, output: &str, has_failed: bool) -> Symptoms {
        let mut symptoms = Symptoms::of(command, output, Some(has_failed));
        // Of a pass only hashes are kept.
        if symptoms.has_failed {
            let lines = &mut symptoms.lines;
            // A test suite's noise may come before the error, or after it.
            if lines.len() > 2 * KEPT_ERRORS {
                lines.drain(KEPT_ERRORS..lines.len() - KEPT_ERRORS);
            }
            lines.iter_mut().for_each(|line| *line = self.error(line));
        }
        symptoms
    }

    pub fn command(&self, command: &str) -> String {
        self.line(command, MAX_COMMAND_CHARS)
    }

    pub fn json(&self, value: &mut Value) {
        hide_by_name(value, false);
        self.0.redact_json(value);
    }

    /// Paths are given from `root`, so that they read the same in every worktree.
    pub fn action(&self, act: &Act, root: &Path) -> Action {
        let root = root.to_string_lossy();
        let local = |text: &str| {
            if root.len() > 1 { text.replace(&format!("{root}/"), "") } else { text.into() }
        };
        match act {
            Act::Run(command) => {
                let moves = [
                    format!("cd {root} && "),
                    format!("cd \"{root}\" && "),
                    format!("cd '{root}' && "),
                ];
                let command =
                    moves.iter().find_map(|start| command.strip_prefix(start)).unwrap_or(command);
                let summary = self.command(&local(command));
                let risky = risk::is_risky(&command[..command.floor_char_boundary(64 << 10)])
                    || risk::is_risky(&summary);
                Action { tool_name: "Bash".into(), summary, risky }
            }
            Act::Change { tool, path, old, new } => {
                let path = self.line(&local(path), MAX_COMMAND_CHARS);
                // Such a file holds secrets of any shape, so nothing of its content is kept.
                let is_sensitive = risk::is_risky(&path)
                    || [old, new].iter().any(|text| text.contains("PRIVATE KEY"));
                let summary =
                    match first_difference(old, new).map(|side| self.line(side, MAX_SIDE_CHARS)) {
                        _ if is_sensitive => path,
                        [old, new] if old.is_empty() && new.is_empty() => path,
                        [old, new] if old.is_empty() => format!("{path}: + {new}"),
                        [old, new] if new.is_empty() => format!("{path}: - {old}"),
                        [old, new] => format!("{path}: {old} → {new}"),
                    };
                Action {
                    tool_name: tool.clone(),
                    risky: is_sensitive
                        || risk::writes_a_risk(new)
                        || risk::silences_a_check(old, new),
                    summary,
                }
            }
        }
    }

    fn line(&self, text: &str, max_chars: usize) -> String {
        let clean = self.whole(&plain::head(text.trim(), max_chars + MARGIN_CHARS));
        let lines = clean.lines().map(str::trim).filter(|line| !line.is_empty());
        plain::head(&lines.collect::<Vec<_>>().join(" ⏎ "), max_chars).into_owned()
    }
}

/// Hides all text under a key such as `password`, whatever it looks like.
fn hide_by_name(value: &mut Value, is_secret: bool) {
    match value {
        Value::String(text) if is_secret => *text = redact::MASK.into(),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_by_name(item, is_secret)),
        Value::Object(fields) => {
            for (name, field) in fields {
                hide_by_name(field, is_secret || known::is_secret_name(name));
            }
        }
        _ => {}
    }
}

/// The first line that each side has and the other lacks, passing over comments if there is code.
fn first_difference<'a>(old: &'a str, new: &'a str) -> [&'a str; 2] {
    let lines =
        |text: &'a str| text.lines().map(str::trim).filter(|line| !line.is_empty()).take(200);
    [(old, new), (new, old)].map(|(ours, theirs)| {
        let mut own =
            lines(ours).filter(|line| !lines(theirs).any(|other| other == *line)).peekable();
        let first = own.peek().copied();
        let is_code = |line: &&str| {
            line.contains(char::is_alphanumeric)
                && !["# ", "#!", "//", "/*", "* ", "\"\"\""]
                    .iter()
                    .any(|mark| line.starts_with(mark))
        };
        own.find(is_code).or(first).unwrap_or_default()
    })
}
