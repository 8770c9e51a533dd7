//! Importing tasks from one JSON object, an array or JSON Lines: all of them or none.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use jiff::Timestamp;
use serde::de::{Deserializer, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;
use strum::VariantNames;

use super::draft::{self, Draft, Flaw};
use super::{Status, Task, queue, view};
use crate::config::Config;
use crate::store::{self, Db};
use crate::text::{ProblemKind, nearest, plain, tr};

const SHOWN_ERRORS: usize = 20;

pub struct Imported {
    pub tasks: Vec<Task>,
    /// The lines of the tasks that were already finished.
    pub skipped_lines: Vec<usize>,
}

/// Queues the tasks in `text`. `name` stands for it in errors.
pub fn import(
    db: &Db,
    config: &Config,
    name: &str,
    text: &str,
    now: Timestamp,
) -> Result<Imported> {
    let source =
        Source { text, line_starts: text.match_indices('\n').map(|(at, _)| at + 1).collect() };
    let refuse = |errors: Vec<String>| {
        let mut lines: Vec<String> =
            errors.iter().take(SHOWN_ERRORS).map(|error| format!("{name}, {error}")).collect();
        if errors.len() > SHOWN_ERRORS {
            lines.push(tr!("and {} more", "ほか {} 件", errors.len() - SHOWN_ERRORS));
        }
        ProblemKind::Input.error(
            lines.join("\n"),
            tr!(
                "nothing was imported; correct the file and import it again",
                "何も取り込んでいません。ファイルを直してやり直してください"
            ),
        )
    };
    let objects = source.objects().map_err(|error| refuse(vec![error]))?;
    store::atomically(db, || {
        let mut imported = Imported { tasks: vec![], skipped_lines: vec![] };
        let mut errors = vec![];
        for object in objects {
            match source.entry(object) {
                Err(error) => errors.push(error),
                Ok(entry) if entry.finished => imported.skipped_lines.push(entry.line),
                Ok(entry) => match admit(db, config, entry.draft.clone(), now)? {
                    Ok(task) => imported.tasks.push(task),
                    Err(Flaw { field, cause }) => {
                        errors.push(located(
                            entry.lines.get(field).copied().unwrap_or(entry.line),
                            field,
                            &cause,
                        ));
                    }
                },
            }
        }
        if errors.is_empty() { Ok(imported) } else { Err(refuse(errors)) }
    })
}

/// Validates a draft against the settings and the queue, and queues it.
pub fn admit(db: &Db, config: &Config, draft: Draft, now: Timestamp) -> Result<Result<Task, Flaw>> {
    store::atomically(db, || {
        let find = |id: &str| queue::find(db, id).ok().flatten();
        let valid = draft.validate(config, now).and_then(|new| {
            if let Some(id) = new.id.as_deref().filter(|id| find(id).is_some()) {
                return draft::flaw(
                    "task_id",
                    tr!(
                        "duplicate id: there is already a task `{id}`",
                        "ID が重複しています。タスク `{id}` はすでにあります"
                    ),
                );
            }
            // Nothing waits for a new task, so it cannot close a cycle.
            draft::check_links(None, &new.repo, &new.spec, find).map(|()| new)
        });
        match valid {
            Ok(new) => queue::add(db, new, now).map(Ok),
            Err(flaw) => Ok(Err(flaw)),
        }
    })
}

struct Source<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
}

#[derive(Default)]
struct Entry {
    draft: Draft,
    finished: bool,
    line: usize,
    lines: BTreeMap<String, usize>,
}

impl<'a> Source<'a> {
    fn objects(&self) -> Result<Vec<&'a RawValue>, String> {
        let mut objects = Vec::new();
        for value in serde_json::Deserializer::from_str(self.text).into_iter::<&RawValue>() {
            let value = value.map_err(|error| {
                let line = error.line();
                let column = error.column();
                let cause = error.to_string();
                let cause = cause.split(" at line ").next().unwrap_or_default();
                tr!(
                    "line {line}, column {column}: not valid JSON, which has no comments or \
                     final commas: {cause}",
                    "{line} 行目 {column} 桁目: JSON \
                     として読めません（コメントや末尾のカンマは使えません）: {cause}"
                )
            })?;
            // `queue list --json` wraps its array in an object.
            let wrapped =
                fields(value).filter(|fields| fields.len() == 1 && fields[0].0 == "tasks");
            let value = wrapped.map_or(value, |fields| fields[0].1);
            objects
                .extend(serde_json::from_str::<Vec<&RawValue>>(value.get()).unwrap_or(vec![value]));
        }
        if self.text.trim().is_empty() {
            return Err(tr!("line 1: the file is empty", "1 行目: ファイルが空です"));
        }
        Ok(objects)
    }

    fn entry(&self, object: &'a RawValue) -> Result<Entry, String> {
        let mut entry = Entry { line: self.line_of(object), ..Default::default() };
        self.read_into(&mut entry, object, "")?;
        Ok(entry)
    }

    fn read_into(
        &self,
        entry: &mut Entry,
        object: &'a RawValue,
        prefix: &str,
    ) -> Result<(), String> {
        let Some(fields) = fields(object) else {
            let field = prefix.strip_suffix('.').unwrap_or("task");
            return Err(located(
                self.line_of(object),
                field,
                &tr!("expected a JSON object", "JSON のオブジェクトが必要です"),
            ));
        };
        for (key, raw) in fields {
            let key = format!("{prefix}{}", plain::fold(&key).replace(['-', ' '], "_"));
            let line = self.line_of(raw);
            if entry.lines.insert(key.clone(), line).is_some() {
                return Err(located(line, &key, &tr!("given twice", "2回指定されています")));
            }
            match serde_json::from_str(raw.get())
                .map_err(|error| located(line, &key, &error.to_string()))?
            {
                Value::Null => {}
                _ if key == "schedule" => self.read_into(entry, raw, "schedule.")?,
                value => entry.take(&key, value).map_err(|cause| located(line, &key, &cause))?,
            }
        }
        Ok(())
    }

    fn line_of(&self, value: &RawValue) -> usize {
        let offset = value.get().as_ptr().addr() - self.text.as_ptr().addr();
        self.line_starts.partition_point(|start| *start <= offset) + 1
    }
}

impl Entry {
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
        } else if key == "known_failing" {
            // The list is whole, so the project's is not added to it.
            let names: Vec<String> =
                serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
            draft.known_failing = [vec![String::new()], names].concat();
        } else if key == "tests_first" {
            draft.tests_first = Some(value.as_bool().ok_or_else(|| {
                tr!(
                    "expected true or false, found {value}",
                    "true か false が必要ですが {value} でした"
                )
            })?);
        } else if key == "self_review" {
            // It belongs to its own week, so an import passes over it as over a finished task.
            self.finished = true;
        } else if key == "status" {
            self.finished |= is_finished(&text()?)?;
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

fn located(line: usize, field: &str, cause: &str) -> String {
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
