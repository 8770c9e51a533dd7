//! A command that failed, and what became of it. One with a fix is a recipe.

use std::path::Path;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::command_line::{CommandLine, Part, ROOT, is_particular, stem, unquoted};
use super::symptoms::Key;
use crate::memory::heuristics::{error_line, risk};
use crate::text::words;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Failure {
    pub at: Timestamp,
    pub conversation: String,
    pub turn: i64,
    /// Of the failed step and those of its fix. To forget one of them is to forget this.
    pub origins: Vec<i64>,
    pub command: CommandLine,
    /// The most telling first.
    pub errors: Vec<String>,
    pub ending: Ending,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ending {
    /// The agent went on to other things.
    #[default]
    Unknown,
    /// It went away after an edit.
    WentAway,
    Fixed(Fix),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fix {
    pub command: CommandLine,
    /// It passed in place of the failed command. Otherwise it made that pass.
    pub replaces: bool,
    /// Nothing else can explain why the error went away.
    pub is_certain: bool,
    /// Each names one thing that it does differently. Fixes that share one agree.
    pub keys: Vec<i64>,
    /// The error names the very word that it changes.
    pub is_explained: bool,
    /// The shapes of the words that it does without. It is for a command that has one of them.
    pub needs: Vec<String>,
    /// The project's files that it names.
    pub files: Vec<String>,
    pub is_risky: bool,
}

impl Failure {
    pub fn fix(&self) -> Option<&Fix> {
        match &self.ending {
            Ending::Fixed(fix) => Some(fix),
            _ => None,
        }
    }

    pub fn keys(&self) -> Vec<Key> {
        self.errors.iter().map(|line| Key::of(line, &self.command)).collect()
    }

    /// Whether the two are one recipe: the same fix for the same error.
    pub fn agrees_with(&self, other: &Self) -> bool {
        let Some((ours, theirs)) = self.fix().zip(other.fix()) else { return false };
        ours.keys.iter().any(|key| theirs.keys.contains(key)) && {
            let errors = other.keys();
            self.keys().iter().any(|key| errors.iter().any(|it| it.loose == key.loose))
        }
    }

    /// Whether one of its first errors has `word`.
    pub fn names(&self, word: &str) -> bool {
        let word = stem(word);
        // Many programs report a short flag by its letter alone.
        let letters = word.strip_prefix('-').filter(|it| it.len() <= 3 && !it.starts_with('-'));
        let has = |line: &String| {
            let last = line.rsplit(' ').next().unwrap_or_default().trim_matches('\'');
            word.len() > 1 && words::mentions(line, word)
                || last.len() == 1 && letters.is_some_and(|letters| letters.contains(last))
        };
        self.errors.iter().take(2).any(has)
    }

    /// Whether the error names what `step` is given, as it does a package that is missing.
    pub fn calls_for(&self, step: &Part) -> bool {
        let given = self.command.tokens();
        let mut words = step.tokens().skip(2).filter(|word| word.len() > 2 && !word.contains('.'));
        words.any(|word| self.names(word) && (!given.contains(&word) || self.is_misuse()))
    }

    /// Whether `step` may change the code that failed. For a failure of git, git's steps are a fix.
    pub fn is_edited_by(&self, step: &Part) -> bool {
        let is_of_git = step.is_of_git() && self.command.jobs().any(|(_, job)| job.is_of_git());
        step.edits() || step.may_edit() && !is_of_git
    }

    /// Whether its first error has a name that neither `errors` nor its command has.
    pub fn has_names_beyond(&self, errors: &str) -> bool {
        let given = self.command.to_string().to_lowercase();
        error_line::lost_particulars(&self.errors[0], errors).iter().any(|it| !given.contains(it))
    }

    /// Whether the command itself was wrong, and not the code that it ran.
    pub fn is_misuse(&self) -> bool {
        self.errors.iter().take(2).any(|line| error_line::is_misuse(line))
    }
}

impl Fix {
    pub fn may_be_given(&self) -> bool {
        let text = self.command.to_string();
        !(self.is_risky || risk::is_risky(&text) || risk::evades(&text))
    }

    /// Notes which of its words are files in `root`: those that are there, those that it removes,
    /// and the scripts that it runs, which may have gone before an old conversation is read.
    pub fn note_files(&mut self, root: &Path) {
        let mut files = vec![];
        for part in &self.command.parts {
            let words = part.call().iter().enumerate().filter(|(_, word)| is_local(word));
            let is_file = |(place, word): &(usize, &String)| {
                root.join(stem(word)).exists()
                    || is_script(part, *place)
                    || part.program() == "rm" && *place > 0
            };
            files.extend(words.filter(is_file).map(|(_, word)| stem(word).to_owned()));
        }
        self.files = files;
    }

    /// Whether `advice` names a file that `is_lost`, also from where it changes to.
    pub fn names_a_lost_file(&self, advice: &CommandLine, is_lost: impl Fn(&str) -> bool) -> bool {
        let moves = advice.parts.iter().filter(|part| part.program() == "cd");
        let places: Vec<&str> = moves.filter_map(|cd| Some(stem(cd.call().get(1)?))).collect();
        let named = advice.tokens().into_iter().map(stem);
        let mut files = named.filter(|word| self.files.iter().any(|file| file == word));
        files.any(|file| is_lost(file) && places.iter().all(|it| is_lost(&format!("{it}/{file}"))))
    }
}

fn is_local(word: &str) -> bool {
    let path = stem(word);
    is_particular(word)
        && !path.is_empty()
        && !path.starts_with(['/', '~', '$', '.'])
        && path != ROOT
        || unquoted(word).starts_with('.') && path.len() > 2 && !path.starts_with("..")
}

fn is_script(part: &Part, place: usize) -> bool {
    let word = unquoted(&part.call()[place]);
    let endings = [".sh", ".py", ".js", ".mjs", ".ts", ".rb"];
    place == 0 && word.contains('/') || place == 1 && endings.iter().any(|end| word.ends_with(end))
}
