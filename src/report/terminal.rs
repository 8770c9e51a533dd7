//! A document as plain text.

use super::{Block, Card, Document, Phrase};
use crate::text::plain::inert;

/// How rows are laid out, which depends on the terminal.
pub struct Tables {
    pub with_header: fn(&[String], Vec<Vec<String>>) -> String,
    pub indented: fn(u16, Vec<Vec<String>>) -> String,
}

impl Document {
    pub fn text(&self, tables: &Tables) -> String {
        let blocks = self.blocks.iter().filter_map(|block| show(block, tables));
        self.title().map(inert).into_iter().chain(blocks).collect::<Vec<_>>().join("\n\n")
    }
}

fn show(block: &Block, tables: &Tables) -> Option<String> {
    let text = match block {
        Block::Heading(text) | Block::Text(text) | Block::Finding(text) => text.clone(),
        Block::Prose(phrase) => phrase.plain().into(),
        Block::Verdict(word, grounds) => format!("{word}: {}", grounds.plain()),
        Block::Summary { alerts, line } => {
            lines("", alerts.iter().chain([line]).map(Phrase::plain))
        }
        Block::Warning(text) => format!("! {text}"),
        Block::Callout(items) => lines("! ", items.iter().map(Phrase::plain)),
        Block::List(items) => lines("- ", items.iter().map(Phrase::plain)),
        Block::Quote(text) => lines("> ", text.lines()),
        Block::Code(text) => lines("    ", text.lines()),
        Block::Details { label, result, body } => {
            format!("{label}: {result}\n{}", show(body, tables)?)
        }
        Block::Table(rows) => (tables.with_header)(&rows[0], rows[1..].to_vec()),
        Block::Cards { heading, cards, .. } => {
            cards.iter().fold(heading.clone(), |text, one| text + "\n\n" + &card(one, tables))
        }
        Block::Files(..)
        | Block::Diff(_)
        | Block::Screenshots(_)
        | Block::Plots(..)
        | Block::Rows(..)
        | Block::Timeline(..)
        | Block::Curves(..) => {
            return None;
        }
    };
    Some(inert(&text))
}

fn lines<'a>(prefix: &str, lines: impl Iterator<Item = &'a str>) -> String {
    lines.map(|line| format!("{prefix}{line}")).collect::<Vec<_>>().join("\n")
}

fn card(card: &Card, tables: &Tables) -> String {
    let rows = card.lines().map(|(label, text)| vec![label.clone(), text.clone()]).collect();
    format!("  {}: {}\n{}", card.id, card.title, (tables.indented)(4, rows))
}
