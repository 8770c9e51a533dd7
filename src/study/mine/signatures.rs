//! What a source file declares, found by pattern in any of the usual languages.

use std::sync::LazyLock;

use regex::Regex;

use crate::text::plain;

const MAX_SIGNATURE_LINES: usize = 12;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| {
    let modifiers = concat!(
        r"(?:(?:pub(?:\([\w ]+\))?|export|default|public|protected|static|final|abstract|async",
        r"|unsafe|const|data|open) +)*",
    );
    let keyword = concat!(
        r"(?:def|class|fn|func(?: \([^)]*\))?|function\*?|fun|struct|enum|trait|interface|type",
        r"|module|record) +(?:self\.)?",
    );
    let value =
        r"(?:(?:export|pub) +(?:const|let|var|static) +|(?:const|var) +|(?:module\.)?exports\.)";
    let method = r"(?:(?:public|static|async) +)+(?:[\w<>\[\],.?]+ +)?";
    let forms = [
        &format!(r"\s*{modifiers}{keyword}(\w+)"),
        &format!(r"{value}(\w+)"),
        r"([A-Z][A-Z0-9_]+)\s*(?::[^=]+)?=",
        &format!(r"\s+{method}(\w+)\("),
        r"\s+([a-z]\w*)\([^()]*\)[^;=()]*\{\s*$",
        r"\s+pub (\w+):",
    ];
    Regex::new(&format!("^(?:{})", forms.join("|"))).expect("tested")
});
/// The first line of a type or of a block of its methods, with the type's name.
static OWNER: LazyLock<Regex> = LazyLock::new(|| {
    let name = concat!(
        r"(?:class|struct|enum|trait|interface|type|record) +(\w+)",
        r"|impl\b(?:.* for|<[^>]*>)? +(\w+)",
    );
    Regex::new(&format!(r"^\s*(?:[a-z()]+ +)*?(?:{name})")).expect("tested")
});
/// A field or a variant.
static MEMBER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^\s+(?:(?:pub|readonly) +)?(\w+)(?:\??\s*[:,({=]|\s*$| +[\w\[*])").expect("tested")
});

#[derive(PartialEq)]
pub struct Signature<'a> {
    pub name: &'a str,
    /// Up to where its body or value starts, with its decorators and what it belongs to.
    pub text: String,
}

pub fn of(source: &str) -> Vec<Signature<'_>> {
    let lines: Vec<&str> =
        source.lines().take_while(|line| line.trim() != "#[cfg(test)]").collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let mut found = vec![];
    let mut outer = Vec::<&str>::new();
    for (place, line) in
        lines.iter().copied().enumerate().filter(|(_, line)| line.contains(char::is_alphanumeric))
    {
        outer.retain(|above| indent(above) < indent(line));
        let owner = outer.last().copied().filter(|above| OWNER.is_match(above));
        outer.push(line);
        let name = name_in(&DEFINITION, line)
            .or(name_in(&OWNER, line).filter(|_| line.contains(" for ")))
            .or(owner.and_then(|_| name_in(&MEMBER, line)));
        let Some(name) =
            name.filter(|name| !["if", "for", "while", "switch", "catch", "with"].contains(name))
        else {
            continue;
        };
        let above = lines[..place].iter().rev().map(|line| line.trim());
        let marks: Vec<&str> =
            above.take_while(|line| line.starts_with('@') || line.starts_with("#[")).collect();
        let own = lines[place..]
            .iter()
            .take(MAX_SIGNATURE_LINES)
            .map(|line| line.trim())
            .collect::<Vec<_>>();
        let parts = owner.map(|owner| format!("{}:", head_of(owner.trim()))).into_iter();
        let parts =
            parts.chain(marks.into_iter().rev().map(Into::into)).chain([head_of(&own.join("\n"))]);
        found.push(Signature { name, text: parts.collect::<Vec<_>>().join(" ") });
    }
    found
}

fn name_in<'a>(pattern: &Regex, line: &'a str) -> Option<&'a str> {
    Some(pattern.captures(line)?.iter().skip(1).flatten().next()?.as_str())
}

fn head_of(text: &str) -> String {
    let is_python = ["def ", "async def ", "class "].iter().any(|start| text.starts_with(start));
    let mut depth = 0;
    let mut angles = 0;
    let ends = |(at, c): &(usize, char)| {
        depth += i32::from("([".contains(*c)) - i32::from(")]".contains(*c));
        let is_arrow = text[..*at].ends_with(['-', '=']);
        angles += i32::from(*c == '<') - i32::from(*c == '>' && !is_arrow && angles > 0);
        // A function that is assigned to a name has its parameters after the `=`.
        let value = text[*at..].lines().next().unwrap_or_default().trim_start_matches(['=', ' ']);
        let assigns_function =
            ["(", "async", "function"].iter().any(|start| value.starts_with(start))
                && (value.contains("=>") || value.contains("function"));
        depth <= 0
            && ("{;\n#".contains(*c)
                || *c == ':' && is_python
                || *c == '=' && angles == 0 && !assigns_function)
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
            ("fn pairs() -> impl Iterator<Item = u8> {", "fn pairs() -> impl Iterator<Item = u8>"),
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
            assert_eq!(of(source)[0].text, signature);
        }
        assert!(of("  if (x) {\n    const local = 7;\n    total(1)").is_empty());
    }

    #[test]
    fn a_types_members_come_with_their_owner_and_their_marks() {
        let texts = |source| of(source).into_iter().map(|found| found.text).collect::<Vec<_>>();
        let python = "@dataclass\nclass Rule:\n    rate: float = 0.7\n\n    @property\n    def \
                 count(self):\n        total = 7";
        assert_eq!(
            texts(python),
            [
                "@dataclass class Rule",
                "class Rule: rate: float",
                "class Rule: @property def count(self)"
            ]
        );
        let rust = "#[derive(Debug)]\npub enum Error {\n    Empty,\n}\nimpl FromStr for Money \
                 {\n    type Err = Error;\n}";
        let expected = [
            "#[derive(Debug)] pub enum Error",
            "pub enum Error: Empty",
            "impl FromStr for Money",
            "impl FromStr for Money: type Err",
        ];
        assert_eq!(texts(rust), expected);
    }
}
