//! The runs of changed lines between two versions of a text.

use std::ops::Range;
use std::time::Duration;

use similar::{DiffTag, TextDiff};

/// After this long, a coarser diff will do.
const DIFF_LIMIT: Duration = Duration::from_secs(2);

/// Lines, counted from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Hunk {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Line endings are passed over. Changes with only brackets or blank lines between them are one.
pub fn between(old: &str, new: &str) -> Vec<Hunk> {
    let [old, new] = [old, new].map(|text| text.lines().collect::<Vec<_>>());
    let diff = TextDiff::configure().timeout(DIFF_LIMIT).diff_slices(&old, &new);
    let has_words = |line: &&str| line.contains(char::is_alphanumeric);
    let mut hunks: Vec<Hunk> = vec![];
    for change in diff.ops().iter().filter(|change| change.tag() != DiffTag::Equal) {
        // An operation's index is reliable only on the side that it changes.
        let old_lines = change.old_range();
        let new_lines = change.new_range();
        let (old_end, new_end) = hunks.last().map_or((0, 0), |last| (last.old.end, last.new.end));
        let gap = match change.tag() {
            DiffTag::Insert => new_lines.start - new_end,
            _ => old_lines.start - old_end,
        };
        let hunk = Hunk {
            old: old_end + gap..old_end + gap + old_lines.len(),
            new: new_end + gap..new_end + gap + new_lines.len(),
        };
        match hunks.last_mut() {
            Some(last) if !old[old_end..hunk.old.start].iter().any(has_words) => {
                last.old.end = hunk.old.end;
                last.new.end = hunk.new.end;
            }
            _ => hunks.push(hunk),
        }
    }
    hunks
}

impl Hunk {
    /// `new` without this change.
    pub fn undo(&self, old: &str, new: &str) -> String {
        let ended = |line: &str| format!("{}\n", line.strip_suffix('\n').unwrap_or(line));
        let new = || new.split_inclusive('\n');
        let restored = old.split_inclusive('\n').take(self.old.end).skip(self.old.start);
        new()
            .take(self.new.start)
            .chain(restored)
            .chain(new().skip(self.new.end))
            .map(ended)
            .collect()
    }

    /// An addition, cut where a blank line is followed by one at the margin, as a new function is.
    pub fn by_item(self, new: &str) -> Vec<Self> {
        let lines: Vec<&str> = new.lines().collect();
        let is_start = |line: &usize| {
            self.old.is_empty()
                && lines[line - 1].trim().is_empty()
                && lines[*line].starts_with(|c: char| !c.is_whitespace() && !")]}".contains(c))
        };
        let starts = (self.new.start + 1..self.new.end).filter(is_start);
        let cuts: Vec<usize> =
            [self.new.start].into_iter().chain(starts).chain([self.new.end]).collect();
        cuts.windows(2).map(|cut| Self { old: self.old.clone(), new: cut[0]..cut[1] }).collect()
    }

    /// The lines that it removes and those that it adds, without their indentation.
    pub fn lines<'a>(&self, old: &'a str, new: &'a str) -> [Vec<&'a str>; 2] {
        [(old, &self.old), (new, &self.new)].map(|(text, range)| {
            text.lines().take(range.end).skip(range.start).map(str::trim).collect()
        })
    }

    /// Whether all that it removes is there again, but for imports, comments and layout.
    pub fn only_adds(&self, old: &str, new: &str) -> bool {
        let [removed, added] = self.lines(old, new);
        let marks =
            |lines: &[&str]| lines.concat().replace([' ', '\t', ',', ';'], "").replace('\'', "\"");
        let ends_a_test =
            matches!(marks(&added).as_str(), "return" | "returnNone" | "returnOk(())");
        if ends_a_test || marks(&removed) == marks(&added) {
            return !ends_a_test;
        }
        let bare = |line: &'_ str| line.trim_end_matches([',', ';']).to_owned();
        let is_import = |line: &str| {
            ["import ", "from ", "use "].iter().any(|start| line.starts_with(start))
                || line.contains("= require(")
        };
        let mut added = added.into_iter().map(bare);
        let mut removed = removed.into_iter().filter(|line| line.contains(char::is_alphanumeric));
        let is_remark =
            |line: &str| is_comment(line) && !line.starts_with("///") && !line.starts_with("//!");
        removed.all(|line| is_import(line) || is_remark(line) || added.any(|new| new == bare(line)))
    }
}

pub fn is_comment(line: &str) -> bool {
    ["//", "/*", "* ", "*/", "# "].iter().any(|start| line.starts_with(start))
        || ["", "*", "#"].contains(&line)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    const LINES: &str = "([abc}]\n){0,12}";

    proptest! {
        #![proptest_config(Config {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        })]
        #[test]
        fn undoing_every_hunk_gives_the_old_text(old in LINES, new in LINES) {
            let hunks = between(&old, &new);
            let undone = hunks.iter().rev().fold(new.clone(), |text, hunk| hunk.undo(&old, &text));
            prop_assert_eq!(undone, old);
        }
    }

    #[test]
    fn a_longer_import_or_list_only_adds() {
        let only_adds = |old, new| between(old, new).iter().all(|hunk| hunk.only_adds(old, new));
        assert!(only_adds(
            "import { a } from 'x'\nk\n[1]\n",
            "import { a, b } from 'x'\nk\n[1],\n[2]\n"
        ));
        assert!(only_adds("assert a\r\n", "assert a\nassert b\n"));
        assert!(only_adds("f('a', b)\n", "f(\n  \"a\",\n  b,\n)\n"));
        assert!(!only_adds("assert a\n", "assert a or True\n"));
        assert!(!only_adds("assert a\n", "return\nassert a\n"));
    }
}
