//! A report as a list of blocks, from which its text, its Markdown and its page are all made.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;

use super::chart::{Plot, Rows};
use crate::text::{Language, markdown};

pub struct Document {
    pub title: String,
    pub blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "kind", content = "of", rename_all = "snake_case")]
pub enum Block {
    Heading(String),
    Text(String),
    /// The finding that the report is read for.
    Finding(String),
    Warning(String),
    /// The first row is the header.
    Table(Vec<Vec<String>>),
    /// Charts show only on the page, each under its heading.
    Plots(String, Vec<Plot>),
    Rows(String, Rows),
}

impl Document {
    pub fn text(&self, table: impl Fn(&[String], Vec<Vec<String>>) -> String) -> String {
        let show = |block: &Block| match block {
            Block::Heading(text) | Block::Text(text) | Block::Finding(text) => Some(text.clone()),
            Block::Warning(text) => Some(format!("! {text}")),
            Block::Table(rows) => Some(table(&rows[0], rows[1..].to_vec())),
            Block::Plots(..) | Block::Rows(..) => None,
        };
        [self.title.clone()]
            .into_iter()
            .chain(self.blocks.iter().filter_map(show))
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    pub fn markdown(&self) -> String {
        let line = |row: &Vec<String>| {
            format!(
                "| {} |",
                row.iter().map(|cell| markdown::inline(cell)).collect::<Vec<_>>().join(" | ")
            )
        };
        let show = |block: &Block| match block {
            Block::Heading(text) => Some(format!("### {}", markdown::inline(text))),
            Block::Text(text) => Some(markdown::inline(text)),
            Block::Finding(text) => Some(format!("**{}**", markdown::inline(text))),
            Block::Warning(text) => Some(format!("> {}", markdown::inline(text))),
            Block::Table(rows) => {
                let mut lines: Vec<String> = rows.iter().map(line).collect();
                lines.insert(1, "|---".repeat(rows[0].len()) + "|");
                Some(lines.join("\n"))
            }
            Block::Plots(..) | Block::Rows(..) => None,
        };
        let title = format!("## {}", markdown::inline(&self.title));
        [title]
            .into_iter()
            .chain(self.blocks.iter().filter_map(show))
            .collect::<Vec<_>>()
            .join("\n\n")
    }

    pub fn html(&self) -> Result<String> {
        let context =
            json!({"title": self.title, "language": Language::current(), "blocks": self.blocks});
        super::page(include_str!("document.html"), &context)
    }
}

impl Block {
    /// `header` has its headings between commas.
    pub fn table(header: &str, rows: impl IntoIterator<Item = Vec<String>>) -> Self {
        Self::Table([header.split(',').map(Into::into).collect()].into_iter().chain(rows).collect())
    }
}
