//! Guessing difficulty from how similar work went, and kind from a title's words. A wrong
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

/// These count only at the start: "List the endpoints", not "Fix the user list".
const ROUTINE_OPENINGS: &[&str] =
    &["list", "format", "reformat", "tabulate", "enumerate", "count", "summarize", "summarise"];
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
    let words = Words::of(title);
    let similarity = |precedent: &Precedent| words.similarity(&Words::of(&precedent.title));
    let similar: Vec<_> = history
        .iter()
        .map(|precedent| (precedent, similarity(precedent)))
        .filter(|(_, similarity)| *similarity >= SIMILAR)
        .collect();
    if let Some((hardest, _)) = similar.iter().max_by_key(|(precedent, _)| precedent.difficulty) {
        let well_known = similar.len() > 1 || similar[0].1 == 1.0;
        if hardest.difficulty > Difficulty::Normal || well_known {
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
    Guess {
        value: Difficulty::Normal,
        reason: tr!("nothing says otherwise", "ほかに手がかりがありません"),
    }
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

fn sign<'a>(title: &str, signs: &[&'a str]) -> Option<&'a str> {
    signs.iter().copied().find(|sign| mentions(title, sign))
}

fn opening<'a>(title: &str, verbs: &[&'a str]) -> Option<&'a str> {
    verbs.iter().copied().find(|verb| title.split(' ').next() == Some(verb))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::task::Difficulty::*;

    #[test]
    fn words_name_the_kind_and_never_move_the_difficulty() {
        for (title, expected_kind) in [
            ("Summarize yesterday's incident", None),
            ("List the endpoints without tests", None),
            ("議事録を要約する", None),
            ("Fix the user list", None),
            ("Add a summary page", None),
            ("一覧画面を実装", None),
            ("Rename OrderSvc to OrderService", None),
            ("Find the root cause of the flaky upload", None),
            ("決済のデッドロックを直す", None),
            ("PR #12 のレビュー対応", Some("review")),
            ("Address review comments on the rename", Some("review")),
            ("Review the preview page", None),
            ("通知一覧の設計", Some("plan")),
            ("Design the export API", Some("plan")),
            ("Show the pricing plan", None),
            ("ユーザー一覧が表示されない", None),
            ("Summary emails are sent twice", None),
            ("バリデーションを一箇所にまとめる", None),
            ("Rename the users table in production", None),
            ("翻訳機能を作る", None),
            ("Respond to reviewer feedback", Some("review")),
            ("PR #123 のコメント対応", Some("review")),
            ("設計書のtypo修正", None),
            ("Summarise design doc", None),
        ] {
            assert_eq!(difficulty(title, &[]).value, Normal, "{title}");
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
