//! Which agent, model and effort a slice gets.

use crate::agent::{Agent, Effort};
use crate::config::Config;
use crate::routing::Ladder;
use crate::task::{Difficulty, Task};

pub struct Choice {
    pub agent: Agent,
    pub model: Option<String>,
    pub effort: Effort,
}

/// `None` if the task's agent is no longer in the settings.
pub fn choose(task: &Task, config: &Config) -> Option<Choice> {
    let agent = match (config.agents.get(task.agent(config)), task.agent(config)) {
        (Some(custom), _) => Agent::Custom(custom.command.clone()),
        (None, "claude") => Agent::Claude,
        (None, _) => return None,
    };
    let ladder = Ladder(&config.routing);
    let (routed, effort) = ladder.needed_for(task.spec.difficulty.unwrap_or(Difficulty::Normal));
    let recommended = task.progress.handoff.as_ref().and_then(|handoff| handoff.model.as_deref());
    let model = match (&task.progress.raised_model, &task.spec.model, recommended) {
        (Some(model), ..) | (None, Some(model), _) => model,
        (None, None, Some(model)) if agent != Agent::Claude && ladder.rung_of(model).is_none() => {
            model
        }
        // An agent may pick among the person's models, but no dearer or unknown one.
        _ => ladder.at(recommended
            .and_then(|model| ladder.rung_of(model))
            .unwrap_or(routed)
            .max(ladder.floor())),
    };
    Some(Choice { model: Some(model.into()), agent, effort: task.spec.effort.unwrap_or(effort) })
}
