//! Reports, and their self-contained HTML pages: no script, no outside request, and every value escaped.

pub mod chart;
mod document;

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};

pub use document::{Block, Document};

/// Renders `template`, which extends `frame.html`. `context` needs a `title` and a `language`.
pub fn page(template: &str, context: &serde_json::Value) -> Result<String> {
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    // The names end in .html, which turns escaping on.
    environment.add_template("frame.html", include_str!("frame.html"))?;
    environment.add_template("page.html", template)?;
    Ok(environment.get_template("page.html")?.render(Serde(context))?)
}
