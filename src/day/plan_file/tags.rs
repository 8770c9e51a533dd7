//! The estimate, kind, difficulty and project on an item, told from its words.

use super::narrow;
use crate::task::{Difficulty, Kind};
use crate::text::plain;

/// The kinds that need no `kind:` before them.
const KINDS: [&str; 9] =
    ["plan", "review", "refactor", "feature", "bug", "bugfix", "test", "docs", "chore"];
/// Each is searched for its end, so an entry made of brackets must not have them all tried.
const MAX_BRACKETS: usize = 32;
const BRACKETS: [(char, char); 4] = [('(', ')'), ('[', ']'), ('{', '}'), ('【', '】')];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Tags {
    pub estimate_minutes: Option<f64>,
    pub kind: Option<Kind>,
    pub difficulty: Option<Difficulty>,
    pub project: Option<String>,
}

/// The words and the tags of an entry. Whatever is not clearly a tag stays in the words.
pub fn split(written: &str, projects: &[&str]) -> (String, Tags) {
    let mut tags = Tags::default();
    let written = written.split_once("<!--").map_or(written, |(shown, _)| shown);
    let unbracketed =
        with_glued_tag_apart(without_bracketed_tags(written, &mut tags, projects), projects);
    let mut words: Vec<&str> = unbracketed.split_whitespace().collect();
    let mut index = 0;
    while index < words.len() {
        // `kind: review` is a tag in two words.
        let count =
            if plain::fold(words[index]).ends_with(':') && index + 1 < words.len() { 2 } else { 1 };
        if tags.take_marked(&plain::fold(&words[index..index + count].concat()), projects) {
            words.drain(index..index + count);
        } else {
            index += 1;
        }
    }
    // A bare length is an estimate only at the end, and not in "Cut the timeout to 30m".
    for count in [2, 1] {
        let Some((title, last)) = words.split_at_checked(words.len().wrapping_sub(count)) else {
            continue;
        };
        let is_one_length = count == 1 || last[1].chars().all(char::is_alphabetic);
        if title
            .last()
            .is_some_and(|before| !["to", "every", "after", "than", "by", "of"].contains(before))
            && is_one_length
            && tags.estimate_minutes.is_none()
            && fill(&mut tags.estimate_minutes, minutes(&plain::fold(&last.concat())))
        {
            words.truncate(title.len());
        }
    }
    (words.join(" ").trim_end_matches([' ', '-', '—', '|', ',']).into(), tags)
}

/// The project that a heading or a label stands for.
pub fn project_named_by(title: &str, projects: &[&str]) -> Option<String> {
    known(plain::fold(title).trim_matches(['@', '*', ':']), projects)
        .or_else(|| split(title, projects).1.project)
}

/// Japanese has no spaces, so a last tag can touch the words: 画面修正@shop, 画面修正30分.
fn with_glued_tag_apart(mut text: String, projects: &[&str]) -> String {
    let mut end = text.trim_end().len();
    let glued = |text: &str, end: usize| {
        let starts = text[..end].char_indices().rev().take(24).map(|(at, _)| at);
        starts.into_iter().find(|at| {
            let after_word =
                text[..*at].ends_with(|c: char| !narrow(c).is_ascii() && c.is_alphabetic());
            let tag = plain::fold(&text[*at..end]);
            after_word
                && !text[..*at].ends_with(['間', '約'])
                && (Tags::default().take_marked(&tag, projects) || minutes(&tag).is_some())
        })
    };
    while let Some(at) = glued(&text, end) {
        text.insert(at, ' ');
        end = at;
    }
    text
}

/// Drops each pair of brackets that holds nothing but tags, such as `(2h, hard)`.
fn without_bracketed_tags(written: &str, tags: &mut Tags, projects: &[&str]) -> String {
    let mut kept = String::new();
    let mut rest = written;
    let mut tries = 0..MAX_BRACKETS;
    while tries.next().is_some()
        && let Some((at, open)) =
            rest.char_indices().find(|(_, c)| BRACKETS.iter().any(|(open, _)| *open == narrow(*c)))
    {
        let (before, after) = rest.split_at(at + open.len_utf8());
        let inside = after.split_once(|c| BRACKETS.contains(&(narrow(open), narrow(c))));
        // `[text](url)` is a link, and `run(test)` a call.
        let is_other = |after: &str| {
            open == '[' && after.starts_with("(http")
                || open == '(' && rest[..at].ends_with(|c: char| c.is_ascii_alphanumeric())
        };
        match inside
            .filter(|(_, after)| !is_other(after))
            .and_then(|(inside, after)| Some((tags.with_all(inside, projects)?, after)))
        {
            Some((more, after)) => {
                kept.extend([&rest[..at], " "]);
                *tags = more;
                rest = after;
            }
            None => {
                // In `(1h, blocked)` the estimate counts, and the remark stays.
                let first = inside.and_then(|(inside, _)| inside.split_once([',', '、']));
                tags.estimate_minutes = tags
                    .estimate_minutes
                    .or(first.and_then(|(first, _)| minutes(&plain::fold(first))));
                kept.push_str(before);
                rest = after;
            }
        }
    }
    kept + rest
}

impl Tags {
    /// These tags with those in `list`, if it holds nothing else.
    fn with_all(&self, list: &str, projects: &[&str]) -> Option<Self> {
        let mut tags = self.clone();
        let list = plain::fold(list).replace(": ", ":");
        // The comma of `1,5h` parts nothing.
        if fill(&mut tags.estimate_minutes, minutes(&list).filter(|_| !list.contains(' '))) {
            return Some(tags);
        }
        let mut take = |tag: &str| tags.take_marked(tag, projects) || tags.take_bare(tag, projects);
        let mut parts =
            list.split([',', '、', ';', '|']).flat_map(|part| part.split(" / ")).map(str::trim);
        parts
            .all(|part| {
                take(&part.replace(' ', ""))
                    || !part.is_empty() && part.split([' ', '/']).all(&mut take)
            })
            .then_some(tags)
    }

    /// `key:value`, `#word`, `@project` or `~30m`.
    fn take_marked(&mut self, tag: &str, projects: &[&str]) -> bool {
        if let Some(bare) = tag.strip_prefix(['#', '@', '+', '~', '〜', '!', '⏱']) {
            // Nearly a project's name is a slip that `start` should report, not a person's name.
            let is_slip = tag.starts_with('@')
                && bare.len() > 3
                && projects.iter().any(|name| strsim::osa_distance(&plain::fold(name), bare) == 1);
            return self.take_bare(bare, projects)
                || fill(&mut self.project, is_slip.then(|| bare.into()));
        }
        let Some((key, value)) = tag.trim_end_matches(',').split_once([':', '=']) else {
            return false;
        };
        match key.trim_start_matches('@') {
            "est" | "estimate" | "見積" | "見積り" | "見積もり" => {
                fill(&mut self.estimate_minutes, minutes(value))
            }
            "kind" | "種類" | "種別" => fill(&mut self.kind, Kind::new(value)),
            "difficulty" | "難易度" => fill(&mut self.difficulty, difficulty(value)),
            "project" | "repo" | "プロジェクト" => fill(
                &mut self.project,
                known(value, projects).or((!value.is_empty()).then(|| value.into())),
            ),
            _ => false,
        }
    }

    fn take_bare(&mut self, tag: &str, projects: &[&str]) -> bool {
        fill(&mut self.estimate_minutes, minutes(tag))
            || fill(&mut self.difficulty, difficulty(tag))
            || fill(&mut self.project, known(tag, projects))
            || fill(
                &mut self.kind,
                Kind::new(tag).filter(|kind| KINDS.iter().any(|word| kind.is(word))),
            )
    }
}

fn fill<T>(slot: &mut Option<T>, value: Option<T>) -> bool {
    value.map(|value| *slot = Some(value)).is_some()
}

fn known(name: &str, projects: &[&str]) -> Option<String> {
    projects.iter().find(|project| plain::fold(project) == name).map(|project| (*project).into())
}

fn difficulty(word: &str) -> Option<Difficulty> {
    match word {
        "定型" => Some(Difficulty::Routine),
        "明確" => Some(Difficulty::Clear),
        "普通" | "通常" => Some(Difficulty::Normal),
        "難" | "難しい" => Some(Difficulty::Hard),
        _ => word.parse().ok(),
    }
}

/// `30m`, `1.5h`, `1h30m`, `90 min`, `2時間` or `1時間半`.
fn minutes(text: &str) -> Option<f64> {
    let text = ["くらい", "ぐらい", "ほど", "程度"]
        .iter()
        .fold(text.trim_start_matches('約'), |text, about| text.trim_end_matches(about));
    // Of a range, the upper end.
    let is_number = |text: &str| !text.is_empty() && text.parse::<f64>().is_ok();
    let text = text
        .split_once(['-', '~', '〜'])
        .filter(|(low, _)| is_number(low))
        .map_or(text, |(_, high)| high);
    let text = text
        .replace("半日", "4h")
        .replace("時間半", "h30m")
        .replace("時間", "h")
        .replace('分', "m");
    let text = if text.contains('h') && text.ends_with(|c: char| c.is_ascii_digit()) {
        text + "m"
    } else {
        text
    };
    let is_length = text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(':');
    let length: jiff::SignedDuration = is_length.then(|| text.parse().ok())??;
    Some(length.as_secs_f64() / 60.0).filter(|minutes| *minutes >= 1.0 && length.as_secs() % 6 == 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tags_read_the_same_in_every_spelling() {
        let expected = Tags {
            estimate_minutes: Some(90.0),
            kind: Kind::new("review"),
            difficulty: Some(Difficulty::Hard),
            project: Some("Shop".into()),
        };
        for written in [
            "Do it (1h30m, hard, review) @shop",
            "[shop] Do it #hard #review ~90m",
            "Do it est:1.5h kind: review difficulty=HARD project:shop",
            "Do it [90 min] [hard] {kind: review} +shop",
            "Do it（１時間半、難、レビュー対応）＠ｓｈｏｐ",
            "【shop】Do it 種類：レビュー 難易度：hard - 90分",
        ] {
            assert_eq!(split(written, &["Shop"]), ("Do it".into(), expected.clone()), "{written}");
        }
    }

    #[test]
    fn loose_estimates_and_glued_tags_are_read() {
        for (written, title, minutes, project) in [
            ("画面修正30分＠shop", "画面修正", 30.0, Some("shop")),
            ("画面修正1時間30分", "画面修正", 90.0, None),
            ("画面修正（30分くらい）", "画面修正", 30.0, None),
            ("画面修正（半日）", "画面修正", 240.0, None),
            ("Thing - 2 hours", "Thing", 120.0, None),
            ("Thing (1-2h) @shpo", "Thing", 120.0, Some("shpo")),
            ("Thing (1h, blocked)", "Thing (1h, blocked)", 60.0, None),
        ] {
            let (words, tags) = split(written, &["shop"]);
            assert_eq!(
                (words.as_str(), tags.estimate_minutes, tags.project.as_deref()),
                (title, Some(minutes), project)
            );
        }
    }

    #[test]
    fn words_that_look_like_tags_stay_words() {
        for written in [
            "Ask @alice about #123 (maybe)",
            "Cut the timeout to 30m",
            "30分ごとに同期する",
            "Read [plan](https://example.com)",
            "Call run(test) at (10:30)",
            "Wait (30s) []",
        ] {
            assert_eq!(split(written, &["shop"]), (written.into(), Tags::default()));
        }
    }
}
