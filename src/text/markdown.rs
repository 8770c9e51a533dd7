//! Putting other people's text into Markdown so that it stays text: no markup, mentions, links or
//! issue-closing keywords take effect.

use super::plain::inert;

/// `text` as a quotation if nothing in it could act as markup, else as a code block.
pub fn quote(text: &str) -> String {
    let text = inert(text.trim());
    if !text.lines().all(is_prose) {
        return block(&text);
    }
    text.lines().map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// `text` in a fence that it cannot close.
pub fn block(text: &str) -> String {
    let text = inert(text.trim_end());
    let fence = "`".repeat(3.max(longest_backtick_run(&text) + 1));
    format!("{fence}text\n{text}\n{fence}")
}

/// `text` as a code span on one line.
pub fn code(text: &str) -> String {
    let text = inert(text).replace('\n', " ");
    let ticks = "`".repeat(longest_backtick_run(&text) + 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

/// `text` on one line, as in a table, with a backslash before all that could act as markup.
pub fn inline(text: &str) -> String {
    let text = inert(text).replace('\n', " ");
    // GitHub finds mentions, issues and links even behind a backslash, but not in code.
    let word = |word: &str| match word.contains(['@', '#'])
        || word.contains("://")
        || word.contains("www.")
    {
        true => code(word).replace('|', "\\|"),
        false => word
            .chars()
            .flat_map(|c| "\\`*_[]<>|~&$".contains(c).then_some('\\').into_iter().chain([c]))
            .collect(),
    };
    text.split(' ').map(word).collect::<Vec<_>>().join(" ")
}

fn is_prose(line: &str) -> bool {
    let harmless = |c: char| !c.is_ascii() || c.is_alphanumeric() || " .,;:?'\"()/%+-=".contains(c);
    let lower = line.to_lowercase();
    line.chars().all(harmless)
        && line.chars().next().is_none_or(char::is_alphabetic)
        && !["://", "www.", "gh-"].iter().any(|link| lower.contains(link))
}

fn longest_backtick_run(text: &str) -> usize {
    text.split(|c| c != '`').map(str::len).max().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prose_is_quoted_and_markup_is_fenced() {
        assert_eq!(quote("Fix add() in calc.py\n足し算"), "> Fix add() in calc.py\n> 足し算");
        for markup in ["Closes #12", "cc @team", "<img src=x>", "see https://a.example", "---"] {
            assert_eq!(quote(markup), format!("```text\n{markup}\n```"));
        }
    }

    #[test]
    fn text_cannot_close_its_own_fence() {
        assert_eq!(block("a\n```\n# b"), "````text\na\n```\n# b\n````");
        assert_eq!(inline("<b>|x @y\n1.5"), "\\<b\\>\\|x `@y` 1.5");
        assert_eq!(code("a`b\nc"), "`` a`b c ``");
    }
}
