//! An agent that reads a folder, changes nothing, and answers with a value of a given type.

use std::path::Path;

use anyhow::Result;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Deadline, Finished, Limits, Run};
use crate::agent::{Agent, Detail, Effort, Ending, Job, Request};
use crate::config::Config;
use crate::exec::Scope;
use crate::quota::ledger::Budget;
use crate::store::Db;
use crate::text::{plain, tr};

const MINUTES: f64 = 20.0;
const MAX_CAUSE_CHARS: usize = 500;

pub struct Question<'a> {
    pub agent: &'a Agent,
    pub scope: &'a Scope<'a>,
    pub folder: &'a Path,
    pub prompt: &'a str,
    pub model: Option<&'a str>,
    pub effort: Effort,
    pub budget: Option<Budget<'a>>,
    pub log: Option<&'a Path>,
}

pub struct Reply<T> {
    /// Redacted. The error is for [`why_no_answer`].
    pub answer: Result<T, Ending>,
    pub run: Finished,
}

impl Question<'_> {
    /// The comments on the fields of `T` are shown to the model.
    pub fn ask<T: DeserializeOwned + JsonSchema>(
        self,
        db: &Db,
        config: &Config,
    ) -> Result<Reply<T>> {
        let Self { agent, scope, folder, prompt, model, effort, budget, log } = self;
        let schema = schema_of::<T>();
        let request = Request { job: Job::Read { schema: &schema }, folder, prompt, model, effort };
        let limits = Limits::until(Deadline::Minutes(MINUTES));
        let run = Run { agent, scope, request, budget, limits, log }.start(db, config)?;
        let answer = match (&run.ending, json_in(&run)) {
            (Ending::Finished, Some(mut answer)) => {
                scope.redactor.redact_json(&mut answer);
                serde_path_to_error::deserialize(answer).map_err(|error| {
                    let error = plain::headline(&error.to_string(), MAX_CAUSE_CHARS);
                    Ending::Failed(Detail::WrongShape { error })
                })
            }
            (Ending::Finished, None) => Err(Ending::Failed(Detail::NoAnswer)),
            (ending, _) => Err(ending.clone()),
        };
        Ok(Reply { answer, run })
    }
}

pub fn why_no_answer(ending: &Ending) -> String {
    let cause = match ending {
        Ending::Fault(fault) => fault.to_string(),
        Ending::Failed(detail @ (Detail::NoAnswer | Detail::WrongShape { .. })) => {
            detail.to_string()
        }
        Ending::Failed(cause) => {
            tr!("the agent failed: {cause}", "エージェントが失敗しました: {cause}")
        }
        Ending::UsageLimit { .. } | Ending::Overage { .. } => {
            tr!("the usage limit was reached", "利用上限に達しました")
        }
        Ending::OutOfBudget => tr!(
            "it reached its cap (night.max_reading_usd)",
            "上限（night.max_reading_usd）に達しました"
        ),
        Ending::Reserve => tr!(
            "the task's cap or the night's allowance was used up",
            "タスクの上限か夜間の枠を使い切っていました"
        ),
        _ => tr!("the agent was cut off", "エージェントが打ち切られました"),
    };
    plain::head(&cause, 2 * MAX_CAUSE_CHARS).into()
}

/// Its structured output, or else the JSON object in its last message.
fn json_in(run: &Finished) -> Option<Value> {
    run.observed.structured.clone().or_else(|| {
        let said = &run.observed.last_message;
        serde_json::from_str(said.get(said.find('{')?..=said.rfind('}')?)?).ok()
    })
}

/// In a form that every vendor takes: no references, and every property required unless it may be
/// null.
fn schema_of<T: JsonSchema>() -> Value {
    let strict = |schema: &mut Schema| {
        schema.remove("default");
        schema.remove("title");
        if let Some(Value::Object(properties)) = schema.get("properties") {
            let is_nullable =
                |it: &Value| it["type"].as_array().is_some_and(|all| all.contains(&"null".into()));
            let required = properties.iter().filter(|(_, property)| !is_nullable(property));
            schema.insert("required".into(), required.map(|(name, _)| name.clone()).collect());
            schema.insert("additionalProperties".into(), false.into());
        }
    };
    let mut settings = SchemaSettings::default().with_transform(RecursiveTransform(strict));
    settings.inline_subschemas = true;
    settings.meta_schema = None;
    settings.into_generator().into_root_schema_for::<T>().to_value()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_schema_is_strict_at_every_depth() {
        #[derive(JsonSchema)]
        #[expect(dead_code)]
        struct Item {
            /// What it is
            #[serde(default)]
            title: String,
        }
        #[derive(JsonSchema)]
        #[expect(dead_code)]
        struct Answer {
            items: Vec<Item>,
        }
        let object = |name: &str, property: Value| {
            json!({
                "type": "object",
                "properties": {name: property},
                "required": [name],
                "additionalProperties": false,
            })
        };
        let item = object("title", json!({"type": "string", "description": "What it is"}));
        assert_eq!(schema_of::<Answer>(), object("items", json!({"type": "array", "items": item})));
    }
}
