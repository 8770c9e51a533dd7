//! A document as a self-contained page: no script, no outside request, and every value escaped.

use anyhow::Result;
use minijinja::value::Serde;
use minijinja::{Environment, UndefinedBehavior};
use serde_json::{Value, json};

use super::Document;
use crate::text::{Language, plain};

impl Document {
    pub fn html(&self) -> Result<String> {
        let mut context =
            json!({"title": self.title, "language": Language::current(), "blocks": self.blocks});
        make_inert(&mut context);
        let mut environment = Environment::new();
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        environment.add_template("page.css", include_str!("page.css"))?;
        // These names end in .html, which turns escaping on.
        environment.add_template("charts.html", include_str!("charts.html"))?;
        environment.add_template("page.html", include_str!("page.html"))?;
        Ok(environment.get_template("page.html")?.render(Serde(&context))?)
    }
}

fn make_inert(value: &mut Value) {
    match value {
        Value::String(text) => *text = plain::inert(text),
        Value::Array(items) => items.iter_mut().for_each(make_inert),
        Value::Object(fields) => fields.values_mut().for_each(make_inert),
        _ => {}
    }
}
