//! Praise and complaint in the person's words.

use super::{has_any, is_among, prompt};
use crate::text::plain;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Tone {
    Good,
    Great,
    /// It outweighs praise in the same breath.
    Bad,
}

const GREAT: &str =
    "perfect perfectly great excellent awesome amazing brilliant fantastic wonderful";
const GOOD: &str = "good nice lgtm works worked";
const BAD: &str = "wrong bad incorrect terrible awful broken broke worse nope";
/// These judge only when negated: "that's not right", "it doesn't work".
const NEUTRAL: &str = "right correct work working fixed helpful wanted asked meant";
const NEGATIONS: &str =
    "not no never nothing hardly isnt wasnt arent dont doesnt didnt wont aint far";
/// What stands around a judgement, and never makes a request of it.
const FILLER: &str = "\
    that thats this it its all you youre youve is was are be looks look looking seems sounds so \
    very really quite pretty just still totally completely absolutely exactly too now yet \
    either at to me job stuff one thanks thank ok okay yes no oh ah wow hmm well a the i think \
    im what from fine enough again here there way does did idea catch done as expected much for";
const REQUESTS: &str = "\
    add fix make write create implement show return handle find check use remove change update \
    log throw test if when whether what whats why how is are can could please";
/// After praise, a statement with one of these takes it back: "good, but the tests still fail".
const TROUBLE: &str = "fail fails failed crashes crashed broke breaks hangs throws";
/// The same, unless a noun follows: "the failing test passes".
const TROUBLED: &str = "broken failing crashing red missing";
const UNDOING: &str = "revert undo rollback";

const JAPANESE: [(Tone, &[&str]); 3] = [
    (
        Tone::Great,
        &[
            "完璧",
            "かんぺき",
            "素晴らし",
            "すばらし",
            "最高",
            "ばっちり",
            "バッチリ",
            "パーフェクト",
        ],
    ),
    (
        Tone::Good,
        &[
            "いい感じ",
            "良い感じ",
            "よい感じ",
            "いい",
            "良い",
            "よい",
            "良さそう",
            "よさそう",
            "良かった",
            "よかった",
            "助かり",
            "助かった",
            "うまくいっ",
            "うまくいき",
            "動いた",
            "動きました",
            "直った",
            "直りました",
            "ナイス",
            "良くなっ",
            "よくなっ",
            "良くなり",
            "よくなり",
            "問題ない",
            "問題なし",
            "問題ありません",
        ],
    ),
    (
        Tone::Bad,
        &[
            "間違って",
            "間違え",
            "間違い",
            "まちがって",
            "違う",
            "違い",
            "ちがう",
            "ちがい",
            "だめ",
            "ダメ",
            "駄目",
            "悪い",
            "ひどい",
            "おかしい",
            "壊れ",
            "いまいち",
            "イマイチ",
            "微妙",
        ],
    ),
];
const JAPANESE_NEGATED_PRAISE: &[&str] = &[
    "良くない",
    "よくない",
    "良くなか",
    "よくなか",
    "良くなさ",
    "よくなさ",
    "良くありません",
    "よくありません",
    "良くはな",
    "良くは",
    "そうじゃな",
    "そうではな",
    "直ってな",
    "直っていな",
    "直っていません",
    "動かな",
    "動きません",
    "うまくいかな",
    "うまくいきません",
    "うまくいってな",
];
const JAPANESE_TROUBLE: &[&str] =
    &["落ち", "失敗し", "失敗す", "エラーが出", "エラーにな", "クラッシュ"];
const JAPANESE_UNDOING: &[&str] = &["元に戻して", "もとに戻して", "取り消して", "やり直して"];
const JAPANESE_NEGATIONS: &[&str] =
    &["ない", "なかっ", "なく", "ません", "なさそう", "ほど遠", "程遠"];
/// What may follow a judgement. Anything else makes it part of a longer word or a description, as
/// in 「最高値」 and 「良い名前を考えて」.
const JAPANESE_ENDINGS: &str =
    "いですだねよなあぁるまたしっわーじゃはとけどがかそうんぎ言思くり!~〜 ";

/// The tone of a prompt, in which most words describe work: only its opening remarks count.
pub fn of_prompt(prompt: &str) -> Option<Tone> {
    let sentences = prompt::sentences(prompt);
    let statements = sentences.iter().take(2).filter(|sentence| !sentence.ends_with(['?', '？']));
    let clauses: Vec<String> = statements.flat_map(|sentence| clauses(sentence)).collect();
    let tone = clauses.iter().filter_map(|clause| of_clause(clause, true)).max();
    let is_taken_back = tone.is_some() && clauses.iter().any(|clause| reports_trouble(clause));
    if is_taken_back { Some(Tone::Bad) } else { tone }
}

/// The tone of words that are known to be about the work just done.
pub fn of_remark(remark: &str) -> Option<Tone> {
    let all = prompt::sentences(remark).into_iter().flat_map(clauses);
    of_prompt(remark).or(all.filter_map(|clause| of_clause(&clause, false)).max())
}

fn clauses(sentence: &str) -> Vec<String> {
    let folded =
        plain::fold(sentence).replace(['\'', '’'], "").replace(" but ", ",").replace(" - ", ",");
    folded.split([',', ';', ':', '、', '。', '—', '(']).map(Into::into).collect()
}

fn of_clause(clause: &str, strictly: bool) -> Option<Tone> {
    let rejection = rejects(clause).then_some(Tone::Bad);
    rejection.max(english(clause, strictly)).max(japanese(clause))
}

fn words(clause: &str) -> Vec<&str> {
    let words = clause.split(|c: char| !c.is_ascii_alphanumeric() && !"_-/.".contains(c));
    words.map(|word| word.trim_matches('.')).filter(|word| !word.is_empty()).collect()
}

/// "Revert that" and 「元に戻して」 reject the last turn. With an object of their own, they are
/// work.
fn rejects(clause: &str) -> bool {
    if clause.is_ascii() {
        let is_idle = |word: &&str| is_among(word, FILLER) || is_among(word, "please change");
        let telling: Vec<&str> = words(clause).into_iter().filter(|word| !is_idle(word)).collect();
        return matches!(telling[..], [word] if is_among(word, UNDOING));
    }
    let pointers = ["それ", "これ", "今の", "さっきの", "変更", "を", "は"];
    let rest = pointers.iter().fold(clause.trim(), |rest, word| rest.trim_start_matches(word));
    let starts = JAPANESE_UNDOING.iter().chain(&["そうじゃなく", "そうではなく"]);
    starts.into_iter().any(|start| rest.starts_with(start))
}

/// Whether it states that something is amiss, as against asking for work.
fn reports_trouble(clause: &str) -> bool {
    if !clause.is_ascii() {
        let clause = clause.trim_end_matches(|c: char| !c.is_alphanumeric());
        return JAPANESE_TROUBLE.iter().filter_map(|word| clause.rsplit_once(word)).any(
            |(_, end)| {
                end.chars().all(|c| JAPANESE_ENDINGS.contains(c) || c == 'て')
                    && !has_any(end, JAPANESE_NEGATIONS)
            },
        );
    }
    let words = words(clause);
    let is_request = words.iter().any(|word| is_among(word, "if when that should"))
        || words
            .iter()
            .find(|word| !is_among(word, "now and then next also"))
            .is_some_and(|word| is_among(word, REQUESTS) && *word != "test");
    let states = |(place, word): (usize, &&str)| {
        let ends = words[place + 1..].iter().all(|word| is_among(word, FILLER));
        (is_among(word, TROUBLE) || ends && is_among(word, TROUBLED))
            && !words[..place].iter().any(|word| is_among(word, NEGATIONS))
    };
    !is_request && words.iter().enumerate().any(states)
}

fn english(clause: &str, strictly: bool) -> Option<Tone> {
    let words = words(clause);
    let judgement = |(place, word): (usize, &&str)| {
        let before = &words[..place];
        let after = &words[place + 1..];
        let negated = before.iter().rev().take(3).any(|word| {
            is_among(word, NEGATIONS)
                && (*word != "no" || before.last() == Some(word) && place == words.len() - 1)
        });
        let lists = [
            (GREAT, Some(Tone::Great)),
            (GOOD, Some(Tone::Good)),
            (BAD, Some(Tone::Bad)),
            (NEUTRAL, None),
        ];
        let tone = match (lists.iter().find(|(list, _)| is_among(word, list))?.1, negated) {
            (Some(Tone::Bad), true) => return None,
            (_, true) => Tone::Bad,
            (tone, false) => tone?,
        };
        let idle = |words: &[&str]| {
            words.iter().all(|word| {
                is_among(word, FILLER)
                    || is_among(word, NEGATIONS)
                    || lists.iter().any(|(list, _)| is_among(word, list))
            })
        };
        let is_remark = match tone {
            _ if !clause.is_ascii() && words.len() > 1 => false,
            // "wrong file", "you edited the wrong file", "the total is wrong"
            Tone::Bad if *word == "wrong" => {
                before.len() <= 6
                    && (idle(after)
                        || idle(before) && after.len() <= 2
                        || before.first() == Some(&"you"))
            }
            _ => {
                idle(before)
                    && (idle(after)
                        || after.first().is_some_and(|next| {
                            is_among(next, "job work now thanks") || *word == "broke"
                        }))
            }
        };
        (!strictly || is_remark && !is_among(words[0], REQUESTS)).then_some(tone)
    };
    words.iter().enumerate().filter_map(judgement).max()
}

fn japanese(clause: &str) -> Option<Tone> {
    if clause.is_ascii()
        || has_any(
            clause,
            &[
                "てもいい",
                "てもよい",
                "ても良い",
                "方がいい",
                "ほうがいい",
                "方が良い",
                "ばいい",
                "ば良い",
                "なくていい",
                "いいえ",
                "もういい",
            ],
        )
    {
        return None;
    }
    let clause = clause.trim_end_matches(|c: char| !c.is_alphanumeric());
    let ending_after = |word: &str| {
        let ending = &clause[clause.rfind(word)? + word.len()..];
        let rest = JAPANESE_NEGATIONS
            .iter()
            .fold(ending.to_owned(), |rest, negation| rest.replace(negation, ""));
        rest.chars()
            .all(|c| {
                JAPANESE_ENDINGS.contains(c)
                    || "にえての".contains(c) && rest != ending
                    || c == 'の' && ending.contains("ので")
            })
            .then_some(ending)
    };
    if JAPANESE_NEGATED_PRAISE.iter().any(|word| ending_after(word).is_some()) {
        return Some(Tone::Bad);
    }
    let judgement =
        |tone: Tone, word: &str| match (tone, has_any(ending_after(word)?, JAPANESE_NEGATIONS)) {
            (Tone::Bad, true) => None,
            (_, true) => Some(Tone::Bad),
            _ => Some(tone),
        };
    JAPANESE
        .iter()
        .flat_map(|(tone, words)| words.iter().filter_map(|word| judgement(*tone, word)))
        .max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn judgements_are_read_as_whole_words_with_their_negation() {
        let cases: [(Option<Tone>, &[&str]); 4] = [
            (
                Some(Tone::Great),
                &[
                    "Perfect!",
                    "great, now add the bad request page",
                    "That works perfectly",
                    "Great work",
                    "完璧です。次はAPI",
                    "素晴らしい！",
                    "ＰＥＲＦＥＣＴ",
                    "Great, it no longer fails",
                    "Perfect, the failing test passes",
                    "Great, now fix the job that fails",
                    "完璧です、次は落ちているテストを直して",
                ],
            ),
            (
                Some(Tone::Good),
                &[
                    "Looks good to me",
                    "good",
                    "LGTM",
                    "いいね",
                    "いい感じです、続けて",
                    "良いですね",
                    "うまくいきました",
                    "助かりました",
                    "良くなった",
                    "よくなりました",
                    "問題ないです",
                ],
            ),
            (
                Some(Tone::Bad),
                &[
                    "not great",
                    "That isn’t very good.",
                    "no good",
                    "wrong file",
                    "No, that's wrong",
                    "Good, but the total is wrong",
                    "bad",
                    "it still doesn't work",
                    "not what I asked",
                    "良くない",
                    "あまり良くないです",
                    "完璧ではない",
                    "完璧とは言えない",
                    "違う、pnpmを使って",
                    "間違っています",
                    "それはダメです",
                    "まだ直ってない",
                    "良くなってない",
                    "Great, now the build is broken",
                    "good, but the tests still fail",
                    "いいけど、テストが落ちてる",
                    "that's not what I asked for",
                    "please revert that",
                    "元に戻して",
                    "そうじゃなくて",
                ],
            ),
            (
                None,
                &[
                    "badge",
                    "goodbye",
                    "BadZipFile",
                    "not bad",
                    "nothing wrong",
                    "悪くない",
                    "間違いない",
                    "間違いありません",
                    "最高値を表示して",
                    "良い名前を考えて",
                    "違いを教えて",
                    "削除してもいい",
                    "いいえ",
                    "かわいいアイコンにして",
                    "完璧にして",
                    "もういいです",
                    "間違いないです",
                    "Revert the pricing commit",
                    "設定を元に戻して",
                ],
            ),
        ];
        for (tone, texts) in cases {
            for text in texts {
                assert_eq!((of_prompt(text), of_remark(text)), (tone, tone), "{text}");
            }
        }
    }

    #[test]
    fn a_request_is_no_judgement() {
        for text in [
            "Add a good error message",
            "Return 400 for a bad request",
            "What's wrong with this?",
            "Good morning",
            "fix the broken link",
            "show an error when the password is wrong",
        ] {
            assert_eq!(of_prompt(text), None, "{text}");
        }
        assert_eq!(of_remark("a good fix for the parser"), Some(Tone::Good));
    }
}
