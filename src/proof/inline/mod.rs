//! Tests inside source files: finding them, and moving them onto another version of the code.

mod javascript;
mod python;
mod rust;

use std::collections::HashMap;
use std::ops::Range;

use tree_sitter::{Language, Parser, Tree};

/// Begins the name of an empty function that carries the doctests of an item that is not there.
const STAND_IN: &str = "absent_from_base";

/// A source file's items, each before those inside it.
pub struct Outline<'a> {
    text: &'a str,
    syntax: &'static Syntax,
    items: Vec<Item>,
}

struct Syntax {
    items: fn(&str) -> Vec<Item>,
    /// The examples in documentation, without its prose.
    examples: fn(&str) -> String,
    /// `docs` in place of the range `old`.
    replace_docs: fn(text: &str, old: &Range<usize>, docs: &str) -> String,
    stand_in: fn(name: &str, docs: &str) -> String,
}

#[derive(Default)]
struct Item {
    name: String,
    /// Its kind and name, after those of the items around it.
    key: String,
    /// The key of the item around it, or empty.
    parent: String,
    /// With its attributes and documentation.
    range: Range<usize>,
    kind: Kind,
    /// Empty, where documentation would go, if it has none.
    docs: Range<usize>,
    /// Between its braces.
    body: Option<Range<usize>>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Kind {
    #[default]
    Code,
    Test,
    /// Rust's `mod`. Without it, the tests inside are not compiled.
    Module,
}

/// What becomes of the tests and the code that only one side has.
#[derive(Clone, Copy, PartialEq)]
pub enum Graft {
    /// As `Replace`, and the other side's `mod` lines too, whose files must then be there.
    AllTests,
    /// The other side's tests in place of these, even those of items that are missing here.
    Replace,
    /// The other side's tests, and these too where it has none of the name.
    Overlay,
}

impl<'a> Outline<'a> {
    /// `None` for a language whose tests have files of their own.
    pub fn of(path: &str, text: &'a str) -> Option<Self> {
        let syntax = match path.rsplit('.').next()? {
            "rs" => &rust::SYNTAX,
            "py" => &python::SYNTAX,
            "js" | "mjs" | "jsx" | "ts" | "mts" | "tsx" => &javascript::SYNTAX,
            _ => return None,
        };
        Some(Self::in_syntax(syntax, text))
    }

    fn in_syntax(syntax: &'static Syntax, text: &'a str) -> Self {
        let mut items = (syntax.items)(text);
        let mut counts: HashMap<String, usize> = HashMap::new();
        for item in &mut items {
            let count = counts.entry(item.key.clone()).or_default();
            if *count > 0 {
                item.key += &format!("#{count}");
            }
            *count += 1;
        }
        Self { text, syntax, items }
    }

    /// What in it is not code.
    pub fn tests_and_docs(&self) -> Vec<Range<usize>> {
        let range = |item: &Item| match item.kind {
            Kind::Test => item.range.clone(),
            _ => item.docs.clone(),
        };
        self.items.iter().map(range).filter(|range| !range.is_empty()).collect()
    }

    /// The text of its tests alone, for telling whether they have changed.
    pub fn tests(&self) -> String {
        let text = |item: &Item| match (item.kind, &self.text[item.range.clone()]) {
            (Kind::Test, docs) if docs.starts_with("//!") => (self.syntax.examples)(docs),
            (Kind::Test, test) => format!("{}\n", test.trim_end()),
            _ => (self.syntax.examples)(&self.text[item.docs.clone()]),
        };
        self.items.iter().map(text).collect::<String>().replace('\r', "")
    }

    /// The modules that it declares and leaves to other files, and whether each is for tests.
    pub fn modules(&self) -> impl Iterator<Item = (&str, bool)> {
        let is_declaration = |item: &&Item| item.key.contains("mod_item") && item.body.is_none();
        let declared = self.items.iter().filter(is_declaration);
        declared.map(|item| (item.name.as_str(), item.kind == Kind::Test))
    }

    /// This code with the tests of `other`.
    pub fn with_tests_of(&self, other: &Outline, graft: Graft) -> String {
        let ours: HashMap<&str, &Item> = self.items.iter().map(|item| (&*item.key, item)).collect();
        let mut edits: Vec<(Range<usize>, String)> = vec![];
        let mut stand_ins = String::new();
        // For each parent, where its next new item goes.
        let mut places: HashMap<&str, usize> = HashMap::from([("", 0)]);
        for (number, theirs) in other.items.iter().enumerate() {
            let text = &other.text[theirs.range.clone()];
            let docs = &other.text[theirs.docs.clone()];
            let place = places.get(&*theirs.parent).copied();
            let Some(own) = ours.get(&*theirs.key) else {
                let added = match theirs.kind {
                    Kind::Test => Some(text.into()),
                    Kind::Module if graft == Graft::AllTests => Some(other.only_tests_in(theirs)),
                    Kind::Module if graft == Graft::Replace && theirs.body.is_some() => {
                        Some(other.only_tests_in(theirs))
                    }
                    _ => None,
                };
                if let Some((at, added)) = place.zip(added) {
                    edits.push((at..at, format!("\n{added}\n")));
                } else if graft != Graft::Overlay && other.has_doctests(theirs) {
                    let name = format!("{STAND_IN}_{number}_{}", theirs.name);
                    stand_ins += &(self.syntax.stand_in)(&name, docs);
                }
                continue;
            };
            places.insert(&theirs.parent, own.range.end);
            places.extend(own.body.as_ref().map(|body| (&*theirs.key, body.start)));
            let has_own = graft != Graft::Overlay && self.has_doctests(own);
            if theirs.kind == Kind::Test {
                edits.push((own.range.clone(), text.into()));
            } else if other.has_doctests(theirs) || has_own {
                let docs = (self.syntax.replace_docs)(self.text, &own.docs, docs);
                edits.push((own.docs.clone(), docs));
            }
        }
        let is_gone = |own: &&Item| {
            own.kind == Kind::Test && other.items.iter().all(|theirs| theirs.key != own.key)
        };
        if graft != Graft::Overlay {
            edits.extend(
                self.items.iter().filter(is_gone).map(|own| (own.range.clone(), "".into())),
            );
        }
        apply(self.text, edits) + &stand_ins
    }

    /// A module with nothing in it but its tests.
    fn only_tests_in(&self, module: &Item) -> String {
        let Some(body) = module.body.clone() else { return self.text[module.range.clone()].into() };
        let inside = Self::in_syntax(self.syntax, &self.text[body.clone()]);
        let tests = Self::in_syntax(self.syntax, "").with_tests_of(&inside, Graft::AllTests);
        format!("{}{tests}}}", &self.text[module.range.start..body.start])
    }

    fn has_doctests(&self, item: &Item) -> bool {
        !(self.syntax.examples)(&self.text[item.docs.clone()]).is_empty()
    }
}

pub fn is_stand_in(test: &str) -> bool {
    test.contains(STAND_IN)
}

/// Whether `other` names the doctest `test` as it runs on a stand-in for its item.
pub fn is_stand_in_for(other: &str, test: &str) -> bool {
    let Some((before, after)) = other.split_once(STAND_IN) else { return false };
    let name = after.splitn(3, '_').last().unwrap_or_default();
    before.split("::").next() == test.split("::").next()
        && test.strip_suffix(name).is_some_and(|start| start.ends_with([':', '.']))
}

fn apply(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::new();
    let mut done = 0;
    // An edit inside an item that has been replaced is void.
    for (range, new) in edits {
        if range.start >= done {
            result += &text[done..range.start];
            result += &new;
            done = range.end;
        }
    }
    result + &text[done..]
}

fn parse(language: Language, text: &str) -> Option<Tree> {
    let mut parser = Parser::new();
    parser.set_language(&language).ok()?;
    parser.parse(text, None)
}

#[cfg(test)]
mod tests;
