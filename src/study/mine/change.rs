//! A commit's files, told apart into the solution and the tests that are hidden from the agent.

use std::collections::BTreeSet;

use anyhow::Result;

use super::sources::Source;
use crate::proof::{File, Role, Split, code_lines};
use crate::system::git::Git;
use crate::workspace::changes;

pub struct Change(Split);

/// A file's code or its tests, before and after the change.
pub struct Edit {
    pub path: String,
    pub before: String,
    pub after: String,
}

impl Change {
    pub fn of(git: &Git, source: &Source) -> Result<Self> {
        Split::of(git, &source.base, &source.head, &[]).map(Self)
    }

    /// Whether the verifier brings its own version of the file.
    pub fn hides(&self, path: &str) -> bool {
        changes::is_test(path) || self.test_files().any(|file| file.path == path)
    }

    pub fn removed_tests(&self) -> impl Iterator<Item = &str> {
        self.test_files().filter(|file| file.is_deleted()).map(|file| file.path.as_str())
    }

    /// The source files whose own tests are hidden. Examples in docs are no tests beside others.
    pub fn inline_tests(&self) -> impl Iterator<Item = &File> {
        let has_others = self.test_files().next().is_some();
        self.0.files.iter().filter(move |file| {
            file.role == Role::Code
                && file.changes_tests
                && !file.is_deleted()
                && (file.path.ends_with(".rs") || !has_others)
        })
    }

    pub fn has_tests(&self) -> bool {
        self.test_files().chain(self.inline_tests()).next().is_some()
    }

    pub fn has_code(&self) -> bool {
        self.0.files.iter().any(|file| match file.role {
            Role::Test => false,
            Role::Code if file.changes_tests => {
                let [old, new] = [file.old_text(), file.new_text()].map(|it| lines(file, it, true));
                old != new
            }
            _ => true,
        })
    }

    pub fn code(&self) -> Vec<Edit> {
        let is_code = |file: &&File| {
            !matches!(file.role, Role::Test | Role::Prose) && !file.path.ends_with(".txt")
        };
        let edit = |file: &File| match file.changes_tests {
            true => Edit::of(file, |text| lines(file, text, true)),
            false => Edit::of(file, str::to_owned),
        };
        self.0.files.iter().filter(is_code).map(edit).collect()
    }

    pub fn tests(&self) -> Vec<Edit> {
        let inline =
            self.inline_tests().map(|file| Edit::of(file, |text| lines(file, text, false)));
        self.test_files().map(|file| Edit::of(file, str::to_owned)).chain(inline).collect()
    }

    /// All of the tests that it adds or edits.
    pub fn test_text(&self) -> String {
        self.tests().into_iter().map(|edit| edit.after + "\n").collect()
    }

    fn test_files(&self) -> impl Iterator<Item = &File> {
        self.0.files.iter().filter(|file| file.role == Role::Test)
    }
}

/// The lines of code in `text`, or all the others.
fn lines(file: &File, text: &str, of_code: bool) -> String {
    let all = text.lines().zip(code_lines(&file.path, text));
    let wanted = all.filter(|(_, code)| code.is_some() == of_code);
    wanted.map(|(line, _)| format!("{line}\n")).collect()
}

impl Edit {
    fn of(file: &File, part: impl Fn(&str) -> String) -> Self {
        Self {
            path: file.path.clone(),
            before: part(file.old_text()),
            after: part(file.new_text()),
        }
    }

    pub fn added_lines(&self) -> impl Iterator<Item = &str> {
        let old: BTreeSet<&str> = self.before.lines().map(str::trim).collect();
        self.after.lines().map(str::trim).filter(move |line| !old.contains(line))
    }
}
