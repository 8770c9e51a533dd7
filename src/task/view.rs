//! A task as JSON. These keys are a promise to scripts; the stored records are not.

use serde_json::{Value, json};

use super::review::Review;
use super::slices::{Slice, Spend};
use super::{Landing, Task, Warning, schedule};
use crate::text::Language;

/// The keys that [`with_results`] adds. An import passes over them: it never brings in a verdict.
pub const RESULT_KEYS: &[&str] = &[
    "created_at",
    "branch",
    "commit",
    "pr_url",
    "pr_state",
    "landing",
    "warnings",
    "failures",
    "stop_reason",
    "cost_usd",
    "cost_basis",
    "handoff",
    "claim",
    "proof",
    "notes",
    "slices",
    "review",
    "frozen_tests",
    "troubles",
    "repairs",
    "recurring",
    "plan_approved",
];

/// The shape that `queue export` writes and `queue import` reads.
pub fn portable(task: &Task) -> Value {
    let spec = &task.spec;
    let zone = task.spec.schedule.zone();
    let self_review =
        spec.is_self_review.then(|| task.progress.self_review.clone().unwrap_or_default().json());
    let local = |instant: Option<_>| instant.map(|instant| schedule::write_local(instant, &zone));
    json!({
        "task_id": task.id,
        "repo": spec.checkout.as_ref().filter(|it| it.exists()).unwrap_or(&task.repo),
        "next_step": spec.goal,
        "dod": spec.dod,
        "verify": spec.verify,
        "check": spec.check,
        "setup": spec.setup,
        "junit": spec.junit,
        "artifacts": spec.artifacts,
        "known_failing": spec.known_failing,
        "base": spec.base,
        "agent": spec.agent,
        "model": spec.model,
        "effort": spec.effort,
        "kind": spec.kind,
        "difficulty": spec.difficulty,
        "plan": spec.plan,
        "priority": spec.priority,
        "after": spec.after,
        "snapshot": spec.snapshot,
        "item": spec.item,
        "criteria": spec.criteria,
        "tests_first": spec.tests_first,
        "issue": spec.issue,
        "if_failing": spec.if_failing,
        "self_review": self_review,
        "status": task.status(),
        "question": task.question(),
        "schedule": {
            "timezone": spec.schedule.timezone,
            "startable_at": local(spec.schedule.startable_at),
            "deadline": local(spec.schedule.deadline),
        },
    })
}

pub fn with_results(task: &Task, slices: &[Slice]) -> Value {
    Language::En.scope(|| in_english(task, slices))
}

fn in_english(task: &Task, slices: &[Slice]) -> Value {
    let progress = &task.progress;
    let cost = Spend::of(slices).known;
    let landing = match task.landing() {
        Landing::Owed { error } => {
            json!({"state": "owed", "error": error.as_ref().map(|error| &error.en)})
        }
        Landing::Refused { error } => json!({"state": "refused", "error": error.en}),
        other => json!({"state": other, "error": null}),
    };
    let results = json!({
        "created_at": task.created_at,
        "branch": task.branch().map(|branch| &branch.name),
        "commit": task.branch().map(|branch| &branch.head),
        "pr_url": task.pr().map(|pr| &pr.url),
        "pr_state": task.pr().map(|pr| pr.state),
        "landing": landing,
        "warnings": progress.warnings.iter().map(Warning::plain).collect::<Vec<_>>(),
        "failures": progress.failures,
        "stop_reason": task.stop_reason(),
        "cost_usd": cost.map(|cost| cost.usd),
        "cost_basis": cost.map_or(json!("unknown"), |cost| json!(cost.basis)),
        "handoff": task.handoff(),
        "claim": progress.claim,
        "proof": task.current_proof(),
        "notes": progress.notes,
        "review": task.review().map(review),
        "frozen_tests": task.frozen_tests(),
        "troubles": task.troubles(),
        "repairs": task.upkeep().map_or(0, |upkeep| upkeep.repairs),
        "recurring": task.spec.recurring,
        "plan_approved": task.has_approved_plan(),
        "slices": slices.iter().map(slice).collect::<Vec<_>>(),
    });
    let fields = [portable(task), results].into_iter().filter_map(|part| match part {
        Value::Object(fields) => Some(fields),
        _ => None,
    });
    Value::Object(fields.flatten().collect())
}

fn review(review: &Review) -> Value {
    json!({
        "commit": review.commit,
        "agent": review.agent,
        "findings": review.findings,
        "fault": review.fault.as_ref().map(ToString::to_string),
        "cost": review.cost,
        "round": review.round,
        "open": review.open_findings(),
    })
}

fn slice(slice: &Slice) -> Value {
    json!({
        "number": slice.number,
        "outcome": slice.outcome,
        "agent": slice.agent,
        "slot": slice.slot,
        "model": slice.model,
        "effort": slice.effort,
        "started_at": slice.started_at,
        "ended_at": slice.ended_at,
        "cost_usd": slice.cost().map(|cost| cost.usd),
        "tokens": slice.run.as_ref().and_then(|run| run.tokens),
    })
}
