//! A task's instruction: the request, and the names that the tests rely on. Never how it was done.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::change::Edit;
use super::signatures;
use crate::text::redact::Redactor;
use crate::text::{plain, words};

const MAX_INTERFACES: usize = 40;

static FLAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"--[a-z][a-z0-9-]+").expect("tested"));

/// `tests` is the text of the tests that the change added or edited.
pub fn write(request: &str, edits: &[Edit], tests: &str) -> String {
    around(without_the_answer(request, edits), edits, tests)
}

/// The same around a statement that gives nothing away.
pub fn around(statement: String, edits: &[Edit], tests: &str) -> String {
    let mut parts = vec![statement];
    let needed: Vec<String> =
        edits.iter().flat_map(|edit| edit.interfaces(tests)).take(MAX_INTERFACES).collect();
    if !needed.is_empty() {
        parts.push(format!("## Interfaces that the tests use\n\n{}", needed.join("\n")));
    }
    parts.push(
        "Make this change in the repository in the current folder. Nobody will answer \
             questions. Tests that you cannot see will check it, and the existing tests must \
             still pass.\n"
            .into(),
    );
    Redactor::of_environment().redact(&plain::inert(&parts.join("\n\n"))).into_owned()
}

/// Without code blocks, trailers, and quotations of what the change added.
fn without_the_answer(request: &str, edits: &[Edit]) -> String {
    let added: Vec<&str> = edits.iter().flat_map(Edit::added_lines).collect();
    let is_code = |text: &str| {
        text.len() >= 8
            && (text.contains(['=', '(', '{', '[', '+', '*', '<']) || text.starts_with("return "))
    };
    let declared: Vec<String> =
        edits.iter().flat_map(|edit| signatures::of(&edit.after)).map(|found| found.text).collect();
    let is_quoted = |text: &&str| {
        is_code(text)
            && added.iter().any(|line| line.contains(text))
            && !declared.iter().any(|known| known.contains(text.trim_end_matches(')')))
    };
    let is_kept = |line: &&str| {
        let is_trailer = line.split_once(": ").is_some_and(|(key, _)| {
            key.contains('-') && key.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
        });
        let is_listing = line.starts_with(['\t', ' '])
            && (line.contains(" = ") || line.ends_with([';', '{', '}']));
        !is_trailer
            && !is_listing
            && !["+", "@@", "diff --git", "(cherry picked"]
                .iter()
                .any(|start| line.starts_with(start))
    };
    let prose = request.split("```").step_by(2).flat_map(str::lines).enumerate();
    let text = prose
        .filter(|(place, line)| *place == 0 || is_kept(line))
        .map(|(_, line)| line)
        .collect::<Vec<_>>()
        .join("\n");
    let spans = text
        .split('`')
        .skip(1)
        .step_by(2)
        .chain(added.iter().map(|line| line.trim_end_matches(';')));
    spans
        .filter(is_quoted)
        .fold(text.clone(), |text, quoted| text.replace(quoted, "…"))
        .trim()
        .into()
}

impl Edit {
    /// The new and the changed ones that `tests` name, each as an item of a list.
    fn interfaces(&self, tests: &str) -> Vec<String> {
        let old = signatures::of(&self.before);
        let names_it = |name: &str| {
            tests.match_indices(name).any(|(at, _)| {
                let is_part = |c: char| c.is_alphanumeric() || c == '_';
                !tests[..at].ends_with(is_part) && !tests[at + name.len()..].starts_with(is_part)
            })
        };
        let definitions = signatures::of(&self.after)
            .into_iter()
            .filter(|found| !old.contains(found) && names_it(found.name));
        let flags: BTreeSet<&str> = FLAG.find_iter(&self.after).map(|flag| flag.as_str()).collect();
        let flags = flags
            .into_iter()
            .filter(|flag| !self.before.contains(flag) && words::mentions(tests, flag));
        let all = definitions.map(|found| found.text).chain(flags.map(Into::into));
        all.map(|text| format!("- `{}`: `{}`", self.path, text.replace('`', "'"))).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_names_what_the_tests_use_and_hides_how_it_was_done() {
        let after = "def old(): pass\ndef helper(): pass\ndef tax(net):\n    return net * 1.1\n\
                 add('--with-tax')";
        let edit =
            Edit { path: "shop.py".into(), before: "def old(): pass".into(), after: after.into() };
        let request = "Add tax\n\nWe now return `net * 1.1` from `tax(net)`,\n    in yen.\n```\n\
                 secret_way()\n```\nSigned-off-by: Dev";
        let text = write(request, &[edit], "old(); tax(1); run('--with-tax')");
        assert!(
            text.starts_with(
                "Add tax\n\nWe now return `…` from `tax(net)`,\n    in yen.\n\n## Interfaces"
            ),
            "{text}"
        );
        assert!(
            text.contains("use\n\n- `shop.py`: `def tax(net)`\n- `shop.py`: `--with-tax`\n\n"),
            "{text}"
        );
    }
}
