//! Finding what is very likely a real secret. It takes too long for a hook.

pub mod known;
mod names;
pub(super) mod rules;
#[cfg(test)]
mod tests;
mod values;
mod vendors;

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;
pub use values::looks_generated;

use self::rules::{COMMANDS, MORE_TOKENS, Rule, TOKENS, URL_PASSWORD};
use self::values::{is_password, is_placeholder, is_token};

#[derive(Debug)]
pub struct Found {
    pub kind: &'static str,
    pub range: Range<usize>,
}

/// Parts of a path, in lower case, that say that its passwords are made up.
const MADE_UP: [&str; 10] =
    ["test", "spec", "fixture", "example", "sample", "mock", "e2e", "seed", "dev", "local"];

/// A key's first line, and the beginning of its body. Code that parses keys has only the first.
static PRIVATE_KEY: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = concat!(
        r#"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----(?:[\s"'+,]|\\+[nr]|[A-Z][A-Za-z-]+: .*)*"#,
        r"(?:b3BlbnNzaC1r[A-Za-z0-9+/]+(?:\s|\\n)+)?([A-Za-z0-9+/]{32,})",
    );
    Regex::new(pattern).expect("tested")
});
/// Most services put a short prefix on a long generated word. Their ids are shorter, or hex.
static PREFIXED: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?:^|[\s"'=:])([a-z]{2,10}_(?:[A-Za-z0-9]{2,12}_)?[A-Za-z0-9]{24,})"#;
    Regex::new(pattern).expect("tested")
});

/// `text` stands in the file at `path`, which is empty if there is none.
pub fn find(path: &str, text: &str) -> Vec<Found> {
    // Most of what people write has no such word, and so compiles no pattern.
    if !text.split(|c: char| !c.is_ascii_graphic()).any(may_hold_a_secret)
        && !text.contains(['"', '\''])
    {
        return vec![];
    }
    let path = path.to_lowercase();
    let made_up = path.split(['/', '.', '_', '-']).any(|part| {
        MADE_UP.iter().any(|word| part.trim_end_matches('s') == *word || part.ends_with("test"))
    });
    let lower = text.to_ascii_lowercase();
    let by_rules = |rules: &'static [Rule], is_secret: &dyn Fn(&str) -> bool| {
        let found = rules.iter().flat_map(|rule| {
            rule.secrets_in(text, &lower).map(|range| Found { kind: rule.kind, range })
        });
        let is_secret = |found: &Found| text.get(found.range.clone()).is_some_and(is_secret);
        found.filter(is_secret).collect::<Vec<_>>()
    };
    let is_login = |value: &str| {
        let value = value.trim_matches(['"', '\'']);
        if made_up { is_token(value, 16) } else { is_password(value) }
    };
    let first_groups = |regex: &'static Regex, kind| {
        let groups = regex.captures_iter(text).filter_map(|groups| groups.get(1));
        groups.map(move |it| Found { kind, range: it.range() })
    };

    let is_real = |value: &str| {
        let mut parts = value.split(['-', '_', '.', '/']);
        !value.starts_with("-----")
            && !is_placeholder(value)
            && (looks_generated(value) || parts.any(|part| is_token(part, 16)))
    };
    let mut found = by_rules(&TOKENS, &is_real);
    found.extend(by_rules(&MORE_TOKENS, &is_real));
    found.extend(first_groups(&PRIVATE_KEY, "private key").filter(|it| {
        let body = &text[it.range.clone()];
        !is_placeholder(body) && looks_generated(body)
    }));
    found.extend(by_rules(&URL_PASSWORD, &is_login));
    found.extend(by_rules(&COMMANDS, &is_login));
    // There, digests stand after the names of packages such as `FirebaseAuth`.
    let is_lock_file = path.ends_with(".lock") || path.contains("-lock.");
    let named = names::find(if is_lock_file { "" } else { text }, made_up);
    found.extend(named.map(|range| Found { kind: "secret in an assignment", range }));
    found.extend(first_groups(&PREFIXED, "token").filter(|it| {
        let value = &text[it.range.clone()];
        let body = value.rsplit('_').next().unwrap_or_default();
        let is_mixed = body.contains(char::is_uppercase) && body.contains(char::is_lowercase);
        is_mixed && !value.contains("_test_") && is_token(value, 35)
    }));

    let name = path.rsplit('/').next().unwrap_or_default();
    let is_all_secret = names::is_secret_file(name) && text.lines().count() <= 3;
    for line in text.lines() {
        let start = place_of(line, text).start;
        let shifted = |range: Range<usize>| start + range.start..start + range.end;
        let of_vendors = vendors::find(if is_lock_file { "" } else { line }).into_iter();
        found.extend(of_vendors.map(|(kind, range)| Found { kind, range: shifted(range) }));
        let last = line.rsplit(':').next().unwrap_or_default();
        if is_all_secret
            && !line.starts_with('#')
            && !last.contains([' ', '"'])
            && is_token(last, 16)
        {
            let range = shifted(line.len() - last.len()..line.len());
            found.push(Found { kind: "file of secrets", range });
        }
    }
    found
}

/// `part` is a slice of `text`.
pub fn place_of(part: &str, text: &str) -> Range<usize> {
    let start = part.as_ptr().addr() - text.as_ptr().addr();
    start..start + part.len()
}

fn may_hold_a_secret(word: &str) -> bool {
    word.len() >= 20
        || word.len() >= 9 && (word.contains(char::is_numeric) || looks_generated(word))
}
