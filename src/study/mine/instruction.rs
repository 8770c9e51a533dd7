//! A task's instruction: the request, and the names that the tests rely on. Never how it was done.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use crate::text::redact::Redactor;
use crate::text::{plain, words};

const MAX_INTERFACES: usize = 40;
const MAX_SIGNATURE_LINES: usize = 12;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let modifiers = r"(?:(?:pub(?:\([\w ]+\))?|export|default|public|protected|static|final|abstract|async|unsafe|const|data|open) +)*";
    let keyword = r"(?:def|class|fn|func(?: \([^)]*\))?|function\*?|fun|struct|enum|trait|interface|type|module|record) +(?:self\.)?";
    let value =
        r"(?:(?:export|pub) +(?:const|let|var|static) +|(?:const|var) +|(?:module\.)?exports\.)";
    let method = r"(?:(?:public|static|async) +)+(?:[\w<>\[\],.?]+ +)?";
    Regex::new(&format!(r"^(?:\s*{modifiers}{keyword}(\w+)|{value}(\w+)|([A-Z][A-Z0-9_]+)\s*(?::[^=]+)?=|\s+{method}(\w+)\(|\s+([a-z]\w*)\([^()]*\)[^;=()]*\{{\s*$|\s+pub (\w+):)"))
        .expect("tested")
});
static FLAG: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"--[a-z][a-z0-9-]+").expect("tested"));

/// A file that is no test, before and after the change.
pub struct Edit {
    pub path: String,
    pub before: String,
    pub after: String,
}

/// `tests` is the text of the tests that the change added or edited.
pub fn write(request: &str, edits: &[Edit], tests: &str) -> String {
    let mut parts = vec![without_the_answer(request, edits)];
    let needed: Vec<String> =
        edits.iter().flat_map(|edit| edit.interfaces(tests)).take(MAX_INTERFACES).collect();
    if !needed.is_empty() {
        parts.push(format!("## Interfaces that the tests use\n\n{}", needed.join("\n")));
    }
    parts.push("Make this change in the repository in the current folder. Nobody will answer questions. Tests that you cannot see will check it, and the existing tests must still pass.\n".into());
    Redactor::of_environment().redact(&plain::inert(&parts.join("\n\n"))).into_owned()
}

/// Without code blocks, trailers, and quotations of what the change added.
fn without_the_answer(request: &str, edits: &[Edit]) -> String {
    let added: Vec<&str> =
        edits.iter().flat_map(Edit::added_lines).filter(|line| line.len() >= 8).collect();
    let is_code = |line: &&&str| {
        line.contains(['=', '(', '{', '[', '+', '*', '<']) || line.starts_with("return ")
    };
    let is_kept = |line: &&str| {
        let is_trailer = line.split_once(": ").is_some_and(|(key, _)| {
            key.contains('-') && key.chars().all(|c| c.is_ascii_alphabetic() || c == '-')
        });
        !is_trailer
            && !["    ", "\t", "+", "@@", "diff --git", "(cherry picked"]
                .iter()
                .any(|start| line.starts_with(start))
    };
    let prose = request.split("```").step_by(2).flat_map(str::lines).enumerate();
    let text = prose
        .filter(|(place, line)| *place == 0 || is_kept(line))
        .map(|(_, line)| line)
        .collect::<Vec<_>>()
        .join("\n");
    added
        .iter()
        .filter(is_code)
        .fold(text, |text, line| text.replace(line.trim_end_matches(';'), "…"))
        .trim()
        .into()
}

impl Edit {
    fn added_lines(&self) -> impl Iterator<Item = &str> {
        let old: BTreeSet<&str> = self.before.lines().map(str::trim).collect();
        self.after.lines().map(str::trim).filter(move |line| !old.contains(line))
    }

    /// Whether it adds the Rust test `name`, which the hidden files then cannot bring.
    pub fn adds_inline_test(&self, name: &str) -> bool {
        let definition = format!("fn {name}(");
        self.after.contains(&definition) && !self.before.contains(&definition)
    }

    /// The new and the changed ones that `tests` name, each as an item of a list.
    fn interfaces(&self, tests: &str) -> Vec<String> {
        let old = signatures(&self.before);
        let names_it = |name: &str| {
            tests.match_indices(name).any(|(at, _)| {
                let is_part = |c: char| c.is_alphanumeric() || c == '_';
                !tests[..at].ends_with(is_part) && !tests[at + name.len()..].starts_with(is_part)
            })
        };
        let definitions = signatures(&self.after)
            .into_iter()
            .filter(|found| !old.contains(found) && names_it(found.0));
        let flags: BTreeSet<&str> = FLAG.find_iter(&self.after).map(|flag| flag.as_str()).collect();
        let flags = flags
            .into_iter()
            .filter(|flag| !self.before.contains(flag) && words::mentions(tests, flag));
        let all = definitions.map(|(_, signature)| signature).chain(flags.map(Into::into));
        all.map(|text| format!("- `{}`: `{}`", self.path, text.replace('`', "'"))).collect()
    }
}

/// Each definition's name, and its text up to where its body or value starts.
fn signatures(source: &str) -> Vec<(&str, String)> {
    let lines: Vec<&str> =
        source.lines().take_while(|line| line.trim() != "#[cfg(test)]").collect();
    let signature = |(place, line): (usize, &&'_ str)| {
        let name = DEFINITION.captures(line)?.iter().skip(1).flatten().next()?.range();
        let text = lines[place..]
            .iter()
            .take(MAX_SIGNATURE_LINES)
            .map(|line| line.trim())
            .collect::<Vec<_>>()
            .join("\n");
        Some((place, name, head_of(&text)))
    };
    let found = lines
        .iter()
        .enumerate()
        .filter_map(signature)
        .map(|(place, name, head)| (&lines[place][name], head));
    found
        .filter(|(name, _)| !["if", "for", "while", "switch", "catch", "with"].contains(name))
        .collect()
}

fn head_of(text: &str) -> String {
    let is_python = ["def ", "async def ", "class "].iter().any(|start| text.starts_with(start));
    let mut depth = 0;
    let ends = |(at, c): &(usize, char)| {
        depth += i32::from("([".contains(*c)) - i32::from(")]".contains(*c));
        // A function that is assigned to a name has its parameters after the `=`.
        let value = text[*at..].lines().next().unwrap_or_default().trim_start_matches(['=', ' ']);
        let assigns_function =
            ["(", "async", "function"].iter().any(|start| value.starts_with(start))
                && (value.contains("=>") || value.contains("function"));
        depth <= 0
            && ("{;\n#".contains(*c) || *c == ':' && is_python || *c == '=' && !assigns_function)
    };
    let end = text.char_indices().find(ends).map_or(text.len(), |(at, _)| at);
    plain::head(
        text[..end]
            .replace(",\n)", ")")
            .replace("(\n", "(")
            .replace('\n', " ")
            .trim()
            .trim_end_matches(','),
        240,
    )
    .into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_signature_ends_where_its_body_starts() {
        for (source, signature) in [
            ("def total(items, rate=0.1) -> int: return 7", "def total(items, rate=0.1) -> int"),
            (
                "    def total(\n        self,\n        rate,\n    ):\n        return 7",
                "def total(self, rate)",
            ),
            ("RATE: float = 0.7", "RATE: float"),
            (
                "pub(crate) async fn total(items: &[u32]) -> u32 { 7 }",
                "pub(crate) async fn total(items: &[u32]) -> u32",
            ),
            ("pub const RATE: u32 = 7;", "pub const RATE: u32"),
            (
                "func (c *Cart) Total(rate int) (int, error) {",
                "func (c *Cart) Total(rate int) (int, error)",
            ),
            ("export const total = (items) => items.length * 7", "export const total = (items)"),
            ("export const rate = (3 + 4)", "export const rate"),
            ("  total(rate: number): number {", "total(rate: number): number"),
            ("    public static int total(int rate) {", "public static int total(int rate)"),
        ] {
            assert_eq!(signatures(source)[0].1, signature);
        }
        assert!(signatures("  if (x) {\n    const local = 7;\n    total(1)").is_empty());
    }

    #[test]
    fn it_names_what_the_tests_use_and_hides_how_it_was_done() {
        let after = "def old(): pass\ndef helper(): pass\ndef tax(net):\n    return net * 1.1\nadd('--with-tax')";
        let edit =
            Edit { path: "shop.py".into(), before: "def old(): pass".into(), after: after.into() };
        let request =
            "Add tax\n\nWe now return net * 1.1 there.\n```\nsecret_way()\n```\nSigned-off-by: Dev";
        let text = write(request, &[edit], "old(); tax(1); run('--with-tax')");
        assert!(text.starts_with("Add tax\n\nWe now … there.\n\n## Interfaces"), "{text}");
        assert!(
            text.contains("use\n\n- `shop.py`: `def tax(net)`\n- `shop.py`: `--with-tax`\n\n"),
            "{text}"
        );
    }
}
