//! Cutting and cleaning plain text.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

use super::names::escaped;

/// How many names a [`listing`] has.
pub const LISTED: usize = 10;

/// Removes what a terminal would obey instead of show. Newlines and tabs stay.
pub fn inert(text: &str) -> String {
    anstream::adapter::strip_str(text).flat_map(str::chars).filter(|c| !is_obeyed(*c)).collect()
}

/// The same with a name in the place of each such character, for code that someone is to review.
pub fn visible(text: &str) -> Cow<'_, str> {
    let name = |c: char| match c {
        '\r' => "‹CR›".into(),
        _ if is_obeyed(c) => format!("‹U+{:04X}›", u32::from(c)),
        _ => String::from(c),
    };
    if text.contains(is_obeyed) { text.chars().map(name).collect() } else { text.into() }
}

pub(super) fn is_obeyed(c: char) -> bool {
    let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || c.is_control() && c != '\n' && c != '\t'
}

/// The first `max` characters, with an ellipsis if there were more.
pub fn head(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth(max) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// The last `max` characters, with an ellipsis if there were more.
pub fn tail(text: &str, max: usize) -> Cow<'_, str> {
    match text.char_indices().nth_back(max) {
        Some((start, c)) => format!("…{}", &text[start + c.len_utf8()..]).into(),
        None => text.into(),
    }
}

/// The first line that has text, cut to `max` characters.
pub fn headline(text: &str, max: usize) -> String {
    let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
    head(&inert(line), max).into_owned()
}

/// With one space between its words, and no other white space.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first few of `names`, each through `quote`, and how many more there are.
pub fn listing(names: &[String], quote: fn(&str) -> String) -> String {
    let shown: Vec<String> = names.iter().take(LISTED).map(|name| quote(&escaped(name))).collect();
    let more = names.len().saturating_sub(LISTED);
    shown.join(", ") + &if more > 0 { format!(" (+{more})") } else { String::new() }
}

/// Lower case with full-width forms made plain, for comparing what people type.
pub fn fold(text: &str) -> String {
    text.trim().nfkc().flat_map(char::to_lowercase).collect()
}

/// Dollars to the cent, without showing a small cost as none.
pub fn dollars(usd: f64) -> String {
    if usd > 0.0 && usd < 0.005 { "<$0.01".into() } else { format!("${:.2}", usd + 0.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_and_overrides_are_removed() {
        assert_eq!(inert("\x1b[31m赤\x1b[0m\x1b]0;title\x07\r\n\u{202e}a\u{9b}\tb"), "赤\na\tb");
    }

    #[test]
    fn cuts_fall_between_characters() {
        assert_eq!(head("夜なべ", 2), "夜な…");
        assert_eq!(tail("夜なべ", 2), "…なべ");
        assert_eq!((&*head("夜なべ", 3), &*tail("夜なべ", 3)), ("夜なべ", "夜なべ"));
    }
}
