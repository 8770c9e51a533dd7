//! Guessing difficulty and kind from a title's words and from how similar work went. A wrong
//! "routine" costs more than a wrong "normal", so it takes clear signs to go below normal.

use anyhow::Result;

use super::Ladder;
use crate::config::Routing;
use crate::store::Db;
use crate::task::{Difficulty, Kind, queue};
use crate::text::words::{Words, mentions};
use crate::text::{plain, tr};

const SIMILAR: f64 = 0.6;
pub const HISTORY: u32 = 100;

const HARD: &[&str] = &[
    "race condition",
    "data race",
    "deadlock",
    "deadlocks",
    "concurrency",
    "memory leak",
    "root cause",
    "flaky",
    "intermittent",
    "architecture",
    "redesign",
    "rearchitect",
    "vulnerability",
    "corruption",
    "distributed",
    "zero downtime",
    "zero-downtime",
    "競合状態",
    "レースコンディション",
    "デッドロック",
    "排他制御",
    "並行",
    "メモリリーク",
    "原因調査",
    "原因究明",
    "根本原因",
    "アーキテクチャ",
    "再設計",
    "脆弱性",
    "分散",
    "難し",
];
const CLEAR: &[&str] = &[
    "rename",
    "typo",
    "typos",
    "bump",
    "unused",
    "dead code",
    "translate",
    "docstring",
    "docstrings",
    "boilerplate",
    "リネーム",
    "名前を変更",
    "誤字",
    "タイポ",
    "置換",
    "未使用",
    "翻訳",
    "バージョンを上げ",
    "文言",
];
/// These count only at the start: "List the endpoints", not "Fix the user list".
const ROUTINE_OPENINGS: &[&str] =
    &["list", "format", "reformat", "tabulate", "enumerate", "count", "summarize", "summarise"];
const ROUTINE: &[&str] = &[
    "a summary",
    "summary of",
    "a list of",
    "a listing",
    "meeting notes",
    "release notes",
    "要約",
    "まとめる",
    "整形",
    "フォーマット",
    "一覧化",
    "一覧にする",
    "一覧を出",
    "一覧を作",
    "一覧作成",
    "リストアップ",
    "列挙",
    "議事録",
    "日報",
];
/// With one of these, simple words can hide a bug or a risk.
const DOUBTS: &[&str] = &[
    "production",
    "database",
    "handling",
    "not",
    "fails",
    "broken",
    "wrong",
    "本番",
    "機能",
    "ない",
    "崩れ",
    "エラー",
    "箇所",
    "共通",
];
/// With one of these, a summary or a list is the thing being built.
const BUILDING: &[&str] = &[
    "fix",
    "bug",
    "implement",
    "add",
    "build",
    "support",
    "page",
    "screen",
    "view",
    "endpoint",
    "feature",
    "crash",
    "crashes",
    "refactor",
    "実装",
    "修正",
    "直す",
    "バグ",
    "不具合",
    "画面",
    "機能",
    "追加",
    "ページ",
    "開発",
    "変更",
];
const KINDS: &[(&str, &[&str])] = &[
    (
        "review",
        &[
            "review comments",
            "review comment",
            "review feedback",
            "pr feedback",
            "pr comments",
            "address review",
            "address the review",
            "code review",
            "reviewer",
            "reviewers",
            "cr feedback",
            "コメント対応",
            "コメントに対応",
            "レビュー修正",
            "レビュー反映",
            "respond to review",
            "respond to the review",
            "answer review",
            "answer the review",
            "requested changes",
            "レビュー対応",
            "レビュー指摘",
            "レビューの指摘",
            "レビューコメント",
            "指摘対応",
            "レビューに対応",
            "指摘に対応",
        ],
    ),
    ("plan", &["design doc", "planning", "rfc", "roadmap", "設計", "計画", "方針", "要件定義"]),
    ("refactor", &["refactor", "refactoring", "リファクタ"]),
];

/// Earlier work, and the difficulty that it turned out to have.
pub struct Precedent {
    pub title: String,
    pub difficulty: Difficulty,
}

pub struct Guess {
    pub value: Difficulty,
    pub reason: String,
}

pub fn kind(title: &str) -> Option<Kind> {
    let title = plain::fold(title);
    // Correcting or summarising a design document is not designing.
    let is_chore = opening(&title, ROUTINE_OPENINGS)
        .or(sign(&title, &["typo", "typos", "誤字", "タイポ", "要約"]))
        .is_some();
    let by_verb = opening(&title, &["design", "plan"]).map(|_| "plan");
    let fits = |(kind, signs): &&(&str, &[&str])| {
        sign(&title, signs).is_some() && !(is_chore && *kind == "plan")
    };
    Kind::new(KINDS.iter().find(fits).map(|(kind, _)| *kind).or(by_verb)?)
}

pub fn difficulty(title: &str, history: &[Precedent]) -> Guess {
    let by_words = by_words(title);
    let words = Words::of(title);
    let similarity = |precedent: &Precedent| words.similarity(&Words::of(&precedent.title));
    let similar: Vec<_> = history
        .iter()
        .map(|precedent| (precedent, similarity(precedent)))
        .filter(|(_, similarity)| *similarity >= SIMILAR)
        .collect();
    if let Some((hardest, _)) = similar.iter().max_by_key(|(precedent, _)| precedent.difficulty) {
        let well_known = similar.len() > 1 || similar[0].1 == 1.0;
        let usual = by_words.as_ref().map_or(Difficulty::Normal, |guess| guess.value);
        if hardest.difficulty > usual || by_words.is_none() && well_known {
            let title = plain::headline(&hardest.title, 40);
            let value = hardest.difficulty;
            let count = similar.len();
            let level = super::difficulty_name(value);
            let reason = tr!(
                "similar work, \"{title}\", was {level} (n = {count})",
                "似た作業「{title}」の難易度は「{level}」でした（n = {count}）"
            );
            return Guess { value, reason };
        }
    }
    by_words.unwrap_or_else(|| Guess {
        value: Difficulty::Normal,
        reason: tr!("nothing says otherwise", "ほかに手がかりがありません"),
    })
}

/// What the night's tasks have shown: some needed more than they were given, and some did not.
pub fn precedents_from_tasks(db: &Db, settings: &Routing) -> Result<Vec<Precedent>> {
    let ladder = Ladder(settings);
    let precedent = |task: queue::Ended| {
        let rung = task.model.and_then(|model| ladder.rung_of(&model));
        let levels = [Difficulty::Routine, Difficulty::Clear, Difficulty::Normal];
        let given = levels
            .into_iter()
            .find(|level| Some(ladder.needed_for(*level).0) == rung)
            .or(task.difficulty);
        let difficulty = match given {
            _ if task.gave_up || task.slices >= 3 => given.unwrap_or(Difficulty::Normal).harder(),
            // The night never ran it on less than the floor, whatever it was called.
            Some(given) if task.verified && task.slices == 1 => {
                if rung.is_some() {
                    given
                } else {
                    given.max(Difficulty::Clear)
                }
            }
            _ => return None,
        };
        Some(Precedent { title: plain::headline(&task.goal, 200), difficulty })
    };
    Ok(queue::recently_ended(db, HISTORY)?.into_iter().filter_map(precedent).collect())
}

fn by_words(title: &str) -> Option<Guess> {
    let title = plain::fold(title);
    let is_simple =
        kind(&title).is_none_or(|kind| kind.is("refactor")) && sign(&title, DOUBTS).is_none();
    let routine = opening(&title, ROUTINE_OPENINGS)
        .or(sign(&title, ROUTINE))
        .filter(|_| sign(&title, BUILDING).is_none());
    let signs = [
        (Difficulty::Hard, sign(&title, HARD)),
        (Difficulty::Clear, sign(&title, CLEAR).filter(|_| is_simple)),
        (Difficulty::Routine, routine.filter(|_| is_simple)),
    ];
    signs.into_iter().find_map(|(value, word)| Some(Guess { value, reason: says(word?) }))
}

fn sign<'a>(title: &str, signs: &[&'a str]) -> Option<&'a str> {
    signs.iter().copied().find(|sign| mentions(title, sign))
}

fn opening<'a>(title: &str, verbs: &[&'a str]) -> Option<&'a str> {
    verbs.iter().copied().find(|verb| title.split(' ').next() == Some(verb))
}

fn says(word: &str) -> String {
    tr!("it says \"{word}\"", "「{word}」とあります")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Difficulty::*;

    #[test]
    fn words_decide_in_both_languages_and_doubt_is_normal() {
        for (title, expected, expected_kind) in [
            ("Summarize yesterday's incident", Routine, None),
            ("List the endpoints without tests", Routine, None),
            ("議事録を要約する", Routine, None),
            ("Fix the user list", Normal, None),
            ("Add a summary page", Normal, None),
            ("一覧画面を実装", Normal, None),
            ("Rename OrderSvc to OrderService", Clear, None),
            ("Find the root cause of the flaky upload", Hard, None),
            ("決済のデッドロックを直す", Hard, None),
            ("PR #12 のレビュー対応", Normal, Some("review")),
            ("Address review comments on the rename", Normal, Some("review")),
            ("Review the preview page", Normal, None),
            ("通知一覧の設計", Normal, Some("plan")),
            ("Design the export API", Normal, Some("plan")),
            ("Show the pricing plan", Normal, None),
            ("ユーザー一覧が表示されない", Normal, None),
            ("Summary emails are sent twice", Normal, None),
            ("バリデーションを一箇所にまとめる", Normal, None),
            ("Rename the users table in production", Normal, None),
            ("翻訳機能を作る", Normal, None),
            ("Respond to reviewer feedback", Normal, Some("review")),
            ("PR #123 のコメント対応", Normal, Some("review")),
            ("設計書のtypo修正", Clear, None),
            ("Summarise design doc", Routine, None),
        ] {
            assert_eq!(difficulty(title, &[]).value, expected, "{title}");
            assert_eq!(
                kind(title).map(|kind| kind.to_string()).as_deref(),
                expected_kind,
                "{title}"
            );
        }
    }

    #[test]
    fn one_precedent_can_raise_the_guess_and_it_takes_two_to_lower_it() {
        let past = |title: &str, difficulty| Precedent { title: title.into(), difficulty };
        let guess = |history: &[Precedent]| difficulty("Migrate the orders table", history).value;
        assert_eq!(guess(&[past("Migrate the users table", Hard)]), Hard);
        assert_eq!(guess(&[past("Migrate the users table", Clear)]), Normal);
        assert_eq!(
            guess(&[
                past("Migrate the users table", Clear),
                past("Migrate the items table", Clear)
            ]),
            Clear
        );
        assert_eq!(guess(&[past("Rotate the keys", Hard)]), Normal);
    }
}
