//! One task as a file has it, with the line of each field.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use strum::VariantNames;

use crate::system::json_items::Item;
use crate::task::draft::Draft;
use crate::task::{Status, view};
use crate::text::{nearest, plain, redact, tr};

#[derive(Default)]
pub struct Entry {
    pub draft: Draft,
    pub finished: bool,
    pub has_failed: bool,
    pub question: Option<String>,
    pub line: usize,
    pub lines: BTreeMap<String, usize>,
}

impl Entry {
    pub fn read(item: &Item) -> Result<Self, String> {
        let mut entry = Self { line: item.line, ..Default::default() };
        entry.read_fields(item, item.json, "")?;
        // Nobody types that key.
        entry.draft.is_exported = entry.lines.contains_key("self_review");
        Ok(entry)
    }

    fn read_fields(&mut self, item: &Item, object: &RawValue, prefix: &str) -> Result<(), String> {
        let Some(fields) = fields(object) else {
            let field = prefix.strip_suffix('.').unwrap_or("task");
            return Err(located(
                line_of(object, item),
                field,
                &tr!("expected a JSON object", "JSON のオブジェクトが必要です"),
            ));
        };
        for (key, raw) in fields {
            let key = format!("{prefix}{}", plain::fold(&key).replace(['-', ' '], "_"));
            let line = line_of(raw, item);
            if self.lines.insert(key.clone(), line).is_some() {
                return Err(located(line, &key, &tr!("given twice", "2回指定されています")));
            }
            match serde_json::from_str(raw.get())
                .map_err(|error| located(line, &key, &error.to_string()))?
            {
                Value::Null => {}
                _ if key == "schedule" => self.read_fields(item, raw, "schedule.")?,
                value => self.take(&key, value).map_err(|cause| located(line, &key, &cause))?,
            }
        }
        Ok(())
    }

    fn take(&mut self, key: &str, value: Value) -> Result<(), String> {
        let text = || match &value {
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) if ["task_id", "after", "priority"].contains(&key) => {
                Ok(number.to_string())
            }
            other => Err(tr!(
                "expected text, found {}",
                "文字列が必要ですが {} でした",
                plain::head(&other.to_string(), 40)
            )),
        };
        let draft = &mut self.draft;
        let mut texts = [
            ("task_id", &mut draft.task_id),
            ("repo", &mut draft.repo),
            ("next_step", &mut draft.next_step),
            ("dod", &mut draft.dod),
            ("verify", &mut draft.verify),
            ("check", &mut draft.check),
            ("setup", &mut draft.setup),
            ("junit", &mut draft.junit),
            ("artifacts", &mut draft.artifacts),
            ("base", &mut draft.base),
            ("agent", &mut draft.agent),
            ("model", &mut draft.model),
            ("effort", &mut draft.effort),
            ("kind", &mut draft.kind),
            ("difficulty", &mut draft.difficulty),
            ("plan", &mut draft.plan),
            ("after", &mut draft.after),
            ("snapshot", &mut draft.snapshot),
            ("item", &mut draft.item),
            ("schedule.timezone", &mut draft.timezone),
            ("schedule.startable_at", &mut draft.startable_at),
            ("schedule.deadline", &mut draft.deadline),
        ];
        if let Some((_, field)) = texts.iter_mut().find(|(name, _)| *name == key) {
            **field = Some(text()?);
        } else if key == "priority" {
            let whole =
                text().ok().and_then(|text| plain::fold(&text).trim_end_matches(".0").parse().ok());
            draft.priority = Some(whole.ok_or_else(|| {
                tr!("expected a whole number, found {value}", "整数が必要ですが {value} でした")
            })?);
        } else if key == "criteria" {
            draft.criteria =
                Some(serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?);
        } else if key == "issue" {
            draft.issue =
                Some(serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?);
        } else if key == "known_failing" {
            // The list is whole, so the project's is not added to it.
            let names: Vec<String> =
                serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
            draft.known_failing = [vec![String::new()], names].concat();
        } else if key == "tests_first" {
            draft.tests_first = Some(switch(&value)?);
        } else if key == "if_failing" {
            draft.if_failing = switch(&value)?;
        } else if key == "self_review" {
            // It belongs to its own week, so an import passes over it as over a finished task.
            self.finished = true;
        } else if key == "question" {
            self.question = Some(redact::typed(&plain::inert(&text()?)));
        } else if key == "status" {
            self.finished |= is_finished(&text()?)?;
            self.has_failed = ["stopped", "expired", "cancelled", "canceled"].contains(&&*text()?);
        } else if !view::RESULT_KEYS.contains(&key) {
            let names = texts.map(|(name, _)| name);
            let nested = names.into_iter().find(|name| name.strip_prefix("schedule.") == Some(key));
            let goal = ["goal", "title", "prompt"].contains(&key).then_some("next_step");
            let near = nested.or(goal).or(nearest(
                key,
                names.into_iter().chain([
                    "priority",
                    "status",
                    "schedule",
                    "criteria",
                    "tests_first",
                    "known_failing",
                    "issue",
                    "if_failing",
                ]),
            ));
            return Err(tr!(
                "unknown field; the nearest is `{}`",
                "不明なフィールドです。最も近いのは `{}` です",
                near.unwrap_or_default()
            ));
        }
        Ok(())
    }
}

fn switch(value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| {
        tr!("expected true or false, found {value}", "true か false が必要ですが {value} でした")
    })
}

fn is_finished(status: &str) -> Result<bool, String> {
    match plain::fold(status).as_str() {
        "" => Ok(false),
        "done" | "completed" | "canceled" => Ok(true),
        word => word.parse().map(Status::is_finished).map_err(|_| {
            tr!(
                "`{status}` is not one of {}",
                "`{status}` は {} のいずれでもありません",
                Status::VARIANTS.join(", ")
            )
        }),
    }
}

fn line_of(value: &RawValue, item: &Item) -> usize {
    let offset = value.get().as_ptr().addr() - item.json.get().as_ptr().addr();
    item.line + item.json.get()[..offset].matches('\n').count()
}

pub fn located(line: usize, field: &str, cause: &str) -> String {
    tr!("line {line}: {field}: {cause}", "{line} 行目: {field}: {cause}")
}

/// An object's fields as they stand in the source, repeats included; a map would hide those.
fn fields(object: &RawValue) -> Option<Vec<(String, &RawValue)>> {
    struct Pairs;
    impl<'de> Visitor<'de> for Pairs {
        type Value = Vec<(String, &'de RawValue)>;

        fn expecting(&self, out: &mut fmt::Formatter) -> fmt::Result {
            out.write_str("an object")
        }

        fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
            std::iter::from_fn(|| map.next_entry().transpose()).collect()
        }
    }
    serde_json::Deserializer::from_str(object.get()).deserialize_map(Pairs).ok()
}
