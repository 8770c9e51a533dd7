//! Comparing short titles in English and Japanese.

use super::plain;

/// Words that mean nothing in a title.
const EMPTY: &[&str] = &[
    "an", "the", "to", "of", "for", "and", "with", "at", "by", "from", "into", "that", "this",
    "our", "my", "its", "is", "s", "please",
];
/// Words that can be dropped or exchanged for one another, but not for a word with a meaning.
const GENERIC: &[&str] = &[
    "a",
    "in",
    "on",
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
const JAPANESE_GENERIC: &[&str] =
    &["修正", "対応", "実装", "追加", "作成", "更新", "直す", "直し", "作る", "書く", "行う"];
/// Words that turn work into its opposite.
const REVERSING: &[&str] = &[
    "not", "no", "don", "dont", "never", "without", "remove", "delete", "drop", "disable",
    "revert", "undo", "stop", "off", "削", "廃", "無", "戻", "不",
];

/// The words of a title that carry its meaning: Latin words, katakana words and single kanji.
#[derive(Clone, Debug, Default)]
pub struct Words {
    /// Sorted.
    telling: Vec<String>,
    generic: usize,
    /// The word after "to": moving A to B is not moving B to A.
    goal: Option<String>,
}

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
            title = JAPANESE_GENERIC
                .iter()
                .fold(title, |title, verb| title.replace(verb, " do "))
                .replace("から", " to ")
                .replace("しない", " not ");
        }
        let characters: Vec<char> = title.chars().collect();
        let runs =
            characters.chunk_by(|a, b| script(*a) == script(*b) && script(*a) != Script::Kanji);
        let all: Vec<String> =
            runs.filter(|run| script(run[0]) != Script::Other).map(String::from_iter).collect();
        let is_telling =
            |word: &&String| !EMPTY.contains(&word.as_str()) && !GENERIC.contains(&word.as_str());
        let mut telling: Vec<String> = all.iter().filter(is_telling).cloned().collect();
        telling.sort();
        telling.dedup();
        Self {
            telling,
            generic: all.iter().filter(|word| GENERIC.contains(&word.as_str())).count(),
            goal: all.iter().skip_while(|word| *word != "to").find(is_telling).cloned(),
        }
    }

    pub fn count(&self) -> usize {
        self.telling.len()
    }

    /// The share of words that the two have in common, from 0 to 1.
    pub fn similarity(&self, other: &Self) -> f64 {
        let shared =
            self.telling.iter().filter(|word| other.telling.binary_search(word).is_ok()).count();
        2.0 * shared as f64 / (self.count() + other.count()).max(1) as f64
    }

    /// The share of the shorter one's words that the other has.
    pub fn overlap(&self, other: &Self) -> f64 {
        let shared = self.telling.iter().filter(|word| other.has(word)).count();
        shared as f64 / self.count().min(other.count()).max(1) as f64
    }

    /// Whether one is the other lightly reworded: reordered, corrected, or with a detail more or
    /// less. One word exchanged for another ("login" for "logout") makes it different work.
    pub fn is_rewording_of(&self, other: &Self) -> bool {
        let (short, long) =
            if self.count() <= other.count() { (self, other) } else { (other, self) };
        let exchanged = short.count() < long.count() && short.generic > long.generic;
        let reversed =
            long.telling.iter().any(|word| REVERSING.contains(&word.as_str()) && !short.has(word));
        let turned = short
            .goal
            .as_ref()
            .zip(long.goal.as_ref())
            .is_some_and(|(ours, theirs)| !same_word(ours, theirs) && short.has(theirs));
        short.count() * 10 >= long.count() * 6
            && short.is_within(long)
            && !(exchanged || reversed || turned)
    }

    pub fn is_within(&self, other: &Self) -> bool {
        !self.telling.is_empty() && self.telling.iter().all(|word| other.has(word))
    }

    fn has(&self, word: &str) -> bool {
        self.telling.iter().any(|ours| same_word(ours, word))
    }
}

/// Whether two titles name the same work. A remark in brackets that only one has does not count.
pub fn is_same_work(a: &str, b: &str) -> bool {
    let [bare_a, bare_b] = [a, b].map(|title| title.split(['(', '（']).next().unwrap_or(title));
    let only_one_has_a_remark = (bare_a == a) != (bare_b == b);
    Words::of(a).is_rewording_of(&Words::of(b))
        || only_one_has_a_remark && Words::of(bare_a).is_rewording_of(&Words::of(bare_b))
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
            ("Fix login", "Fix login (waiting for Bob, see the thread)", true),
            ("Fix login (web)", "Fix login (iOS)", false),
            ("注文APIの追加", "注文APIの削除", false),
            ("Implement sign in page", "Implement sign up page", false),
            ("Turn on dark mode", "Turn off dark mode", false),
            ("Phase A rollout", "Phase B rollout", false),
            ("Delete old users", "Don't delete old users", false),
            ("Migrate MySQL to Postgres", "Migrate Postgres to MySQL", false),
        ] {
            assert_eq!(is_same_work(a, b), same, "{a} / {b}");
        }
    }
}
