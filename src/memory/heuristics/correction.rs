//! Corrections: sentences that say how to work, and not what to work on.

use super::feedback::{self, Tone};
use super::{has_any, is_among, prompt};
use crate::text::plain;
use crate::text::words::{self, Words};

const MAX_CHARS: usize = 200;

const LEAD_INS: &[&str] = &[
    "no",
    "nope",
    "wrong",
    "wait",
    "please",
    "and",
    "but",
    "also",
    "oh",
    "actually",
    "again",
    "hey",
    "remember",
    "ok",
    "just",
    "that's wrong",
    "i told you to",
    "i told you",
    "i said",
    "as i said",
    "like i said",
    "from now on",
    "in this repo",
    "in this project",
    "you should",
    "you must",
    "you need to",
    "we",
    "can you",
    "could you",
];
const PROHIBITIONS: &[&str] =
    &["don't", "dont", "do not", "never", "stop", "avoid", "you shouldn't", "shouldn't", "not"];
const RULES: &[&str] = &[
    "always",
    "use",
    "only use",
    "prefer",
    "remember to",
    "make sure",
    "be sure to",
    "stick to",
    "switch to",
];
/// Between what is wanted and what is not.
const INSTEAD: &[&str] =
    &[" instead of ", " rather than ", ", not ", " and not ", ", never ", ", don't ", " not "];
/// Between what is not wanted and what is.
const JAPANESE_INSTEAD: &[&str] = &[
    "じゃなくて",
    "ではなくて",
    "ではなく",
    "じゃなく",
    "でなく",
    "の代わりに",
    "のかわりに",
    "ないで",
    "ずに",
    "やめて",
    "禁止",
    "しないこと",
    "ないように",
];
const JAPANESE_RULES: &[&str] = &[
    "必ず",
    "常に",
    "いつも",
    "毎回",
    "今後は",
    "使って",
    "使うこと",
    "使うように",
    "使用して",
    "で書いて",
    "で答えて",
    "で返",
    "は英語",
    "は日本語",
    "に統一",
    "すること",
    "べき",
];
/// What reassures, or holds only for the moment, is no way of working.
const PASSING: &[&str] = &[
    "yet",
    "for now",
    "right now",
    "this time",
    "worry",
    "bother",
    "not bad",
    "not sure",
    "not too",
    "not so",
    "not really",
    "まだ",
    "今は",
    "今回は",
    "いったん",
    "一旦",
    "とりあえず",
    "心配",
    "気にしな",
];
/// Words of the telling, which say nothing of what is told.
const PADDING: &str = "\
    use using used always never ever only prefer not no don t dont stop avoid instead rather \
    than we you i it here again told said already remember sure should must project repo \
    repository like as just so now mind worry know wrong be are";
const JAPANESE_PADDING: &[&str] = &[
    "違う",
    "違います",
    "前にも",
    "何度も",
    "言った",
    "言いました",
    "言って",
    "使用",
    "使",
    "必ず",
    "常に",
    "毎回",
    "今後",
    "下さい",
    "お願い",
    "プロジェクト",
    "リポジトリ",
    "ダメ",
    "絶対",
    "勝手",
];

#[derive(Clone, Debug)]
pub struct Correction {
    /// In the person's words.
    pub text: String,
    wanted: Words,
    unwanted: Words,
}

/// The corrections in a prompt. After a `rebuke`, such as a rejected edit, any instruction is one.
pub fn all_in(prompt: &str, rebuke: bool) -> Vec<Correction> {
    let rebuke = rebuke
        || feedback::of_prompt(prompt) == Some(Tone::Bad)
        || prompt.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("no,"));
    let sentences = prompt::sentences(prompt);
    let is_brief = sentences.len() <= 2;
    let statements = sentences.into_iter().filter(|sentence| {
        let folded = plain::fold(sentence);
        sentence.chars().count() <= MAX_CHARS
            && !sentence.ends_with(['?', '？'])
            && !PASSING.iter().any(|phrase| words::mentions(&folded, phrase))
    });
    let found = statements.filter_map(|sentence| {
        let (correction, is_marked) = Correction::read(sentence);
        let instructs = rebuke && is_brief && gives_an_order(sentence);
        ((is_marked || instructs) && correction.wanted.count() + correction.unwanted.count() > 0)
            .then_some(correction)
    });
    found.collect()
}

impl Correction {
    pub fn of(sentence: &str) -> Self {
        Self::read(sentence).0
    }

    /// Whether the two ask for the same, or forbid the same.
    pub fn repeats(&self, other: &Self) -> bool {
        let one_only_forbids = self.wanted.count() == 0 || other.wanted.count() == 0;
        !self.reverses(other)
            && (alike(&self.wanted, &other.wanted)
                || one_only_forbids && alike(&self.unwanted, &other.unwanted))
    }

    pub fn reverses(&self, other: &Self) -> bool {
        alike(&self.wanted, &other.unwanted) || alike(&self.unwanted, &other.wanted)
    }

    /// Whether `action` does what this forbids.
    pub fn forbids(&self, action: &str) -> bool {
        self.unwanted.is_within(&Words::of(action))
    }

    pub fn names_a_culprit(&self) -> bool {
        self.unwanted.count() > 0
    }

    /// Also says whether its wording marks it as a correction.
    fn read(sentence: &str) -> (Self, bool) {
        let folded = plain::fold(sentence).replace('’', "'");
        // 「問題ないです」 forbids nothing.
        let folded = folded.replace("ないです", "ない").replace("ないでしょ", "ない");
        let text = without_lead_ins(&folded);
        let after_any = |starts: &[&str]| starts.iter().find_map(|start| after_words(text, start));
        let split = |joints: &[&str]| joints.iter().find_map(|joint| text.split_once(joint));
        let is_rule = after_any(RULES).is_some()
            || has_any(text, JAPANESE_RULES)
            || names_a_language(text)
            || has_any(&folded, &["i told you", "i said", "from now on", "言った"]);
        // At length, "this rather than that" describes a piece of work.
        let is_terse = text.chars().count() <= 80;
        let (wanted, unwanted, is_marked) =
            if let Some((unwanted, wanted)) = split(JAPANESE_INSTEAD) {
                (wanted, unwanted, true)
            } else if is_blunt_prohibition(text) {
                ("", text, true)
            } else if let Some(rest) = after_any(PROHIBITIONS) {
                let (unwanted, wanted) = rest.split_once([',', ';']).unwrap_or((rest, ""));
                (wanted, unwanted, true)
            } else if let Some((wanted, unwanted)) =
                split(&INSTEAD[..INSTEAD.len() - usize::from(!is_rule)])
            {
                (wanted, unwanted, is_rule || is_terse)
            } else {
                (
                    text,
                    "",
                    is_rule
                        || is_terse && text.trim_end_matches(['.', '!']).ends_with(" instead")
                        || has_any(
                            text,
                            &[
                                " should always ",
                                " must always ",
                                " should never ",
                                " must never ",
                                " must be ",
                            ],
                        ),
                )
            };
        (
            Self { text: sentence.into(), wanted: subject(wanted), unwanted: subject(unwanted) },
            is_marked,
        )
    }
}

/// "Answer in Japanese". With an article, as in "write the README in English", it is a piece of
/// work.
fn names_a_language(text: &str) -> bool {
    let mut words = text.split(' ');
    has_any(text, &[" in english", " in japanese"])
        && words.next().is_some_and(|verb| is_among(verb, "answer reply respond speak talk write"))
        && !words.next().is_some_and(|next| is_among(next, "a an the this"))
}

/// A verb's plain form with な, as in 「コミットするな」.
fn is_blunt_prohibition(text: &str) -> bool {
    let text = text.trim_end_matches(|c: char| !c.is_alphanumeric() || c == 'よ');
    text.strip_suffix('な').is_some_and(|verb| {
        verb.ends_with(['る', 'う', 'す', 'く', 'む'])
            && !["です", "ます", "そう", "よう", "ろう", "てる", "いる", "ある", "思う", "違う"]
                .iter()
                .any(|remark| verb.ends_with(remark))
    })
}

fn alike(a: &Words, b: &Words) -> bool {
    let (short, long) = if a.count() <= b.count() { (a, b) } else { (b, a) };
    short.is_within(long) && long.count() <= short.count() + 2 || a.similarity(b) >= 0.8
}

fn subject(part: &str) -> Words {
    let part = JAPANESE_PADDING.iter().fold(part.to_owned(), |part, word| part.replace(word, " "));
    let words = part.split(|c: char| c.is_ascii() && !c.is_ascii_alphanumeric());
    Words::of(&words.filter(|word| !is_among(word, PADDING)).collect::<Vec<_>>().join(" "))
}

fn without_lead_ins(mut text: &str) -> &str {
    while let Some(rest) = LEAD_INS.iter().find_map(|lead_in| after_words(text, lead_in)) {
        text = rest;
    }
    text
}

/// What follows `words` at the start of `text`.
fn after_words<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    let rest = text.strip_prefix(words).filter(|rest| rest.starts_with([' ', ',', ':', '!']))?;
    Some(rest.trim_start_matches([' ', ',', ':', '!', '-', '—']))
}

fn gives_an_order(sentence: &str) -> bool {
    let folded = plain::fold(sentence);
    let text = without_lead_ins(&folded).trim_end_matches(|c: char| !c.is_alphanumeric());
    let verbs = "write put keep run call name place go answer reply follow leave ask commit import \
             indent format add";
    text.split(' ').next().is_some_and(|verb| is_among(verb, verbs))
        || text.contains(" should ")
        || ["て", "で", "ください", "下さい", "ほしい", "お願いします", "てね", "てよ"]
            .iter()
            .any(|end| text.ends_with(end))
            && !text.ends_with("直して")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ways_of_working_are_told_from_work() {
        for (prompt, expected) in [
            ("pnpmを使って", &["pnpmを使って"][..]),
            ("違う。テストは tests/ に置いて", &["テストは tests/ に置いて"]),
            (
                "Add a login page. Please don't touch the lockfile.",
                &["Please don't touch the lockfile."],
            ),
            ("No, put helpers in lib/", &["No, put helpers in lib/"]),
            ("勝手にコミットするな", &["勝手にコミットするな"]),
            ("コミットメッセージは英語にして", &["コミットメッセージは英語にして"]),
            ("Write commit messages in English", &["Write commit messages in English"]),
            ("Answer in Japanese", &["Answer in Japanese"]),
            ("Write the README in English", &[]),
            ("Not bad. Don't worry about the footer. Don't commit yet.", &[]),
            ("問題ないです。間違いないです。心配しないで。まだコミットしないで", &[]),
            ("ログイン画面を追加して", &[]),
            (
                "Change the viewer so that it opens the cached session page rather than building \
                 it again",
                &[],
            ),
            ("The page does not load", &[]),
            ("Should we use pnpm?", &[]),
            ("Never mind. Don't do that. That's wrong.", &[]),
        ] {
            let found: Vec<String> =
                all_in(prompt, false).into_iter().map(|found| found.text).collect();
            assert_eq!(found, expected, "{prompt}");
        }
    }

    #[test]
    fn the_same_correction_is_known_in_other_words() {
        for (a, b, repeats, reverses) in [
            ("pnpmを使って", "違う、npmじゃなくてpnpmを使ってください", true, false),
            ("No, use pnpm, not npm", "前にも言ったけどpnpmを使って", true, false),
            ("Don't use npm", "use pnpm instead of npm", true, false),
            (
                "Always write commit messages in English",
                "I told you, write the commit message in English",
                true,
                false,
            ),
            ("use pnpm, not npm", "use npm, not pnpm", false, true),
            ("pnpmを使って", "pnpmは使わないで", false, true),
            ("pnpmを使って", "vitestを使って", false, false),
            ("use tabs in Go files", "use spaces in Python files", false, false),
        ] {
            let ours = Correction::of(a);
            let theirs = Correction::of(b);
            assert_eq!(
                (ours.repeats(&theirs), ours.reverses(&theirs)),
                (repeats, reverses),
                "{a} / {b}"
            );
        }
    }
}
