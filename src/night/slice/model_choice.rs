//! Which agent, model and effort a slice gets.

use anyhow::Result;
use jiff::Timestamp;

use crate::agent::{Agent, Effort, ModelNames};
use crate::config::Config;
use crate::quota::readings;
use crate::routing::{self, Ladder, estimate};
use crate::store::Db;
use crate::task::{Handoff, Kind, Task, slices};

pub struct Choice {
    pub agent: Agent,
    pub model: Option<String>,
    pub effort: Effort,
}

/// The task's own choice, then the hand-off's, then the routing that `start` uses. The floor binds
/// the last two, which the person did not make.
pub fn choose(db: &Db, config: &Config, task: &Task, now: Timestamp) -> Result<Option<Choice>> {
    let Some(agent) = config.agent(task.agent(config)) else { return Ok(None) };
    let spec = &task.spec;
    let ladder = Ladder(&config.routing);
    let difficulty = match spec.difficulty {
        Some(given) => given,
        None => {
            estimate::difficulty(
                &task.title(),
                &estimate::precedents_from_tasks(db, &config.routing)?,
            )
            .value
        }
    };
    let answering = task.pr().and_then(|pr| pr.feedback.as_ref()).and_then(|_| Kind::new("review"));
    let kind = answering.or(spec.kind.clone()).or(estimate::kind(&task.title()));
    let weekly =
        readings::current(db, &agent.name, now)?.seven_day.map(|reading| reading.used_percent);
    let route = routing::route(difficulty, kind.as_ref(), weekly, &config.routing);

    // A model that was named for one agent means nothing to another.
    let is_usual = task.progress.fallback.is_none();
    let last = slices::of(db, &task.id)?.into_iter().rev().find(|it| it.outcome.is_some());
    let is_the_same = last.and_then(|it| it.agent).is_none_or(|last| last == agent.name);
    let recommended =
        task.progress.handoff.as_ref().and_then(Handoff::model).filter(|_| is_the_same);
    let named = spec.model.as_deref().filter(|_| is_usual);
    let raised = task.progress.raised_model.as_deref();
    let effort = spec.effort.unwrap_or(route.effort);
    let names = agent.capabilities().models;
    if names == ModelNames::Own {
        let recommended = recommended.filter(|model| ladder.rung_of(model).is_none());
        let model = named.or(recommended).or(agent.settings.model.as_deref());
        return Ok(Some(Choice { model: model.map(Into::into), agent, effort }));
    }
    let model = match (raised, named, recommended) {
        (Some(model), ..) | (None, Some(model), _) => model,
        (None, None, Some(model))
            if names == ModelNames::Any && ladder.rung_of(model).is_none() =>
        {
            model
        }
        // An agent may pick among the person's models, but no dearer or unknown one.
        _ => ladder.at(recommended
            .and_then(|model| ladder.rung_of(model))
            .unwrap_or(route.rung)
            .max(ladder.floor())),
    };
    Ok(Some(Choice { model: Some(model.into()), agent, effort }))
}
