//! JSON as JavaScript programs write it, and as a terminal may be given it.

use std::borrow::Cow;

/// Replaces each half of a surrogate pair that stands alone, which serde refuses. JavaScript
/// leaves one when it cuts a string inside an emoji.
pub fn without_lone_surrogates(json: &[u8]) -> Cow<'_, [u8]> {
    let unit = |at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = Cow::Borrowed(json);
    let mut done = 0;
    for at in memchr::memmem::find_iter(json, b"\\u") {
        let is_escaped = || json[..at].iter().rev().take_while(|it| **it == b'\\').count() % 2 == 1;
        match unit(at).filter(|_| at >= done && !is_escaped()) {
            Some(0xd800..0xdc00) if matches!(unit(at + 6), Some(0xdc00..0xe000)) => done = at + 12,
            Some(0xd800..0xe000) => mended.to_mut()[at + 2..at + 6].copy_from_slice(b"fffd"),
            _ => {}
        }
    }
    mended
}

/// The same JSON, with an escape for each character that a terminal would obey.
pub fn inert(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        match super::plain::is_obeyed(c) {
            true => escaped += &format!("\\u{:04x}", u32::from(c)),
            false => escaped.push(c),
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_terminal_would_obey_is_escaped_and_reads_back() {
        let value = serde_json::json!(["\u{9b}31m\u{202e}\u{7f}\\\u{2066}夜\n"]);
        let json = inert(&format!("{value:#}"));
        assert_eq!(crate::text::plain::inert(&json), json);
        assert_eq!(serde_json::from_str::<serde_json::Value>(&json).unwrap(), value);
    }

    #[test]
    fn only_a_lone_half_is_replaced() {
        for (json, text) in [
            (r#""a\ud83d""#, "a\u{fffd}"),
            (r#""\uDE00\ud83d\ud83d\ude00""#, "\u{fffd}\u{fffd}😀"),
            (r#""\\ud83d \\\ud83d\u0041""#, "\\ud83d \\\u{fffd}A"),
        ] {
            let mended = without_lone_surrogates(json.as_bytes());
            assert_eq!(serde_json::from_slice::<String>(&mended).unwrap(), text);
        }
    }
}
