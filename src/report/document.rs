//! A report as a list of blocks, from which its text, its Markdown and its page are all made.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use serde::Serialize;

use super::chart::{Plot, Rows, Tone};
use super::evidence::{Comparison, Diff};
use super::phrase::Phrase;
use super::timeline::{Curves, Timeline};

pub struct Document {
    /// Empty for none.
    pub title: String,
    pub blocks: Vec<Block>,
}

/// A block's strings may be anyone's: each form escapes them.
#[derive(Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "snake_case")]
pub enum Block {
    Heading(String),
    Text(String),
    Prose(Phrase),
    /// The finding that the report is read for.
    Finding(String),
    /// A word in bold, and the grounds for it.
    Verdict(String, Phrase),
    /// What the report covers, after whatever must be known first.
    Summary {
        alerts: Vec<Phrase>,
        line: Phrase,
    },
    Warning(String),
    /// Several warnings in one box.
    Callout(Vec<Phrase>),
    List(Vec<Phrase>),
    Quote(String),
    Code(String),
    /// Folded away behind its label and result, where the form can do that.
    Details {
        label: String,
        result: String,
        body: Box<Block>,
    },
    /// The first row is the header.
    Table(Vec<Vec<String>>),
    Cards {
        heading: String,
        tone: Tone,
        cards: Vec<Card>,
    },
    /// Labelled rows of files under a heading. They are many, so they show only on the page.
    Files(String, Vec<(String, Vec<Link>)>),
    /// Charts show only on the page, each under its heading.
    Plots(String, Vec<Plot>),
    Rows(String, Rows),
    Timeline(String, Timeline),
    Curves(String, Curves),
    /// These two show only on the page too.
    Diff(Diff),
    Screenshots(Vec<Comparison>),
}

/// One thing, with labelled facts about it and the command with which to go on.
#[derive(Serialize)]
pub struct Card {
    pub id: String,
    pub title: String,
    /// The page links the title to it, if it is a web address.
    pub url: Option<String>,
    pub facts: Vec<(String, String)>,
    /// With its label.
    pub command: (String, String),
    /// Only the page shows them.
    pub evidence: Vec<Block>,
}

/// To a file on this machine.
#[derive(Serialize)]
pub struct Link {
    label: String,
    url: String,
}

impl Link {
    pub fn to(label: String, path: &Path) -> Option<Self> {
        const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-');
        let path = std::path::absolute(path).ok()?;
        let path = percent_encode(path.as_os_str().as_encoded_bytes(), IN_A_PATH);
        Some(Self { label, url: format!("file://{path}") })
    }
}

impl Document {
    pub fn untitled(blocks: Vec<Block>) -> Self {
        Self { title: String::new(), blocks }
    }

    pub(super) fn title(&self) -> Option<&str> {
        (!self.title.is_empty()).then_some(&self.title)
    }
}

impl Block {
    /// `header` has its headings between commas.
    pub fn table(header: &str, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self::Table([header.split(',').map(Into::into).collect()].into_iter().chain(rows).collect())
    }
}

impl Card {
    pub(super) fn lines(&self) -> impl Iterator<Item = &(String, String)> {
        self.facts.iter().chain([&self.command])
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Parser, Tag};

    use super::*;
    use crate::report::Tables;

    const MARKUP: &str = "<img src=x> [a](b) `\x1b[31m\u{202e}";

    fn with_markup_everywhere() -> Document {
        let text = || MARKUP.to_owned();
        let name = || Phrase::with_names(|name| format!("in {}", name(MARKUP)));
        let card = Card {
            id: text(),
            title: text(),
            url: Some("javascript:alert(1)".into()),
            facts: vec![(text(), text())],
            command: (text(), text()),
            evidence: vec![],
        };
        let blocks = vec![
            Block::Heading(text()),
            Block::Text(text()),
            Block::Prose(Phrase::with_texts(|quote| quote(MARKUP))),
            Block::Finding(text()),
            Block::Verdict(text(), name()),
            Block::Summary { alerts: vec![name()], line: name() },
            Block::Warning(text()),
            Block::Callout(vec![name()]),
            Block::List(vec![name()]),
            Block::Quote(text()),
            Block::Details { label: text(), result: text(), body: Block::Code(text()).into() },
            Block::Table(vec![vec![text()], vec![text()]]),
            Block::Cards { heading: text(), tone: Tone::Good, cards: vec![card] },
        ];
        Document { title: text(), blocks }
    }

    #[test]
    fn text_stays_text_in_every_block_and_form() {
        let document = with_markup_everywhere();
        let text = document.text(&Tables {
            with_header: |header, rows| header.concat() + &rows.concat().concat(),
            indented: |_, rows| rows.concat().concat(),
        });
        let markdown = document.markdown();
        let page = document.html().unwrap();
        for form in [&text, &markdown, &page] {
            assert!(!form.contains(['\x1b', '\u{202e}']), "{form}");
            assert!(form.matches("img src=x").count() >= 24, "{form}");
        }
        assert!(!page.contains("<img") && !page.contains("href"), "{page}");
        for event in Parser::new(&markdown) {
            match event {
                Event::Html(html) | Event::InlineHtml(html) => assert!(!html.contains("<img")),
                other => assert!(!matches!(other, Event::Start(Tag::Link { .. }))),
            }
        }
    }
}
