//! A document as a self-contained page: no script, no outside request, and every value escaped.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::Document;
use crate::text::{Language, plain};

impl Document {
    pub fn html(&self) -> Result<String> {
        render(include_str!("page.html"), json!({"title": self.title, "blocks": self.blocks}))
    }
}

/// Fills in `template`, which may import blocks.html and include page.css.
pub fn render(template: &str, mut context: Value) -> Result<String> {
    context["language"] = json!(Language::current());
    make_inert(&mut context);
    let mut environment = Environment::new();
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.add_test("web_address", |url: Option<&str>| {
        url.is_some_and(|url| url.starts_with("https://") || url.starts_with("http://"))
    });
    environment.add_template("page.css", include_str!("page.css"))?;
    // These names end in .html, which turns escaping on.
    environment.add_template("charts.html", include_str!("charts.html"))?;
    environment.add_template("blocks.html", include_str!("blocks.html"))?;
    Ok(environment.render_named_str("page.html", template, Serde(&context))?)
}

fn make_inert(value: &mut Value) {
    match value {
        Value::String(text) => *text = plain::inert(text),
        Value::Array(items) => items.iter_mut().for_each(make_inert),
        Value::Object(fields) => fields.values_mut().for_each(make_inert),
        _ => {}
    }
}
