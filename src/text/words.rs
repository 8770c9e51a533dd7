//! Comparing short titles in English and Japanese.

use super::plain;

/// Words that a title can gain or lose and still name the same work.
const FILLERS: &[&str] = &[
    "a",
    "an",
    "the",
    "to",
    "of",
    "in",
    "on",
    "for",
    "and",
    "with",
    "at",
    "by",
    "from",
    "into",
    "that",
    "this",
    "our",
    "my",
    "its",
    "is",
    "s",
    "please",
    "fix",
    "repair",
    "add",
    "make",
    "do",
    "implement",
    "finish",
    "update",
    "write",
    "create",
    "build",
];
const JAPANESE_FILLERS: &[&str] =
    &["修正", "対応", "実装", "追加", "作成", "更新", "直す", "直し", "作る", "書く", "行う"];

/// The words of a title that carry its meaning: Latin words, katakana words and single kanji.
#[derive(Clone, Debug, Default)]
pub struct Words(Vec<String>);

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Spaced,
    Katakana,
    Kanji,
    /// Punctuation, and hiragana, which is mostly grammar.
    Other,
}

impl Words {
    pub fn of(title: &str) -> Self {
        let mut title = plain::fold(title);
        if !title.is_ascii() {
            title = JAPANESE_FILLERS.iter().fold(title, |title, filler| title.replace(filler, " "));
        }
        let characters: Vec<char> = title.chars().collect();
        let runs =
            characters.chunk_by(|a, b| script(*a) == script(*b) && script(*a) != Script::Kanji);
        let words = runs.filter(|run| script(run[0]) != Script::Other).map(String::from_iter);
        let mut words: Vec<String> =
            words.filter(|word| !FILLERS.contains(&word.as_str())).collect();
        words.sort();
        words.dedup();
        Self(words)
    }

    /// The share of words that the two have in common, from 0 to 1.
    pub fn likeness(&self, other: &Self) -> f64 {
        let shared = self.0.iter().filter(|word| other.0.binary_search(word).is_ok()).count();
        2.0 * shared as f64 / (self.0.len() + other.0.len()).max(1) as f64
    }

    /// Whether one is the other lightly reworded: reordered, corrected, or with a detail more or
    /// less. One word exchanged for another ("login" for "logout") makes it different work.
    pub fn is_rewording_of(&self, other: &Self) -> bool {
        let (short, long) =
            if self.0.len() <= other.0.len() { (self, other) } else { (other, self) };
        short.is_within(long) && short.0.len() * 10 >= long.0.len() * 6
    }

    pub fn is_within(&self, other: &Self) -> bool {
        !self.0.is_empty()
            && self.0.iter().all(|word| other.0.iter().any(|theirs| same_word(word, theirs)))
    }
}

fn same_word(a: &str, b: &str) -> bool {
    let stem = |word: &'_ str| {
        let stem =
            ["ing", "ies", "ed", "es", "s", "y", "e"].iter().find_map(|end| word.strip_suffix(end));
        stem.filter(|stem| stem.len() >= 3).unwrap_or(word).to_owned()
    };
    // Numbers and short words have no typos, only neighbours: #12 and #13, "cart" and "card".
    let may_be_mistyped =
        a.chars().count().max(b.chars().count()) >= 5 && !a.contains(|c: char| c.is_numeric());
    a == b || stem(a) == stem(b) || may_be_mistyped && strsim::osa_distance(a, b) == 1
}

fn script(c: char) -> Script {
    match c {
        '\u{3040}'..='\u{309f}' | '・' => Script::Other,
        '\u{30a0}'..='\u{30ff}' => Script::Katakana,
        '\u{3400}'..='\u{9fff}' => Script::Kanji,
        _ if c.is_alphanumeric() => Script::Spaced,
        _ => Script::Other,
    }
}

/// Whether folded `text` has `phrase`: as whole words if that is English, anywhere if Japanese.
pub fn mentions(text: &str, phrase: &str) -> bool {
    let joins = |c: char| c.is_ascii_alphanumeric();
    let whole =
        |at: usize| !text[..at].ends_with(joins) && !text[at + phrase.len()..].starts_with(joins);
    text.match_indices(phrase).any(|(at, _)| !phrase.is_ascii() || whole(at))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn light_rewording_is_told_from_other_work() {
        for (a, b, same) in [
            ("Fix the login form validation", "Repair validation of the login form", true),
            ("Add retry to the payment client", "Add retries to payment API client", true),
            ("Fix the lgoin form", "Fix the login form", true),
            ("ログイン画面のバグを修正", "ログイン画面のバグを直す", true),
            ("決済ＡＰＩのリトライ", "決済APIにリトライ処理を追加する", true),
            ("Fix the login form", "Fix the logout form", false),
            ("Add retry to the payment API client", "Add retry to the shipping API client", false),
            ("Fix issue #10012", "Fix issue #10013", false),
            ("Fix login", "Fix login rate limit alerts", false),
            ("注文画面のバグを修正", "商品画面のバグを修正", false),
        ] {
            assert_eq!(Words::of(a).is_rewording_of(&Words::of(b)), same, "{a} / {b}");
        }
    }
}
