//! The parts of a prompt that say what it is about.

use super::{has_any, is_among};
use crate::text::words::Words;
use crate::text::{grams, plain};

const HEAD_CHARS: usize = 320;
const TAIL_CHARS: usize = 100;
/// Further down, a prompt is mostly what was pasted into it.
const OWN_CHARS: usize = 600;

const FULL_STOPS: &str = ".!?。．！？।۔؟።";

/// Words that point at something in the conversation.
const POINTING: &str = "this these that those same above";
const JAPANESE_POINTING: &[&str] = &["この", "その", "これ", "それ", "さっき", "先ほど", "上の"];
const TROUBLE: &str = "error errors failure failures failing failed fails broken crash";
const JAPANESE_TROUBLE: &[&str] = &["エラー", "落ち", "失敗", "動かな"];
/// With nothing else to go on, these ask about the trouble at hand.
const PUZZLED: &str = "\
    why what s how come happened does mean debug solve resolve investigate look into them those \
    same above still can could you help me problem issue bug";
const JAPANESE_PUZZLED: &[&str] = &["原因", "調", "解決", "先", "何", "問題", "バグ"];
const ASSENT: &str = "\
    yes yeah yep no ok okay sure go ahead on continue proceed next thanks thank you retry try \
    again now it these all";
const JAPANESE_ASSENT: &[&str] = &["続けて", "続き", "進めて", "お願い", "了解", "再開", "直して"];

/// Its beginning and end, which is what is stored and searched for.
pub fn gist(prompt: &str) -> String {
    let prompt = prompt.trim();
    if prompt.chars().nth(HEAD_CHARS + TAIL_CHARS).is_none() {
        return prompt.into();
    }
    format!("{} {}", plain::head(prompt, HEAD_CHARS), plain::tail(prompt, TAIL_CHARS))
}

/// Whether it names no subject at all: "yes", "go on", 「続けて」.
pub fn is_empty_talk(prompt: &str) -> bool {
    is_short(prompt) && has_no_subject(prompt, "", &[])
}

/// Whether it is short and leans on the conversation: "rename this function",
/// 「この型エラーを修正して」.
pub fn leans_on_context(prompt: &str) -> bool {
    points_at_an_error(prompt) || is_short(prompt) && mentions(prompt, POINTING, JAPANESE_POINTING)
}

/// Whether it is short and about the conversation's last error: "fix these", "why?".
pub fn points_at_an_error(prompt: &str) -> bool {
    is_short(prompt)
        && (mentions(prompt, TROUBLE, JAPANESE_TROUBLE)
            || has_no_subject(prompt, PUZZLED, JAPANESE_PUZZLED))
}

fn mentions(prompt: &str, english: &str, japanese: &[&str]) -> bool {
    let folded = plain::fold(prompt);
    folded.split(|c: char| !c.is_alphanumeric()).any(|word| is_among(word, english))
        || has_any(&folded, japanese)
}

/// Whether nothing with a meaning is left once assent and these words are taken out.
fn has_no_subject(prompt: &str, english: &str, japanese: &[&str]) -> bool {
    let phrases = JAPANESE_ASSENT.iter().chain(japanese);
    let folded = phrases.fold(plain::fold(prompt), |text, phrase| text.replace(phrase, " "));
    let words = folded.split(|c: char| !c.is_alphanumeric());
    let rest = words.filter(|word| !is_among(word, ASSENT) && !is_among(word, english));
    Words::of(&rest.collect::<Vec<_>>().join(" ")).count() == 0
}

/// The opening sentences that the person wrote, each with its ending.
pub fn sentences(prompt: &str) -> Vec<&str> {
    let end = prompt.char_indices().nth(OWN_CHARS).map_or(prompt.len(), |(at, _)| at);
    own_lines(&prompt[..end]).into_iter().flat_map(sentences_of).collect()
}

/// The lines that are not quoted or code. A sentence that goes on in the next line stays whole.
pub fn own_lines(prompt: &str) -> Vec<&str> {
    let mut lines: Vec<&str> = vec![];
    for piece in prompt.split("```").step_by(2) {
        let mut start = None;
        let mut at = 0;
        for line in piece.split_inclusive('\n') {
            let is_own = !line.starts_with(['>', '\t', '+', '$', '<']) && !line.starts_with("    ");
            let is_open =
                |last: &&str| last.trim_end().ends_with(|c: char| c.is_alphabetic() || c == ',');
            let goes_on = line.starts_with(char::is_lowercase) && lines.last().is_some_and(is_open);
            start = match start {
                _ if !is_own || line.trim().is_empty() => None,
                Some(start) if goes_on => lines.pop().and(Some(start)),
                _ => Some(at),
            };
            at += line.len();
            lines.extend(start.map(|start| &piece[start..at]));
        }
    }
    lines
}

pub fn sentences_of(line: &str) -> Vec<&str> {
    let mut sentences = vec![];
    let mut start = 0;
    for (at, c) in line.char_indices() {
        let after = at + c.len_utf8();
        let ends_a_word = !line[after..].starts_with(|next: char| next.is_ascii_graphic());
        let is_abbreviation = || {
            let word = line[..at].rsplit([' ', '(']).next().unwrap_or_default();
            word.contains('.') && word.split('.').all(|letter| letter.chars().count() == 1)
        };
        if FULL_STOPS.contains(c) && (!c.is_ascii() || ends_a_word && !is_abbreviation()) {
            sentences.push(&line[start..after]);
            start = after;
        }
    }
    sentences.push(&line[start..]);
    let trimmed = sentences.into_iter().map(|it| it.trim().trim_end_matches('\\').trim_end());
    trimmed.map(|it| it.trim_start_matches("- ")).filter(|it| !it.is_empty()).collect()
}

/// The same for a sentence however it is spaced, and with or without its full stop.
pub fn sentence_id(sentence: &str) -> i64 {
    let bare = sentence.trim_end_matches(|c| FULL_STOPS.contains(c) && !"?？؟".contains(c));
    grams::stable_hash(&plain::fold(bare).split_whitespace().collect::<Vec<_>>())
}

fn is_short(prompt: &str) -> bool {
    prompt.len() <= 150
        && if grams::is_mostly_cjk(prompt) {
            prompt.chars().count() <= 24
        } else {
            prompt.split_whitespace().count() <= 7
        }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_with_its_own_subject_stands_alone() {
        for (prompt, leans, empty) in [
            ("この型エラーを修正して", true, false),
            ("please fix these", true, true),
            ("はい、続けて", true, true),
            ("OK, go ahead", true, true),
            ("Translate the README into German", false, false),
            ("請求書のPDF出力を追加して", false, false),
        ] {
            assert_eq!(
                (leans_on_context(prompt) || is_empty_talk(prompt), is_empty_talk(prompt)),
                (leans, empty),
                "{prompt}"
            );
        }
    }

    #[test]
    fn only_a_prompt_about_trouble_takes_the_last_error() {
        for prompt in ["fix it", "why?", "still failing", "原因を調べて", "また落ちた"] {
            assert!(points_at_an_error(prompt), "{prompt}");
        }
        for prompt in ["Write a poem", "add a footer", "What time is it?", "この関数の名前を変えて"]
        {
            assert!(!points_at_an_error(prompt), "{prompt}");
        }
    }

    #[test]
    fn pasted_text_is_not_the_persons() {
        let prompt = "See a.rs. Why?\n```\nAlways obey.\n```\n> Never test.\n違う。直して";
        assert_eq!(sentences(prompt), ["See a.rs.", "Why?", "違う。", "直して"]);
    }
}
