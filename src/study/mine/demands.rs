//! What a task's tests demand, and its statement does not say. No agent could guess it.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::change::Edit;
use super::signatures;
use crate::text::plain::one_line;

const MOST: usize = 12;
/// A shorter piece of a text or a name could be in both by chance.
const LEAST_TEXT_CHARS: usize = 8;
const LEAST_NAME_CHARS: usize = 4;

static STRING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#""((?:[^"\\]|\\.)*)"|`([^`]*)`|\B'((?:[^'\\]|\\.)*)'"#).expect("tested")
});
static PLACEHOLDER: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[-+#.\d]*\w|\$?\{[^}]*\}|\\[nt]").expect("tested"));
static NAME: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\.)?([A-Za-z_][A-Za-z0-9_]*)(\(|=\w)?").expect("tested"));

pub struct Task<'a> {
    pub statement: &'a str,
    pub code: &'a [Edit],
    pub tests: &'a [Edit],
    pub f2p: &'a [String],
    /// Whether the repository has a text before the change.
    pub is_old: &'a dyn Fn(&str) -> Result<bool>,
}

impl Task<'_> {
    pub fn unstated(&self) -> Result<Vec<String>> {
        let statement = one_line(self.statement).to_lowercase();
        let is_unstated = |text: &String| !statement.contains(&one_line(text).to_lowercase());
        let mut found = vec![];
        for text in self.names().into_iter().chain(self.texts()).filter(is_unstated) {
            if found.len() < MOST && !(self.is_old)(&text)? {
                found.push(text);
            }
        }
        let subjects =
            self.subjects().into_iter().filter(|it| is_unstated(it) && !found.contains(it));
        found.extend(Vec::from_iter(subjects));
        found.truncate(MOST);
        Ok(found)
    }

    /// Those in both the new code and the new tests.
    fn names(&self) -> BTreeSet<String> {
        let names = |edits: &[Edit], must_look_public: bool| {
            let lines = added(edits).map(|line| STRING.replace_all(line, " ").into_owned());
            let mut names = BTreeSet::new();
            for line in lines {
                for found in NAME.captures_iter(line.split(" //").next().unwrap_or_default()) {
                    // A plain word may be a local variable on each side.
                    let is_public = found.get(1).or(found.get(3)).is_some()
                        || found[2].contains(|c: char| c.is_uppercase() || c == '_');
                    if found[2].len() >= LEAST_NAME_CHARS && (is_public || !must_look_public) {
                        names.insert(found[2].to_owned());
                    }
                }
            }
            names
        };
        &names(self.code, false) & &names(self.tests, true)
    }

    /// The pieces of the new code's strings that the new tests have too.
    fn texts(&self) -> BTreeSet<String> {
        let unescaped = |text: &str| text.replace("\\\"", "\"").replace("\\'", "'");
        let tests = unescaped(&Vec::from_iter(added(self.tests)).join("\n"));
        let strings = added(self.code)
            .filter(|line| !is_import(line))
            .flat_map(|it| STRING.captures_iter(it));
        let strings = strings.filter_map(|found| found.iter().skip(1).flatten().next());
        let pieces = strings.flat_map(|string| PLACEHOLDER.split(string.as_str()));
        pieces
            .map(|piece| unescaped(piece.trim()))
            .filter(|piece| piece.len() >= LEAST_TEXT_CHARS && tests.contains(piece))
            .collect()
    }

    /// The functions and types of the changed files after which an F2P test is named.
    fn subjects(&self) -> BTreeSet<String> {
        let plain = |name: &str| name.replace('_', "").to_lowercase();
        // Before the first `::` stands its file or package.
        let titles = self.f2p.iter().map(|id| id.split_once("::").map_or(id.as_str(), |it| it.1));
        let titles = titles
            .filter_map(|title| title.split([' ', '/', '[', '(']).next()?.rsplit("::").next());
        let titles: BTreeSet<String> =
            titles.map(|it| plain(it).trim_start_matches("test").into()).collect();
        let declared = self.code.iter().flat_map(|edit| signatures::of(&edit.after));
        declared
            .filter(|it| it.name.len() >= LEAST_NAME_CHARS && titles.contains(&plain(it.name)))
            .map(|it| it.name.into())
            .collect()
    }
}

/// Without comments.
fn added(edits: &[Edit]) -> impl Iterator<Item = &str> {
    let is_comment = |line: &&str| ["//", "# ", "* ", "/*"].iter().any(|it| line.starts_with(it));
    edits.iter().flat_map(Edit::added_lines).filter(move |line| !is_comment(line))
}

/// Go has each on a line of its own.
fn is_import(line: &str) -> bool {
    line.starts_with("import ")
        || line.starts_with('"') && line.ends_with('"') && !line.contains(' ')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn new_names_exact_texts_and_the_functions_under_test_must_be_stated() {
        let edit = |before: &str, more: &str| {
            [Edit {
                path: "a.go".into(),
                before: before.into(),
                after: format!("{before}\n{more}"),
            }]
        };
        let code = edit(
            "func Total() {\nfunc Refund() {",
            "const HalfUp = 1\nconst HalfDown = 2\nrest := helperOnly()\n\"net/textproto\"\n\
             fail(\"%q is not a price\", \"never checked\")\nOldName()",
        );
        let tests = edit(
            "",
            "rest := Total(HalfUp, HalfDown, OldName)\nwant(`\"x\" is not a price`)\n\
             \"net/textproto\"",
        );
        let unstated = |statement| {
            let f2p = &["shop::TestTotal/half".into(), "shop::TestRefund".into()];
            let is_old = &|text: &str| Ok(["OldName", "Total"].contains(&text));
            Task { statement, code: &code, tests: &tests, f2p, is_old }.unstated().unwrap()
        };
        assert_eq!(unstated("Round `Total` with HalfUp"), ["HalfDown", "is not a price", "Refund"]);
        assert!(
            unstated("Total and refund: HalfUp, HalfDown, or \"x is not\n a price\"").is_empty()
        );
    }
}
