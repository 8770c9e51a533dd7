//! Splitting lines of code into the pieces that a page colours.

use std::path::Path;
use std::sync::LazyLock;

use syntect::easy::ScopeRangeIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxReference, SyntaxSet};

/// A longer line is generated, and slow to parse.
const MAX_LINE_BYTES: usize = 1000;

static SYNTAXES: LazyLock<SyntaxSet> = LazyLock::new(two_face::syntax::extra_no_newlines);
/// The class in page.css for each scope. The first that fits counts.
static CLASSES: LazyLock<[(Scope, &str); 9]> = LazyLock::new(|| {
    [
        ("comment", "c"),
        ("string", "s"),
        ("constant", "v"),
        ("keyword.operator", ""),
        ("keyword", "k"),
        ("storage", "k"),
        ("entity.name", "f"),
        ("support", "t"),
        ("variable.function", "f"),
    ]
    .map(|(scope, class)| (Scope::new(scope).expect("tested"), class))
});

/// A piece of a line with its class, which is empty for plain text.
pub type Token = (&'static str, String);

/// Takes one file's lines in order.
pub struct Highlighter {
    syntax: &'static SyntaxReference,
    parser: ParseState,
    scopes: ScopeStack,
}

impl Highlighter {
    pub fn of(path: &str) -> Self {
        let names =
            [Path::new(path).file_name(), Path::new(path).extension()].into_iter().flatten();
        let known =
            names.filter_map(|name| SYNTAXES.find_syntax_by_extension(name.to_str()?)).next();
        Self::with(known.unwrap_or_else(|| SYNTAXES.find_syntax_plain_text()))
    }

    fn with(syntax: &'static SyntaxReference) -> Self {
        Self { syntax, parser: ParseState::new(syntax), scopes: ScopeStack::new() }
    }

    /// For when lines have been passed over.
    pub fn reset(&mut self) {
        *self = Self::with(self.syntax);
    }

    pub fn line(&mut self, line: &str) -> Vec<Token> {
        self.parse(line).unwrap_or_else(|| vec![("", line.into())])
    }

    fn parse(&mut self, line: &str) -> Option<Vec<Token>> {
        let line = Some(line).filter(|line| line.len() <= MAX_LINE_BYTES)?;
        let operations = self.parser.parse_line(line, &SYNTAXES).ok()?;
        let mut tokens: Vec<Token> = vec![];
        for (range, operation) in ScopeRangeIterator::new(&operations, line) {
            self.scopes.apply(operation).ok()?;
            let class_of = |scope: &Scope| CLASSES.iter().find(|(it, _)| it.is_prefix_of(*scope));
            let class =
                self.scopes.as_slice().iter().rev().find_map(class_of).map_or("", |it| it.1);
            let text = line.get(range)?;
            match tokens.last_mut() {
                Some((last, piece)) if *last == class => piece.push_str(text),
                _ if text.is_empty() => {}
                _ => tokens.push((class, text.into())),
            }
        }
        Some(tokens)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_keeps_its_text_and_a_string_goes_on_over_lines() {
        let mut python = Highlighter::of("src/a.py");
        let lines = ["def f():  # é", "    x = '''a", "def", "'''"].map(|line| {
            let tokens = python.line(line);
            assert_eq!(tokens.iter().map(|it| it.1.as_str()).collect::<String>(), line);
            tokens
        });
        assert_eq!(lines[0][0], ("k", "def".into()));
        assert_eq!(lines[2], [("s", "def".into())]);
        for name in ["a.ts", "a.tsx", "a.go", "a.rs", "Cargo.toml", "A.kt", "Makefile"] {
            assert_ne!(Highlighter::of(name).syntax.name, "Plain Text", "{name}");
        }
    }
}
