//! The files and added lines of a cell's stored diff.

use globset::GlobMatcher;

const HEADER: &str = "diff --git ";

/// The part of `diff` for each file that one of `globs` matches.
pub fn files<'a>(diff: &'a str, globs: &[GlobMatcher]) -> impl Iterator<Item = &'a str> {
    let parts = diff.strip_prefix(HEADER).into_iter().flat_map(|all| all.split("\ndiff --git "));
    parts.filter(move |part| {
        let names = part.lines().next().unwrap_or_default().replace('"', "");
        let names = names.strip_prefix("a/").unwrap_or(&names);
        // A name may hold " b/" too, so each place is tried.
        names.match_indices(" b/").any(|(at, gap)| {
            let pair = [&names[..at], &names[at + gap.len()..]];
            pair.iter().any(|name| globs.iter().any(|glob| glob.is_match(name)))
        })
    })
}

pub fn added(part: &str) -> impl Iterator<Item = &str> {
    let hunks = part.lines().skip_while(|line| !line.starts_with("@@"));
    hunks.filter_map(|line| line.trim_end_matches('\r').strip_prefix('+'))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::expectation::glob;

    const DIFF: &str = "diff --git a/a/docs/変更 履歴.md b/a/docs/変更 履歴.md\n--- a/x\n+++ b/x\n\
        @@ -1 +1,2 @@\n-old\n+++new\n+diff --git a/quoted b/quoted\n\
        diff --git a/logo.png b/logo.png\nBinary files a/logo.png and b/logo.png differ\n";

    #[test]
    fn a_glob_reads_as_in_gitignore() {
        let count = |text| files(DIFF, &glob(text).unwrap()).count();
        for text in ["*.md", "変更 履歴.md", "docs", "docs/", "a/**/*.md", "./logo.png", "/a"] {
            assert_eq!(count(text), 1, "{text}");
        }
        assert_eq!(["*", "a/*.md", "docs/*.md", "quoted"].map(count), [2, 0, 0, 0]);
    }

    #[test]
    fn only_a_hunk_has_added_lines() {
        let globs = glob("*").unwrap();
        let lines = Vec::from_iter(files(DIFF, &globs).flat_map(added));
        assert_eq!(lines, ["++new", "diff --git a/quoted b/quoted"]);
    }
}
