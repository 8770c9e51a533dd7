//! A document as GitHub's Markdown.

use super::{Block, Card, Document, Phrase};
use crate::text::markdown::{block, code, inline, quote};
use crate::text::plain;

impl Document {
    pub fn markdown(&self) -> String {
        let title = self.title().map(|title| format!("## {}", inline(title)));
        paragraphs(title.into_iter().chain(self.blocks.iter().filter_map(show)))
    }
}

fn show(part: &Block) -> Option<String> {
    Some(match part {
        Block::Heading(text) => format!("### {}", inline(text)),
        Block::Text(text) => inline(text),
        Block::Prose(phrase) => phrase.markdown().into(),
        Block::Finding(text) => format!("**{}**", inline(text)),
        Block::Verdict(word, grounds) => format!("**{}:** {}", inline(word), grounds.markdown()),
        Block::Summary { alerts, line } => {
            let alerts = alerts.iter().map(|alert| format!("**{}**", alert.markdown()));
            paragraphs(alerts.chain([line.markdown().into()]))
        }
        Block::Warning(text) => format!("> {}", inline(text)),
        Block::Callout(items) => format!("> [!WARNING]\n{}", list("> - ", items)),
        Block::List(items) => list("- ", items),
        Block::Quote(text) => quote(text),
        Block::Code(text) => block(text),
        Block::Details { label, result, body } => format!(
            "<details><summary>{}: <b>{}</b></summary>\n\n{}\n\n</details>",
            within_html(label),
            within_html(result),
            show(body)?
        ),
        Block::Table(rows) => table(rows),
        Block::Cards { heading, cards, .. } => {
            let heading = format!("## {}", inline(heading));
            paragraphs([heading].into_iter().chain(cards.iter().map(card)))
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
    })
}

fn paragraphs(parts: impl Iterator<Item = String>) -> String {
    parts.collect::<Vec<_>>().join("\n\n")
}

fn list(bullet: &str, items: &[Phrase]) -> String {
    let lines = items.iter().map(|item| format!("{bullet}{}", item.markdown()));
    lines.collect::<Vec<_>>().join("\n")
}

fn table(rows: &[Vec<String>]) -> String {
    let line = |row: &Vec<String>| {
        let cells: Vec<String> = row.iter().map(|cell| inline(cell)).collect();
        format!("| {} |", cells.join(" | "))
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.insert(1, "|---".repeat(rows[0].len()) + "|");
    lines.join("\n")
}

fn card(card: &Card) -> String {
    let facts: Vec<String> =
        card.lines().map(|(label, text)| format!("- {}: {}", inline(label), code(text))).collect();
    format!("### {}\n\n{}\n\n{}", code(&card.id), quote(&card.title), facts.join("\n"))
}

/// Inside a tag a backslash escapes nothing, and an empty line would end the tag's block.
fn within_html(text: &str) -> String {
    plain::inert(text).replace('&', "&amp;").replace('<', "&lt;").replace('\n', " ")
}
