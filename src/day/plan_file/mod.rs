//! Reading `plan.md`: a Markdown task list as people really write one.
//!
//! Much of that is not CommonMark (`-[]`, `・`, full-width indents), so list lines are read one by
//! one. The Markdown parser tells only what is code, a comment or an underlined heading.

mod heading;
mod tags;

use std::ops::Range;

use jiff::civil::Date;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};
use unicode_normalization::UnicodeNormalization;

pub use heading::When;
pub use tags::Tags;

use crate::text::plain;

const MAX_DEPTH: usize = 16;

#[derive(Debug, Default)]
pub struct PlanFile {
    pub lines: Vec<Line>,
    pub sections: Vec<Section>,
}

/// A heading that names a day, with all that stands under it.
#[derive(Debug)]
pub struct Section {
    pub when: When,
    pub level: usize,
    pub bytes: Range<usize>,
}

/// One entry of a list.
#[derive(Debug)]
pub struct Line {
    /// Its words, without the tags.
    pub title: String,
    /// All that follows the checkbox.
    pub written: String,
    pub tags: Tags,
    /// The project that a heading or a parent gives it.
    pub inherited_project: Option<String>,
    pub ticked: bool,
    /// An index into `lines`.
    pub parent: Option<usize>,
    pub when: Option<When>,
    /// False for a note, or for a label over other entries.
    pub is_task: bool,
    pub heading_title: String,
    has_box: bool,
    heading: usize,
}

struct Heading {
    title: String,
    level: usize,
    when: Option<When>,
    project: Option<String>,
    section: Option<usize>,
}

impl PlanFile {
    /// `projects` are the names that `@name` and headings can refer to.
    pub fn parse(text: &str, projects: &[&str], today: Date) -> Self {
        let (hidden, underlined) = markdown_ranges(text);
        let mut file = Self::default();
        let mut headings = Vec::<Heading>::new();
        let mut parents = Vec::<(usize, usize)>::new();
        let mut offset = 0;
        let mut heading_count = 0;
        for raw in text.split_inclusive(['\n', '\r']) {
            let start = offset;
            offset += raw.len();
            let first_mark = start + raw.len() - raw.trim_start().len();
            if raw.trim().is_empty()
                || hidden
                    .get(hidden.partition_point(|range| range.end <= first_mark))
                    .is_some_and(|range| range.contains(&first_mark))
            {
                continue;
            }
            if let Some((indent, checkbox, written)) = list_entry(raw) {
                parents.retain(|(outer, _)| *outer < indent);
                let parent = parents.last().map(|(_, index)| *index);
                if parents.len() < MAX_DEPTH {
                    parents.push((indent, file.lines.len()));
                }
                file.push_line(written, checkbox, parent, (&headings, heading_count), projects);
            } else if let Some((level, title)) = heading::read(
                raw,
                underlined.iter().find(|(at, _)| *at == start).map(|(_, level)| *level),
                today,
            ) {
                for closed in headings
                    .extract_if(.., |outer| outer.level >= level)
                    .filter_map(|outer| outer.section)
                {
                    file.sections[closed].bytes.end = start;
                }
                // "Today" under another day's date was that day's today.
                let outer = headings.iter().rev().find_map(|outer| outer.when);
                let when = heading::when(&title, today)
                    .filter(|when| outer.is_none() || *when != When::Today);
                let section = when.map(|when| {
                    file.sections.push(Section { when, level, bytes: start..text.len() });
                    file.sections.len() - 1
                });
                headings.push(Heading {
                    level,
                    when,
                    project: tags::project_named_by(&title, projects),
                    section,
                    title,
                });
                heading_count += 1;
                parents.clear();
            }
        }
        file.count_plain_bullets();
        file
    }

    fn push_line(
        &mut self,
        written: &str,
        checkbox: Option<char>,
        parent: Option<usize>,
        (headings, heading): (&[Heading], usize),
        projects: &[&str],
    ) {
        let (title, tags) = tags::split(written, projects);
        let outer = parent.map(|index| &self.lines[index]);
        let from_parent = outer.and_then(|outer| {
            outer.project().map(String::from).or(tags::project_named_by(&outer.title, projects))
        });
        let heading_title = headings.last().map_or("", |heading| &heading.title);
        let says_done =
            ["(済)", "(完了)", "(done)"].iter().any(|end| plain::fold(&title).ends_with(end));
        let struck = title.starts_with("~~") && title[2..].contains("~~")
            || says_done
            || checkbox.is_none() && heading::is_about_the_past(heading_title);
        self.lines.push(Line {
            ticked: struck
                || checkbox.is_some_and(|mark| !" /!?".contains(mark))
                || outer.is_some_and(|outer| outer.ticked),
            // `[>]` marks a copy that has moved on to another day.
            is_task: checkbox.is_some_and(|mark| mark != '>') && !title.is_empty(),
            title: title.replace("~~", ""),
            written: written.into(),
            tags,
            inherited_project: from_parent
                .or(headings.iter().rev().find_map(|outer| outer.project.clone())),
            parent,
            when: headings.iter().rev().find_map(|outer| outer.when),
            heading_title: heading_title.into(),
            has_box: checkbox.is_some(),
            heading,
        });
    }

    /// Bullets without a box are notes, except in a file or a day's section that uses no boxes.
    fn count_plain_bullets(&mut self) {
        let file_has_boxes = self.lines.iter().any(|line| line.has_box);
        for under_heading in self.lines.chunk_by_mut(|a, b| a.heading == b.heading) {
            let has_boxes = under_heading.iter().any(|line| line.has_box);
            for line in under_heading
                .iter_mut()
                .filter(|line| !has_boxes && (!file_has_boxes || line.when.is_some()))
            {
                line.is_task = !line.title.is_empty();
            }
        }
    }

    /// The indexes of a line's parents, the nearest first.
    pub fn parents_of(&self, line: &Line) -> impl Iterator<Item = usize> {
        std::iter::successors(line.parent, |index| self.lines[*index].parent)
    }
}

impl Line {
    pub fn project(&self) -> Option<&str> {
        self.tags.project.as_deref().or(self.inherited_project.as_deref())
    }
}

/// The bytes that are code, comments or front matter, and where underlined headings start.
fn markdown_ranges(text: &str) -> (Vec<Range<usize>>, Vec<(usize, usize)>) {
    let mut hidden = vec![];
    let mut underlined = vec![];
    for (event, range) in Parser::new_ext(text, Options::empty()).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                // One that was never closed would hide the rest of the list.
                let block = text[range.clone()].trim_end();
                hidden.extend(
                    (block.contains('\n') && (block.ends_with("```") || block.ends_with("~~~")))
                        .then_some(range),
                )
            }
            Event::Start(Tag::HtmlBlock)
                if text[range.clone()].trim_start().starts_with("<!--") =>
            {
                hidden.push(range)
            }
            Event::Start(Tag::Heading { level, .. }) if !text[range.clone()].starts_with('#') => {
                underlined.push((range.start, level as usize))
            }
            _ => {}
        }
    }
    if let Some(end) = text
        .starts_with("---")
        .then(|| text.find("\n---"))
        .flatten()
        .filter(|end| !text[..*end].contains(['[', '#']) || text[..*end].contains(": "))
    {
        hidden.insert(0, 0..end);
    }
    (hidden, underlined)
}

/// A list line's indent, the mark in its checkbox if it has one, and its text.
fn list_entry(raw: &str) -> Option<(usize, Option<char>, &str)> {
    let text = raw.trim();
    let width = |c: char| match c {
        '\t' => 4,
        '\u{3000}' => 2,
        _ => 1,
    };
    let indent = raw.chars().take_while(|c| c.is_whitespace()).map(width).sum();
    let (marker, rest) = match bullet(text) {
        Some(rest) => (text[..text.len() - rest.len()].chars().last(), rest),
        None => (None, text),
    };
    if let Some((mark, written)) = checkbox(rest.trim_start()) {
        return Some((indent, Some(mark), written.trim()));
    }
    // ASCII markers need their space: `**bold**`, `---` and `1.5 hours` start no entry.
    let spaced = rest.starts_with(char::is_whitespace)
        || !marker?.is_ascii()
        || !rest.starts_with(|c: char| c.is_ascii()) && marker == Some('.');
    (marker.is_some() && spaced && rest.contains(char::is_alphanumeric))
        .then(|| (indent, None, rest.trim()))
}

/// What follows a bullet or a number.
fn bullet(text: &str) -> Option<&str> {
    let after_digits =
        text.trim_start_matches(|c| narrow(c).is_ascii_digit() && !('①'..='⑳').contains(&c));
    if after_digits.len() < text.len() {
        return after_digits.strip_prefix(|c| ".)、".contains(narrow(c)));
    }
    text.strip_prefix(|c| "-*+・•●−‐–".contains(narrow(c)) || ('①'..='⑳').contains(&c))
}

fn checkbox(text: &str) -> Option<(char, &str)> {
    for (symbols, mark) in [("☐□⬜", ' '), ("☑☒✅✔✓", 'x')] {
        if let Some(rest) = text.strip_prefix(|c| symbols.contains(c)) {
            return Some((mark, rest.trim_start_matches('\u{fe0f}')));
        }
    }
    let (inside, rest) = text.strip_prefix(['[', '［'])?.split_once([']', '］'])?;
    let mark = match plain::fold(inside).as_str() {
        "" => ' ',
        "x" | "×" | "✓" | "✔" | "済" | "-" | "~" => 'x',
        mark @ (">" | "/" | "!" | "?") => mark.chars().next()?,
        _ => return None,
    };
    Some((mark, rest))
}

/// The plain form of a full-width character.
fn narrow(c: char) -> char {
    if c.is_ascii() { c } else { std::iter::once(c).nfkc().next().unwrap_or(c) }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn parse(text: &str) -> PlanFile {
        PlanFile::parse(text, &["shop"], date(2026, 7, 20))
    }

    fn open_titles(text: &str) -> Vec<String> {
        parse(text)
            .lines
            .into_iter()
            .filter(|line| line.is_task && !line.ticked)
            .map(|line| line.title)
            .collect()
    }

    #[test]
    fn every_way_to_write_an_entry_reads_the_same() {
        for entry in [
            "- [ ] 仕事",
            "* [] 仕事",
            "+ [　] 仕事",
            "12. [ ] 仕事",
            "1) [ ]仕事",
            "-[ ] 仕事",
            "－　［　］　仕事",
            "１．仕事",
            "・仕事",
            "① 仕事",
            "☐ 仕事",
            "[ ] 仕事",
            "- 仕事",
        ] {
            assert_eq!(open_titles(entry), ["仕事"], "{entry}");
        }
        for entry in [
            "- [x] a",
            "- [X] a",
            "- ［ｘ］ a",
            "- [-] a",
            "- [>] a",
            "✅ a",
            "- [ ] ~~a~~ not needed",
            "・a（済）",
            "## Done\n- a",
            "- [ ]",
            "**bold**",
            "---",
            "* * *",
            "1.5 hours",
            "[link](x)",
        ] {
            assert_eq!(open_titles(entry), [""; 0], "{entry}");
        }
    }

    #[test]
    fn notes_code_and_comments_are_not_items() {
        let text = "---\ntags:\n- front\ntitle: x\n---\n- [ ] a\n  - a note\n\t- [ ] b\n- [x] c\n　\
                 - [ ] under c\n```\n- [ ] code\n```\n<!--\n- [ ] comment\n-->\n# Notes\n- \
                 thought\n";
        assert_eq!(open_titles(text), ["a", "b"]);
    }

    #[test]
    fn days_and_projects_come_from_the_headings_above() {
        let file = parse(
            "# 2026-07-19\n## Today\n- [ ] old\n\nToday\n=====\n### shop\n- [ ] new\n# Later\n- \
             [ ] some day\n",
        );
        let seen: Vec<_> = file.lines.iter().map(|line| (line.when, line.project())).collect();
        assert_eq!(
            seen,
            [
                (Some(When::Date(date(2026, 7, 19))), None),
                (Some(When::Today), Some("shop")),
                (None, None)
            ]
        );
    }

    #[test]
    fn a_fence_that_is_never_closed_hides_nothing() {
        assert_eq!(
            open_titles("```\n- [ ] Sample\n```\n- [ ] One (1,5h)\n```sh\n- [ ] Two\n"),
            ["One", "Two"]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        })]

        #[test]
        fn any_text_parses_and_line_endings_do_not_matter(
            text in "([-*#\\[\\]()（）【】x1１.~@:/ 　\t今日分時間hm夜]{0,16}\n){0,12}",
        ) {
            prop_assert_eq!(open_titles(&text), open_titles(&text.replace('\n', "\r\n")));
        }

        #[test]
        fn each_open_item_is_found_whatever_its_bullet_and_spacing(
            items in prop::collection::vec(
                (
                    "(-|\\*|\\+|1\\.|・) ",
                    any::<bool>(),
                    "[A-J][a-j]{2,8}( [ぁ-ん]{2,5}){0,2}",
                    "\r?\n{1,2}",
                ),
                1..12,
            ),
        ) {
            let text: String = items.iter().map(|(bullet, done, title, end)| {
                format!("{bullet}[{}] {title}{end}", if *done { 'x' } else { ' ' })
            }).collect();
            let open: Vec<String> =
                items.into_iter().filter(|item| !item.1).map(|item| item.2).collect();
            prop_assert_eq!(open_titles(&text), open);
        }
    }
}
