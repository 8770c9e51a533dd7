//! A repository's pull request template.

use anyhow::Result;
use pulldown_cmark::{Event, Parser, Tag};

use crate::config::ForgeKind;
use crate::system::git::Git;

/// What a heading for the description says, the surest first.
const DESCRIBES: [&[&str]; 3] = [
    &["summary", "description", "describe", "overview", "proposed", "概要", "説明", "やったこと"],
    &["what does", "what this", "what's changed", "what changed", "new behav", "solution", "内容"],
    &["what", "change", "purpose", "about", "details", "変更", "目的"],
];
/// A heading with one of these asks for something else, whatever more it says.
const ASKS_ELSE: &str = "breaking type kind checklist test tests tested testing release changelog \
    notes screenshot screenshots current facing migration deprecations docs documentation ai risk \
    rollback security reviewers problem qa";
const ASKS_ELSE_IN_JAPANESE: [&str; 8] =
    ["破壊", "種類", "種別", "確認", "テスト", "影響", "リリース", "やらな"];

/// The template in `commit`, from the places where the forge looks, in any letter case.
pub fn template(git: &Git, commit: &str, forge: ForgeKind) -> Result<Option<String>> {
    let listing = [
        "ls-tree",
        "-z",
        "--name-only",
        commit,
        ".",
        ".github/",
        "docs/",
        ".github/PULL_REQUEST_TEMPLATE/",
        ".gitea/",
        ".forgejo/",
        ".gitlab/merge_request_templates/",
    ];
    let paths = git.list(&listing)?;
    let stems: &[&str] = match forge {
        ForgeKind::Gitlab => &[".gitlab/merge_request_templates/default"],
        ForgeKind::Gitea => &["*", ".forgejo/*", ".gitea/*", ".github/*", "docs/*"],
        _ => &[".github/*", "*", "docs/*"],
    };
    let single = stems.iter().find_map(|stem| {
        let names = [".md", ".txt"].map(|end| stem.replace('*', "pull_request_template") + end);
        paths.iter().find(|path| names.contains(&path.to_lowercase()))
    });
    // Of a folder of templates we use one only if there is no choice to make.
    let in_folder: Vec<&String> =
        paths.iter().filter(|path| path.starts_with(".github/PULL_REQUEST_TEMPLATE/")).collect();
    let is_only_one = in_folder.len() == 1 && forge == ForgeKind::Github;
    let Some(path) = single.or(in_folder.first().copied().filter(|_| is_only_one)) else {
        return Ok(None);
    };
    let text = git.ask(&["cat-file", "blob", &format!("{commit}:{path}")])?;
    Ok(text.map(|text| text.trim_start_matches('\u{feff}').replace('\r', "") + "\n"))
}

/// The offset under the heading that asks for a description, or else before all of `template`.
pub fn place_for_a_description(template: &str) -> usize {
    let headings = Parser::new(template).into_offset_iter().filter(|(event, range)| {
        let text = template[range.clone()].trim();
        let is_bold_line = text.starts_with("**") && text.trim_end_matches(':').ends_with("**");
        matches!(event, Event::Start(Tag::Heading { .. }))
            || matches!(event, Event::Start(Tag::Paragraph)) && is_bold_line
    });
    let ranked = headings.filter_map(|(_, range)| {
        let heading = template[range.clone()].to_lowercase();
        let first_part = heading.split(" and ").next().unwrap_or_default();
        let mut words = first_part.split(|c: char| !c.is_ascii_alphabetic());
        let asks_else = words.any(|word| ASKS_ELSE.split_whitespace().any(|other| other == word))
            || ASKS_ELSE_IN_JAPANESE.iter().any(|word| heading.contains(word));
        let rank = DESCRIBES.iter().position(|it| it.iter().any(|word| heading.contains(word)))?;
        (!asks_else).then_some((rank, range.end))
    });
    ranked.min().map_or(0, |(_, end)| end)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_description_goes_under_the_heading_that_asks_for_it() {
        for template in [
            "## Breaking change\n\n## Proposed change\n@\n## Type of change\n",
            "#### What type of PR is this?\n\n#### What this PR does / why we need it:\n@",
            "## What is the current behavior?\n\n## What is the new behavior?\n@",
            "## What's the issue?\n\n## Summary\n@\n## How did you test this change?\n",
            "**Checklist**\n\n**Describe your changes**\n@\nmore\n",
            "## Problem description\n\n## Solution\n@",
            "## Details for QA\n\n## Description of the change and how it was tested\n@",
            "## 変更の種類\n\n## 変更内容\n@",
            "@## Does this introduce a user-facing change?\n\n## Changelog\n",
        ] {
            let place = place_for_a_description(&template.replace('@', ""));
            assert_eq!(Some(place), template.find('@'), "{template}");
        }
    }
}
