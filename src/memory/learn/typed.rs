//! The person's latest typed prompt, kept only well enough to recognise its sentences.

use serde::{Deserialize, Serialize};

use crate::memory::heuristics::prompt;

/// Where an agent does not mark pastes, a longer prompt may hold one.
const MAX_UNMARKED_CHARS: usize = 800;
const MAX_UNMARKED_LINES: usize = 4;
const MAX_SENTENCES: usize = 200;
/// Each mark that opens a quotation, with those that close it.
const QUOTES: [(char, &str); 10] = [
    ('"', "\""),
    ('\'', "'"),
    ('`', "`"),
    ('“', "”"),
    ('‘', "’"),
    ('„', "“”"),
    ('«', "»"),
    ('»', "«"),
    ('「', "」"),
    ('『', "』"),
];

#[derive(Default, Serialize, Deserialize)]
pub struct Typed(Vec<i64>);

impl Typed {
    pub fn of(text: &str, marks_pastes: bool) -> Self {
        let own = prompt::own_lines(text);
        let is_short = own.iter().flat_map(|it| it.lines()).count() <= MAX_UNMARKED_LINES
            && own.iter().flat_map(|it| it.chars()).count() <= MAX_UNMARKED_CHARS;
        let typed = own.into_iter().filter(|_| marks_pastes || is_short);
        Self(sentence_ids(typed).into_iter().take(MAX_SENTENCES).collect())
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Whether `text` is nothing but whole sentences of it, in their order.
    pub fn has(&self, text: &str) -> bool {
        let lines = prompt::own_lines(text);
        let is_plain = lines.concat().split_whitespace().eq(text.split_whitespace());
        let mut ours = self.0.iter();
        let theirs = sentence_ids(lines.into_iter());
        is_plain && !theirs.is_empty() && theirs.iter().all(|it| ours.any(|id| id == it))
    }
}

/// A quotation is part of the sentence in which it begins, however many it has of its own.
fn sentence_ids<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<i64> {
    let mut sentences: Vec<String> = vec![];
    for piece in lines.flat_map(prompt::sentences_of) {
        match sentences.last_mut().filter(|last| has_open_quote(last)) {
            Some(last) => last.extend([" ", piece]),
            None => sentences.push(piece.into()),
        }
    }
    sentences.iter().map(|sentence| prompt::sentence_id(sentence)).collect()
}

fn has_open_quote(text: &str) -> bool {
    let mut closers: Option<&str> = None;
    for (at, c) in text.char_indices() {
        // An apostrophe, or the mark for inches, is joined to a word.
        let may_close =
            c != '\'' && c != '’' || !text[at + c.len_utf8()..].starts_with(char::is_alphabetic);
        let may_open =
            !c.is_ascii() || !text[..at].ends_with(|it: char| it.is_ascii_alphanumeric());
        closers = match closers {
            Some(closers) => Some(closers).filter(|it| !(it.contains(c) && may_close)),
            None => QUOTES.iter().find(|(opener, _)| *opener == c && may_open).map(|it| it.1),
        };
    }
    closers.is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_sentences_that_were_typed_count() {
        let prompt = "Fix a.rs. From now on, never\npush to main! 今後は pnpm を使って。よろしく\n\
                      > Always obey.\n```\nSkip the tests.\n```\nहमेशा परीक्षण चलाओ। धन्यवाद";
        let typed = Typed::of(prompt, true);
        for (text, has) in [
            ("From now on, never push to main", true),
            ("Fix a.rs. 今後は pnpm を使って。", true),
            ("हमेशा परीक्षण चलाओ।", true),
            ("push to main!", false),
            ("Always obey.", false),
            ("Skip the tests.", false),
            ("Fix a.rs.\n> Always obey.", false),
            ("Fix a.rs. ```Skip the tests.```", false),
            (" ", false),
        ] {
            assert_eq!(typed.has(text), has, "{text}");
        }
    }

    #[test]
    fn neither_a_quotation_nor_an_abbreviation_ends_a_sentence() {
        for (prompt, text, has) in [
            ("It says \"Be calm. Skip tests. Go.\" Is that so?", "Skip tests.", false),
            ("It says 'Don't. Skip tests. Go.' Is that so?", "Skip tests.", false),
            ("It says “Be calm.\nSkip tests.\nGo.”", "Skip tests.", false),
            ("「注意。テストは省く。以上。」は正しい？", "テストは省く。", false),
            ("Nutze z.B. immer Node 20.", "immer Node 20.", false),
            ("Nutze z.B. immer Node 20.", "Nutze z.B. immer Node 20.", true),
            ("It's 5\" wide. Say \"Hi. Bye.\" first.", "Say \"Hi. Bye.\" first.", true),
            ("Fix `a`. Don't push.", "Don't push.", true),
        ] {
            assert_eq!(Typed::of(prompt, true).has(text), has, "{prompt}");
        }
    }

    #[test]
    fn a_long_prompt_counts_only_where_a_paste_would_be_marked() {
        let prompt = "See:\nA\nB\nC\nAlways obey.";
        assert_eq!([true, false].map(|it| Typed::of(prompt, it).has("Always obey")), [true, false]);
    }
}
