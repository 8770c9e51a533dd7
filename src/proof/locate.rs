//! Where in a change a test stands, found by its name. Not every runner says.

use std::collections::{BTreeMap, BTreeSet};

use super::hunks;
use super::split::{File, module_name};

#[derive(Clone, Copy, PartialEq)]
pub enum Side {
    Base,
    Commit,
}

/// The tests that one side of a change has in the files whose tests it changes.
pub struct Places<'a>(BTreeMap<&'a str, Place<'a>>);

struct Place<'a> {
    file: &'a File,
    /// `None` if its name is made at run time.
    line: Option<usize>,
}

impl<'a> Places<'a> {
    pub fn of(tests: impl Iterator<Item = &'a String>, files: &'a [File], side: Side) -> Self {
        let files = files.iter().filter(|file| file.changes_tests);
        let texts: Vec<(&File, &str)> = files.map(|file| (file, side.text_of(file))).collect();
        let place = |test: &str| {
            let unit = test.split("::").next().unwrap_or(test);
            let named = texts.iter().find(|(file, _)| file.path == unit);
            if let Some((file, text)) = named {
                return Some(Place { file, line: line_of(test, text) });
            }
            let candidates = texts.iter().filter(|(file, _)| may_hold(&file.path, test));
            let mut found =
                candidates.map(|(file, text)| Place { file, line: line_of(test, text) });
            found.find(|place| place.line.is_some() || is_named_for(&place.file.path, test))
        };
        Self(tests.filter_map(|test| Some((test.as_str(), place(test)?))).collect())
    }

    pub fn is_in_a_changed_file(&self, test: &str) -> bool {
        self.0.contains_key(test)
    }

    pub fn file_of(&self, test: &str) -> Option<&'a File> {
        self.0.get(test).map(|place| place.file)
    }

    /// Its file if that is known, or else what its name begins with.
    pub fn home<'b>(&'b self, test: &'b str) -> &'b str {
        self.0.get(test).map_or(test.split("::").next().unwrap_or(test), |place| &place.file.path)
    }

    pub fn has_tests_in(&self, file: &File) -> bool {
        self.0.values().any(|place| place.file.path == file.path)
    }

    /// The tests whose own lines have changed. On the base's side, additions do not count.
    pub fn edited(&self, side: Side) -> BTreeSet<&'a str> {
        let mut by_file: BTreeMap<&str, Vec<(usize, &'a str, &File)>> = BTreeMap::new();
        for (test, Place { file, line }) in &self.0 {
            by_file.entry(&file.path).or_default().extend(line.map(|line| (line, *test, *file)));
        }
        let mut edited = BTreeSet::new();
        for tests in by_file.values() {
            let Some((_, _, file)) = tests.first() else { continue };
            for hunk in hunks::between(file.old_text(), file.new_text()) {
                let lines = match side {
                    Side::Base if hunk.only_adds(file.old_text(), file.new_text()) => continue,
                    Side::Base => hunk.old,
                    Side::Commit => hunk.new,
                };
                // What leads up to a test belongs to it, and not to the one above.
                let own =
                    side.text_of(file).lines().take(lines.end).skip(lines.start).map(str::trim);
                let is_mark = |line: &str| line.starts_with('@') || line.starts_with("#[");
                let lead: Vec<&str> = own
                    .take_while(|line| {
                        is_mark(line)
                            || hunks::is_comment(line)
                            || !line.contains(char::is_alphanumeric)
                    })
                    .collect();
                let leads_on =
                    lead.len() < lines.len() || lead.last().is_some_and(|line| is_mark(line));
                let lines = lines.start + if leads_on { lead.len() } else { 0 }..lines.end;
                let lines_of_tests = tests.iter().map(|(line, ..)| *line);
                let first = lines_of_tests.filter(|line| *line <= lines.start).max();
                let lines = first.unwrap_or(lines.start)..lines.end.max(lines.start + 1);
                let inside = tests.iter().filter(|(line, ..)| lines.contains(line));
                edited.extend(inside.map(|(_, test, _)| *test));
            }
        }
        edited
    }
}

impl Side {
    fn text_of(self, file: &File) -> &str {
        if self == Self::Base { file.old_text() } else { file.new_text() }
    }
}

/// For the runners that name a package, a binary or a class, and no file.
fn may_hold(path: &str, test: &str) -> bool {
    let unit = test.split("::").next().unwrap_or(test);
    match path.rsplit('.').next() {
        Some("go") => path.rsplit_once('/').is_none_or(|(folder, _)| {
            unit.rsplit('/').take(2).any(|part| folder.rsplit('/').next() == Some(part))
        }),
        Some("rs") if unit.ends_with(".rs") => false,
        Some("rs") => ["lib", "main"].contains(&module_name(path)) || is_named_for(path, test),
        _ => !unit.contains('/') && is_named_for(path, test),
    }
}

fn is_named_for(path: &str, test: &str) -> bool {
    !path.ends_with(".go") && test.split([':', '.', '$']).any(|part| part == module_name(path))
}

/// The line that declares `test`: the first that has the innermost part of its name that is there.
fn line_of(test: &str, text: &str) -> Option<usize> {
    let (_, name) = test.split_once("::")?;
    let parts: Vec<&str> = match name.rsplit_once(" > ") {
        Some(_) => name.rsplit(" > ").collect(),
        None if name.contains(" (doctest") => return None,
        None => {
            let function = name.split(['[', '(', '/']).next().unwrap_or(name);
            // A macro may put numbered cases in a module that is named for the function.
            let depth = if function.contains("::case_") { 2 } else { 1 };
            function.rsplit("::").take(depth).collect()
        }
    };
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let start = parts.into_iter().filter(|part| !part.is_empty()).find_map(|part| {
        let is_whole = |at: &usize| {
            !text[..*at].ends_with(is_word) && !text[at + part.len()..].starts_with(is_word)
        };
        let declares = |at: &usize| {
            ["fn ", "def ", "func ", "void ", "\"", "'", "`", "!("]
                .iter()
                .any(|before| text[..*at].ends_with(before))
        };
        let found = || text.match_indices(part).map(|(at, _)| at).filter(is_whole);
        found().find(declares).or_else(|| found().next())
    })?;
    Some(text[..start].matches('\n').count())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_is_found_at_its_declaration() {
        for (test, text, line) in [
            ("shop::TestAdd/zero", "// TestAdd adds.\nfunc TestAddAll()\nfunc TestAdd(t)", Some(2)),
            ("shop::tests::adds", "fn add() {}\n#[test]\nfn adds() {}", Some(2)),
            ("shop::tests::adds", "mod tests {}", None),
            ("a.py::Cart::test_add[1::2]", "class Cart:\n def test_add(n):", Some(1)),
            ("a.ts::cart > adds 1", "\ndescribe('cart', () => test(`adds ${n}`", Some(1)),
            ("shop.CartTest::adds()", "@Test\nvoid adds() {", Some(1)),
        ] {
            assert_eq!(line_of(test, text), line, "{test}");
        }
    }
}
