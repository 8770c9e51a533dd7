//! The week's corrections, grouped by the job's model into proposals for memory's rules.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::evidence::{Kind, Week};
use crate::config::{Config, Paths};
use crate::memory::rules::proposal::Proposal;
use crate::memory::tables::lessons::{self, Source, Status};
use crate::memory::tables::scopes;
use crate::memory::{self, Memory};
use crate::text::{Problem, markdown};

const MAX_RULES: usize = 5;

#[derive(Deserialize, JsonSchema)]
pub struct Rule {
    /// One or two sentences, in the person's language
    text: String,
    /// The ids, such as E1, of all that the person said to this effect
    evidence: Vec<String>,
    /// The ids, such as L1, of the known rules that it contradicts
    contradicts: Option<Vec<String>>,
}

/// The part of the prompt that asks for rules. Empty if the person has said nothing.
pub fn request(config: &Config, paths: &Paths, week: &Week) -> Result<String> {
    if week.items.iter().all(|item| item.kind != Kind::Correction) {
        return Ok(String::new());
    }
    let db = Memory::open(config, paths)?.db;
    let known = lessons::of(&db, scopes::register(&db, &week.root)?)?;
    let known = known.iter().filter(|it| it.ruling.source != Source::Guess).map(|lesson| {
        let dropped = if lesson.ruling.status == Status::Dropped { " (turned down)" } else { "" };
        format!("L{}{dropped}: {}", lesson.id, lesson.text)
    });
    Ok(format!(
        "\n## Rules\n\nThe evidence has all that the person said in answer to the agent's work, \
         and most of it is only about that work. Find what says how they want work done in \
         general: a lasting preference, or a correction that they made more than once, in \
         whatever words or language. Give each group as one of at most {MAX_RULES} `rules`, which \
         the person will review. These are known, and not to be given again or put into a \
         proposal:\n\n{}\n",
        markdown::block(&known.collect::<Vec<_>>().join("\n"))
    ))
}

/// Stores those that rest on the person's words, and returns how many now wait.
pub fn propose(config: &Config, paths: &Paths, week: &Week, rules: Vec<Rule>) -> Result<usize> {
    if rules.is_empty() || !memory::is_on(config, &week.root) {
        return Ok(0);
    }
    let memory = Memory::open(config, paths)?;
    let scope = scopes::register(&memory.db, &week.root)?;
    let mut waiting = 0;
    for Rule { text, evidence, contradicts } in rules.into_iter().take(MAX_RULES) {
        let cited = week.cited(&evidence);
        let proposal = Proposal {
            text: &text,
            source: Source::WeeklyJob,
            asked_in: None,
            origins: cited.flat_map(|item| item.origins.clone()).collect(),
            contradicts: contradicts
                .iter()
                .flatten()
                .filter_map(|id| id.get(1..)?.parse().ok())
                .collect(),
        };
        if proposal.origins.is_empty() {
            continue;
        }
        match memory.propose(scope, proposal) {
            // One that is too long, or one too many, must not cost the others.
            Err(error) if error.is::<Problem>() => {}
            proposed => waiting += usize::from(proposed?.is_some_and(|rule| rule.waits())),
        }
    }
    Ok(waiting)
}
