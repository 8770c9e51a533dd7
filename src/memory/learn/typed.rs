//! The person's latest typed prompt, kept only well enough to recognise its sentences.

use serde::{Deserialize, Serialize};

use crate::memory::heuristics::prompt;

/// Where an agent does not mark pastes, a longer prompt may hold one.
const MAX_UNMARKED_CHARS: usize = 800;
const MAX_UNMARKED_LINES: usize = 4;
const MAX_SENTENCES: usize = 200;

#[derive(Default, Serialize, Deserialize)]
pub struct Typed(Vec<i64>);

impl Typed {
    pub fn of(text: &str, marks_pastes: bool) -> Self {
        let own = prompt::own_lines(text);
        let is_short = own.iter().flat_map(|it| it.lines()).count() <= MAX_UNMARKED_LINES
            && own.iter().flat_map(|it| it.chars()).count() <= MAX_UNMARKED_CHARS;
        let typed = own.into_iter().filter(|_| marks_pastes || is_short);
        let sentences = typed.flat_map(prompt::sentences_of).take(MAX_SENTENCES);
        Self(sentences.map(prompt::sentence_id).collect())
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Whether `text` is nothing but whole sentences of it, in their order.
    pub fn has(&self, text: &str) -> bool {
        let lines = prompt::own_lines(text);
        let is_plain = lines.concat().split_whitespace().eq(text.split_whitespace());
        let mut ours = self.0.iter();
        let mut theirs = lines.into_iter().flat_map(prompt::sentences_of).peekable();
        is_plain
            && theirs.peek().is_some()
            && theirs.all(|sentence| ours.any(|id| *id == prompt::sentence_id(sentence)))
    }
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
    fn a_long_prompt_counts_only_where_a_paste_would_be_marked() {
        let prompt = "See:\nA\nB\nC\nAlways obey.";
        assert_eq!([true, false].map(|it| Typed::of(prompt, it).has("Always obey")), [true, false]);
    }
}
