//! A task's id: making one from its goal, and finding one from its beginning.

use anyhow::Result;

use crate::text::{ProblemKind, plain, tr};

/// These end a Japanese word.
const PARTICLES: &str = "をがのにではともへ";
const WORDS: usize = 3;
/// Japanese has no spaces, so a word may be a long compound.
const MAX_WIDE_CHARS: usize = 8;

/// The first words of `goal` that tell it from others.
pub fn stem(goal: &str) -> String {
    let goal: Vec<char> = plain::fold(goal).chars().collect();
    let is_wide = |c: char| !c.is_ascii() && c.is_alphanumeric() && !PARTICLES.contains(c);
    // A word in hiragana alone is grammar.
    let is_telling =
        |word: &[char]| word.len() > 1 && word.iter().any(|c| !('ぁ'..='ゟ').contains(c));
    let script = |c: char| (c.is_ascii_graphic(), is_wide(c));
    let runs = goal.chunk_by(|a, b| script(*a) == script(*b));
    let words = runs.flat_map(|run| match script(run[0]) {
        (true, _) => ascii_words(&String::from_iter(run)),
        (_, true) if is_telling(run) => vec![run.iter().take(MAX_WIDE_CHARS).collect()],
        _ => vec![],
    });
    let stem = words.take(WORDS).collect::<Vec<_>>().join("-");
    let letters = goal.iter().filter(|c| !c.is_ascii() && c.is_alphanumeric());
    let stems = [stem, letters.take(MAX_WIDE_CHARS).collect()];
    stems.into_iter().find(|stem| !stem.is_empty()).unwrap_or("task".into())
}

fn ascii_words(run: &str) -> Vec<String> {
    // The id is published, and such a word may be a password.
    if run.len() >= 8 && run.contains(|c: char| c.is_ascii_digit() || "!@#%^&*+".contains(c)) {
        return vec![];
    }
    let words = run.split(|c: char| !c.is_ascii_alphanumeric());
    let is_telling = |word: &&str| {
        (2..=12).contains(&word.len()) && !["the", "an", "to", "of", "in"].contains(word)
    };
    words.filter(is_telling).map(Into::into).collect()
}

/// The one of `ids` that is `typed` or begins with it. With none, it is `typed` itself.
pub fn by_prefix(typed: &str, mut ids: Vec<String>) -> Result<String> {
    let start = plain::fold(typed);
    ids.retain(|id| !start.is_empty() && plain::fold(id).starts_with(&start));
    if let Some(same) = ids.iter().find(|id| plain::fold(id) == start) {
        return Ok(same.clone());
    }
    if ids.len() < 2 {
        return Ok(ids.pop().unwrap_or(typed.into()));
    }
    let ids = plain::listing(&ids, str::to_owned);
    Err(ProblemKind::Input.error(
        tr!(
            "several ids begin with `{typed}`: {ids}",
            "`{typed}` で始まる ID が複数あります: {ids}"
        ),
        tr!("type more of the one that you mean", "ID をもう少し長く入力してください"),
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_goal_in_any_script_leaves_its_words() {
        for (goal, expected) in [
            ("Fix the login form now", "fix-login-form"),
            ("ログイン画面のエラー表示を直す", "ログイン画面-エラー表示-直す"),
            ("ＣＳＶの書き出しでBOMを付ける", "csv-書き出し-bom"),
            ("注文一覧をCSVでエクスポートする", "注文一覧-csv-エクスポートする"),
            ("足し算を正しくする（端数も）", "足し算-正しくする-端数"),
            ("もっとはやくする", "もっとはやくする"),
            ("Log in with hunter2!x", "log-with"),
            ("!!", "task"),
        ] {
            assert_eq!(stem(goal), expected);
        }
    }
}
