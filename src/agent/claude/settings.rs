//! Joining our settings with the person's. Claude Code obeys only the last `--settings`.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use crate::system::args::take_flag;
use crate::system::files;

/// Takes every `--settings` out of `args`, and returns the rest with what they said.
pub fn extract(args: &[String]) -> Result<(Vec<String>, Value)> {
    let mut rest = args.to_vec();
    let mut settings = json!({});
    for source in take_flag(&mut rest, "--settings") {
        settings = merged(
            settings,
            load(&source).with_context(|| format!("cannot use --settings {source}"))?,
        );
    }
    Ok((rest, settings))
}

/// `under` with `over` laid on it: objects merge, lists join, and otherwise `over` wins.
pub fn merged(under: Value, over: Value) -> Value {
    match (under, over) {
        (Value::Object(mut under), Value::Object(over)) => {
            for (key, value) in over {
                let slot = under.entry(key).or_insert(Value::Null);
                *slot = merged(slot.take(), value);
            }
            under.into()
        }
        (Value::Array(mut under), Value::Array(over)) => {
            for item in over {
                if !under.contains(&item) {
                    under.push(item);
                }
            }
            under.into()
        }
        (_, over) => over,
    }
}

/// A glob that matches only `path`.
pub fn pattern(path: &Path) -> String {
    let escape = |c: char| if r"*?[]{}()!\".contains(c) { format!(r"\{c}") } else { c.into() };
    path.to_string_lossy().trim_end_matches('/').chars().map(escape).collect()
}

fn load(json_or_path: &str) -> Result<Value> {
    let text = if json_or_path.trim_start().starts_with('{') {
        json_or_path.to_owned()
    } else {
        files::read_text(&files::expand_home(json_or_path.as_ref()))?
            .context("there is no such file")?
    };
    let settings: Value = serde_json::from_str(&text)?;
    ensure!(settings.is_object(), "it is not a JSON object");
    Ok(settings)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_persons_settings_survive_beside_ours() {
        let args =
            ["--verbose", "--settings", r#"{"a":{"list":[1],"x":1}}"#, r#"--settings={"b":2}"#];
        let (rest, theirs) = extract(&args.map(String::from)).unwrap();
        assert_eq!(rest, ["--verbose"]);
        let both = merged(theirs, json!({"a": {"list": [1, 2], "x": 3}}));
        assert_eq!(both, json!({"a": {"list": [1, 2], "x": 3}, "b": 2}));
    }
}
