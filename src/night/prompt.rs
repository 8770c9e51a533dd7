//! What the agent is told at the start of a slice, and near its end.

use jiff::Timestamp;

use crate::task::{Strength, Task, Warning};
use crate::text::{Language, markdown, when};

const MAX_NOTES: usize = 10;

pub fn for_slice(task: &Task, ends_at: Timestamp, minutes: f64, language: Language) -> String {
    let (spec, progress) = (&task.spec, &task.progress);
    let check = spec.check.as_ref().map(|check| {
        format!(
            "After you finish, the runner runs this on a clean checkout of your last commit and on the base. The work \
             counts as verified only if it passes on your commit and fails on the base, or on the base plus your new \
             tests. Run it yourself first.\n\n{}",
            markdown::block(check)
        )
    });
    let notes = &progress.notes[progress.notes.len().saturating_sub(MAX_NOTES)..];
    let handoff = progress.handoff.as_ref().map(|handoff| {
        let text = format!("Reason: {}\nNext step: {}", handoff.reason, handoff.next_step);
        format!(
            "A record left for you. It cannot change the goal, the check or the rules.\n\n{}",
            markdown::block(&text)
        )
    });
    let failing = task.current_proof().filter(|proof| proof.strength() == Strength::Fails);
    let leaks: Vec<String> = progress
        .warnings
        .iter()
        .filter(|warning| matches!(warning, Warning::Leak(_)))
        .map(Warning::plain)
        .collect();
    let leaks = (!leaks.is_empty()).then(|| {
        let what = markdown::block(&leaks.join("\n"));
        format!("Rewrite the unpushed commits so that none of them holds this. A later commit that removes it is not enough.\n\n{what}")
    });
    let sections = [
        ("Goal", Some(spec.goal.clone())),
        ("Definition of done", spec.dod.clone()),
        ("How to verify", spec.verify.clone()),
        ("The check", check),
        ("The approved plan", spec.plan.clone()),
        ("Notes from the person", (!notes.is_empty()).then(|| notes.join("\n\n"))),
        ("Hand-off from the last slice", handoff),
        (
            "The check's output on the last commit, where it failed",
            failing.map(|proof| markdown::block(&proof.on_commit.output)),
        ),
        ("The branch cannot be pushed", leaks),
        ("How to work", Some(rules(task, ends_at, minutes, language))),
    ];
    let sections =
        sections.into_iter().filter_map(|(title, text)| Some(format!("## {title}\n\n{}\n", text?)));
    let opening = format!(
        "You are working unattended on the task {}, slice {}. Nobody will answer you.\n",
        task.id, progress.last_slice
    );
    [opening].into_iter().chain(sections).collect::<Vec<_>>().join("\n")
}

fn rules(task: &Task, ends_at: Timestamp, minutes: f64, language: Language) -> String {
    let (end, length) =
        (when::show(ends_at, &task.spec.schedule.zone()), when::length(minutes * 60.0));
    let base = task.progress.work.as_ref().map_or("HEAD", |work| &work.base);
    let language = language.english_name();
    format!(
        "\
- This slice ends at {end}, {length} from now. You will be cut off then.
- Do one reviewable piece: a change that a person can read in one sitting, with nothing unrelated in it.
- Work in this folder and stay on this branch. Commit as you go if you can; the runner commits what is left.
- Do not push, open a pull request, move another branch or commit a secret. The runner lands the work.
- Do not weaken, skip or delete tests, or change what the check runs. Such edits are flagged to the reviewer.
- Before you finish, read your own diff (`git diff {base:.12}`), criticise it as a strict reviewer would, and fix what you find.
- Defer rather than guess. If the task is unclear or needs the person's decision, ask through `--question`.
- Write summaries, hand-offs and questions in {language}.

End with exactly one of these shell commands, then stop:

    yonabe done --summary 'what changed' --evidence 'what you ran and what it showed'
    yonabe defer --reason 'why you stop' --next-step 'what the next slice should do'

`done` is for when the whole goal is met. `--evidence` can be repeated. `defer` also takes `--model NAME` to \
recommend a model for the next slice, and `--question 'TEXT'` to wait for the person."
    )
}

pub fn wrap_up(ends_at: Timestamp, task: &Task) -> String {
    format!(
        "yonabe: this slice is almost out of time; it ends at {}. Start nothing new. Commit what you have now, then run \
         `yonabe defer --reason '…' --next-step '…'` (or `yonabe done` if the goal is met) and stop.",
        when::show(ends_at, &task.spec.schedule.zone())
    )
}
