//! `episodes.jsonl`: one experience or lesson on each line. Export writes what import reads.

use std::collections::HashMap;
use std::io::{BufReader, BufWriter, Read, Seek};

use anyhow::{Context, Result, bail, ensure};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Memory;
use super::experience::{Action, Experience, Outcome, State};
use super::heuristics::risk;
use super::learn::describe::Describer;
use super::learn::reward;
use super::recipe::command_line::CommandLine;
use super::recipe::failure::{Ending, Failure};
use super::recipe::forms;
use super::recipe::vote::Case;
use super::rules;
use super::tables::experience_rows::{self, Stored};
use super::tables::lessons::{self, Lesson, Ruling, Source, Status};
use super::tables::scopes::Scope;
use super::tables::{failures, forgotten, passes};
use crate::system::clock;
use crate::system::json_items::{self, NotJson};
use crate::text::grams::stable_hash;
use crate::text::{ProblemKind, message, plain, tr};

const MAX_SCORE: f64 = 100.0;
const GOAL_KEYS: [&str; 6] = ["prompt", "goal", "task", "user_prompt", "query", "description"];
const ERROR_KEYS: [&str; 4] = ["error", "error_message", "last_error", "error_summary"];

#[derive(Default, Serialize)]
pub struct Imported {
    pub added: usize,
    /// Already there, or forgotten.
    pub known: usize,
    /// Older than `experience_ttl_days`, counted back from the file's newest line.
    pub expired: usize,
    /// Dropped from the project to keep to `max_experiences`.
    pub evicted: usize,
    pub lessons: usize,
}

#[derive(Deserialize)]
struct Line {
    timestamp: Option<Value>,
    #[serde(default)]
    state: Value,
    action: Value,
    outcome: Option<Outcome>,
    score: Option<f64>,
    grade: Option<f64>,
    origin: Option<String>,
    #[serde(default)]
    conversation: String,
    #[serde(default)]
    is_in_recipes: bool,
    failure: Option<FailureField>,
}

/// What the recipes know of a step that failed.
#[derive(Serialize, Deserialize)]
struct FailureField {
    #[serde(flatten)]
    failure: Failure,
    promoted_to: Option<String>,
    /// The forms of its command that have since passed.
    #[serde(default)]
    passed: Vec<i64>,
}

#[derive(Deserialize)]
struct LessonLine {
    lesson: String,
    #[serde(default)]
    global: bool,
    /// Empty for a note.
    #[serde(default)]
    origins: Vec<String>,
    timestamp: Timestamp,
    /// Version 0.1.0 wrote none, and its corrections were guesses.
    #[serde(default)]
    status: Status,
    #[serde(default)]
    source: Source,
    promoted_to: Option<String>,
}

pub fn experience_json(stored: &Stored) -> Value {
    let Experience { timestamp, state, action, outcome, score, grade, conversation, .. } =
        &stored.experience;
    json!({
        "id": stored.id,
        "timestamp": timestamp,
        "state": state,
        "action": action,
        "outcome": outcome,
        "score": score,
        "grade": grade,
        "conversation": conversation,
        "is_in_recipes": stored.experience.is_in_recipes,
        "origin": format!("{:016x}", stored.origin),
    })
}

pub fn lesson_json(lesson: &Lesson) -> Value {
    let origins: Vec<String> =
        lesson.origins.iter().map(|origin| format!("{origin:016x}")).collect();
    json!({
        "id": format!("L{}", lesson.id),
        "lesson": lesson.text,
        "kind": if lesson.is_note { "note" } else { "correction" },
        "global": lesson.scope.is_none(),
        "standing": lesson.stands(),
        "status": lesson.ruling.status,
        "source": lesson.ruling.source,
        "promoted_to": lesson.ruling.promoted_to,
        "timestamp": lesson.said_at,
        "origins": origins,
    })
}

impl Memory<'_> {
    /// A project's living experiences, newest first.
    pub fn experiences(&self, scope: Scope, limit: u32) -> Result<Vec<Stored>> {
        experience_rows::of_scope(&self.db, scope, self.horizon(), limit)
    }

    pub fn counts(&self, scope: Scope) -> Result<experience_rows::Counts> {
        experience_rows::count(&self.db, scope, self.horizon())
    }

    /// Oldest first. With `is_damaged`, what can be read, in the order in which it was stored.
    pub fn export(
        &self,
        scope: Scope,
        is_damaged: bool,
        mut write: impl FnMut(Value) -> Result<()>,
    ) -> Result<()> {
        let mut visit = |stored: Stored| {
            let mut line = experience_json(&stored);
            let case = failures::of_origin(&self.db, scope, stored.origin);
            if let Some(case) = readable(case, is_damaged)? {
                line["failure"] = json!(self.failure_field(scope, case)?);
            }
            write(line)
        };
        // A command that only looks is no experience, and may still have a recipe.
        for case in readable(failures::recipes(self, scope), is_damaged)?.into_iter().rev() {
            let stored = step_of(scope, &case.failure);
            if !readable(experience_rows::has(&self.db, scope, stored.origin), is_damaged)? {
                visit(stored)?;
            }
        }
        match is_damaged {
            true => experience_rows::salvage(&self.db, scope, self.horizon(), visit),
            false => experience_rows::each(&self.db, scope, self.horizon(), visit),
        }?;
        let mut lessons = readable(lessons::of(&self.db, scope), is_damaged)?;
        lessons.retain(|lesson| lesson.ruling.status != Status::Dropped);
        lessons.iter().map(lesson_json).try_for_each(write)
    }

    fn failure_field(&self, scope: Scope, case: Case) -> Result<FailureField> {
        let Case { failure, promoted_to, .. } = case;
        let forms = forms::suspects(&failure).into_iter().map(|form| form.key);
        let mut passed = vec![];
        for key in forms.chain(failure.keys().iter().map(|key| key.exact)) {
            passed.extend((passes::count(&self.db, scope, key)? > 0).then_some(key));
        }
        Ok(FailureField { failure, promoted_to, passed })
    }

    fn import_failure(&self, scope: Scope, field: FailureField, kept_at: Timestamp) -> Result<()> {
        let FailureField { failure, promoted_to, passed } = field;
        failures::put(&self.db, scope, &failure, kept_at)?;
        let origin = failure.origins.first().copied().unwrap_or_default();
        if let Some((file, case)) = promoted_to.zip(failures::of_origin(&self.db, scope, origin)?) {
            failures::mark_promoted(&self.db, case.id, &file)?;
        }
        passes::add(&self.db, scope, passed)
    }

    fn import_lesson(&self, scope: Scope, line: LessonLine) -> Result<()> {
        let LessonLine { lesson, global, origins, timestamp, status, source, promoted_to } = line;
        let origins: Vec<i64> = origins.iter().filter_map(|origin| origin_of(origin)).collect();
        let ruling = Ruling { status, source, promoted_to, ..Ruling::default() };
        if origins.is_empty() {
            let note = rules::add_note(&self.db, (!global).then_some(scope), &lesson)?;
            let promoted = (status == Status::Promoted).then_some(Lesson { ruling, ..note });
            return promoted.map_or(Ok(()), |note| lessons::save(&self.db, note).map(drop));
        }
        let text = rules::tidied(&lesson)?;
        let is_known = lessons::of(&self.db, scope)?
            .iter()
            .any(|known| rules::is_same_text(&known.text, &text));
        if !is_known && !forgotten::covers(&self.db, origins[0])? {
            let scope = Some(scope);
            let said_at = timestamp;
            lessons::save(
                &self.db,
                Lesson { scope, text, origins, said_at, ruling, ..<_>::default() },
            )?;
        }
        Ok(())
    }

    /// Takes in all of `source` or nothing. `name` is the file's, for errors.
    pub fn import(&self, scope: Scope, name: &str, source: impl Read) -> Result<Imported> {
        let describer = super::describer();
        let zone = self.config.zone();
        // Nothing can be stored before the newest line is known.
        let mut episodes = BufWriter::new(tempfile::tempfile()?);
        let mut newest = Timestamp::default();
        let mut lessons = vec![];
        let mut seen = HashMap::<i64, u32>::new();
        let read = json_items::each(source, "", |item| {
            let value =
                with_plain_keys(serde_json::from_str(item.json.get()).unwrap_or_default(), 2);
            let read = || -> Result<()> {
                ensure!(
                    value.is_object(),
                    message!(
                        "it is not a JSON object, or is nested over 128 deep",
                        "JSON オブジェクトではないか、入れ子が 128 段を超えています"
                    )
                );
                if value.get("lesson").is_some() {
                    lessons.push(serde_path_to_error::deserialize::<_, LessonLine>(value)?);
                    return Ok(());
                }
                // The same line twice is two experiences, and the same file twice is not.
                let content = stable_hash(&[&value.to_string()]);
                let repeat = seen.entry(content).and_modify(|count| *count += 1).or_default();
                let mut line: Line = serde_path_to_error::deserialize(value)?;
                let origin = line
                    .origin
                    .as_deref()
                    .and_then(origin_of)
                    .unwrap_or(content.wrapping_add((*repeat).into()));
                let failure = line.failure.take().map(|it| redacted(it, origin, &describer));
                let experience = experience_of(line, &describer, &zone)?;
                newest = newest.max(experience.timestamp);
                Ok(serde_json::to_writer(&mut episodes, &(origin, experience, failure))?)
            };
            let number = item.index.unwrap_or(item.line);
            read().map_err(|error| bad_line(name, number, &format!("{error:#}")))
        });
        read.map_err(|error| match error.downcast_ref() {
            Some(NotJson { line, cause, .. }) => bad_line(name, *line, cause),
            None => error,
        })?;
        let mut episodes = episodes.into_inner()?;
        episodes.rewind()?;
        let episodes = serde_json::Deserializer::from_reader(BufReader::new(episodes));

        let mut report = Imported::default();
        let now = clock::now();
        let before = self.counts(scope)?.experiences as usize;
        report.added = self.write(|writer| {
            for episode in episodes.into_iter() {
                let (origin, experience, failure): (i64, Experience, Option<_>) = episode?;
                // A memory that lay in a file was not in use, so it has not aged since.
                let kept_at = clock::after(
                    now,
                    clock::seconds_between(newest.min(now), experience.timestamp),
                )
                .min(now);
                if kept_at < self.horizon() {
                    report.expired += 1;
                } else {
                    report.known += 1;
                    writer.put_new(scope, origin, experience, kept_at)?;
                    failure.map_or(Ok(()), |field| self.import_failure(scope, field, kept_at))?;
                }
            }
            for line in lessons {
                self.import_lesson(scope, line)?;
                report.lessons += 1;
            }
            Ok(writer.added)
        })?;
        report.known -= report.added;
        report.evicted =
            (before + report.added).saturating_sub(self.counts(scope)?.experiences as usize);
        Ok(report)
    }
}

/// Of a damaged store, nothing in place of an error.
fn readable<T: Default>(read: Result<T>, is_damaged: bool) -> Result<T> {
    if is_damaged { Ok(read.unwrap_or_default()) } else { read }
}

/// The experience that a failure would have been.
fn step_of(scope: Scope, failure: &Failure) -> Stored {
    let experience = Experience {
        timestamp: failure.at,
        conversation: failure.conversation.clone(),
        action: Action {
            tool_name: "Bash".into(),
            summary: failure.command.to_string(),
            risky: false,
        },
        outcome: Outcome {
            error_summary: failure.errors.first().cloned(),
            probe: true,
            ..<_>::default()
        },
        ..Experience::default()
    };
    let origin = failure.origins.first().copied().unwrap_or_default();
    Stored { id: 0, scope, origin, kept_at: failure.at, went_well: 0, went_badly: 0, experience }
}

fn redacted(mut field: FailureField, origin: i64, describer: &Describer) -> FailureField {
    let Failure { command, errors, ending, origins, .. } = &mut field.failure;
    // A program that reads numbers as floats has spoilt these, and not the line's own.
    origins.splice(..origins.len().min(1), [origin]);
    let fix = if let Ending::Fixed(fix) = ending { Some(&mut fix.command) } else { None };
    for line in [command].into_iter().chain(fix) {
        *line = CommandLine::read(&describer.whole(&line.to_string()), "/".as_ref());
    }
    errors.iter_mut().for_each(|line| *line = describer.error(line));
    field
}

/// With the keys of the top `levels` in lower case and in order.
fn with_plain_keys(value: Value, levels: u32) -> Value {
    match value {
        Value::Object(fields) if levels > 0 => {
            let mut fields: Map<_, _> = fields
                .into_iter()
                .map(|(key, value)| (key.to_lowercase(), with_plain_keys(value, levels - 1)))
                .collect();
            fields.sort_keys();
            fields.into()
        }
        other => other,
    }
}

fn bad_line(name: &str, number: usize, cause: &str) -> anyhow::Error {
    ProblemKind::Input.error(
        format!("{name}:{number}: {cause}"),
        tr!(
            "nothing was imported; correct or remove that line (docs/memory.md has the format)",
            "何も取り込んでいません。その行を直すか削除してください（形式は docs/memory.md）"
        ),
    )
}

fn origin_of(hex: &str) -> Option<i64> {
    u64::from_str_radix(hex, 16).ok().map(u64::cast_signed)
}

fn experience_of(line: Line, describer: &Describer, zone: &TimeZone) -> Result<Experience> {
    let mut action: Action = match line.action {
        Value::String(summary) => Action { summary, ..Action::default() },
        action => serde_path_to_error::deserialize(action).context("action")?,
    };
    ensure!(
        !action.label().trim().is_empty(),
        message!(
            "action has neither tool_name nor summary",
            "action に tool_name も summary もありません"
        )
    );
    action.risky |= risk::is_risky_summary(&action.tool_name, &action.summary);
    action.tool_name = describer.command(&action.tool_name);
    action.summary = describer.command(&action.summary);

    let mut outcome = line.outcome.unwrap_or_default();
    let score = line.score.unwrap_or_else(|| reward::of_outcome(&outcome));
    ensure!(
        score.abs() <= MAX_SCORE,
        "score is {score}, and must be from -{MAX_SCORE} to {MAX_SCORE}"
    );
    for text in [&mut outcome.user_feedback, &mut outcome.error_summary, &mut outcome.command] {
        *text = text.as_deref().map(|text| describer.words(text)).filter(|text| !text.is_empty());
    }
    let timestamp =
        line.timestamp.map(|at| instant(&at, zone)).transpose()?.unwrap_or_else(clock::now);
    Ok(Experience {
        timestamp,
        state: state_of(line.state, describer)?,
        action,
        outcome,
        score,
        grade: line.grade,
        is_in_recipes: line.is_in_recipes,
        conversation: describer.command(&line.conversation),
        ..Experience::default()
    })
}

fn state_of(state: Value, describer: &Describer) -> Result<State> {
    let mut more = match state {
        Value::Object(fields) => fields,
        Value::String(prompt) => Map::from_iter([("prompt".into(), prompt.into())]),
        _ => bail!(message!(
            "state must be an object, such as {{\"prompt\": \"…\"}}",
            "state は {{\"prompt\": \"…\"}} のようなオブジェクトにしてください"
        )),
    };
    let mut take_text = |keys: &[&str]| {
        let key = keys.iter().find(|key| more.get(**key).is_some_and(Value::is_string))?;
        more.shift_remove(*key)?.as_str().map(String::from)
    };
    let prompt = describer.goal(&take_text(&GOAL_KEYS).unwrap_or_default());
    let error = take_text(&ERROR_KEYS).filter(|error| !error.is_empty());
    let error =
        error.map(|error| describer.error(&super::heuristics::error_line::of_failure("", &error)));
    let files: Vec<String> = match more.shift_remove("files") {
        Some(Value::Array(files)) => {
            files.iter().filter_map(Value::as_str).map(|file| describer.command(file)).collect()
        }
        Some(Value::String(file)) => vec![describer.command(&file)],
        _ => vec![],
    };
    // These names are ours, and whatever else they held would not read back.
    for key in ["prompt", "error"] {
        more.shift_remove(key)
            .filter(|value| !value.is_null())
            .map(|value| more.insert(format!("{key}_data"), value));
    }
    let mut more = Value::Object(more);
    describer.json(&mut more);
    Ok(State { prompt, files, error, more: serde_json::from_value(more)? })
}

/// With no offset, it is in the person's zone.
fn instant(value: &Value, zone: &TimeZone) -> Result<Timestamp> {
    let text = plain::fold(value.as_str().unwrap_or_default()).to_uppercase().replace('/', "-");
    let local = || {
        text.parse::<jiff::civil::DateTime>().ok().and_then(|local| zone.to_timestamp(local).ok())
    };
    let unix = || Timestamp::from_second(value.as_f64()? as i64).ok();
    text.parse().ok().or_else(local).or_else(unix).with_context(|| {
        message!(
            "timestamp is {value}, not a time such as 2026-07-19T19:00:00",
            "timestamp の {value} は 2026-07-19T19:00:00 のような時刻ではありません"
        )
    })
}
