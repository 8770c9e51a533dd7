//! Following a task's PR once it has left the runner: its state, and the reviews on it.

use anyhow::{Context as _, Result};

use super::{cleanup, github, land};
use crate::night::context::Context;
use crate::night::learning;
use crate::night::slice::budget;
use crate::pulls::same_login;
use crate::store::Db;
use crate::system::clock;
use crate::task::{Pr, PrState, Status, Task, Warning, queue};
use crate::text::{ProblemKind, plain, redact, tr};

const MAX_REVIEW_CHARS: usize = 20_000;

/// GitHub being out of reach must not hold up the tasks that are due, so errors are only noted.
pub fn follow(night: Context, task: &Task) {
    if let Err(error) = try_to_follow(night, task.clone()) {
        night.say(task, &redact::redact(&format!("{error:#}")));
    }
}

fn try_to_follow(night: Context, mut task: Task) -> Result<()> {
    if task.has_open_pr() {
        task = note_pr_state(night.db, &task)?;
    }
    if task.owes_memory_its_pr() {
        task = learning::learn_from_pr(night, &task)?;
    }
    if let Some(pr) = task.pr().filter(|_| task.can_follow_up())
        && !night.config.night.follow_up_from.is_empty()
    {
        take_up_reviews(night, &task, pr)?;
    }
    if let Some(branch) = task.branch().filter(|_| task.needs_cleanup()) {
        cleanup::run(night, &task, branch)?;
    }
    Ok(())
}

fn take_up_reviews(night: Context, task: &Task, pr: &Pr) -> Result<()> {
    let settings = &night.config.night;
    let github = github::of(task)?;
    let is_trusted =
        |login: &str| settings.follow_up_from.iter().any(|trusted| same_login(trusted, login));
    let mut reviews = github.reviews(&pr.url)?;
    reviews.retain(|review| {
        review.asks_for_work()
            && is_trusted(&review.author)
            && !pr.seen_reviews.contains(&review.id)
    });
    if reviews.is_empty() {
        return Ok(());
    }
    // If this fails, the next tick finds the same reviews unseen.
    let mut comments = github.comments_of(&pr.url, &reviews)?;
    comments.retain(|comment| !pr.seen_reviews.contains(&comment.id));
    let remarks: Vec<_> = reviews.iter().chain(&comments).collect();
    let text: String = remarks
        .iter()
        .filter(|remark| !remark.body.trim().is_empty())
        .map(|remark| format!("{} ({}):\n{}\n\n", remark.author, remark.about, remark.body.trim()))
        .collect();
    let within_caps =
        !budget::is_spent(night, task)? && task.progress.counted_slices < settings.max_slices;
    let task = queue::update(night.db, &task.id, |task| {
        if let Some(pr) = task.pr_mut() {
            pr.seen_reviews.extend(remarks.iter().map(|remark| remark.id.clone()));
        }
        if !within_caps {
            task.progress.warn(Warning::ReviewLeft);
        } else if !text.is_empty() {
            let feedback = plain::head(&redact::redact(&text), MAX_REVIEW_CHARS).into_owned();
            task.follow_up(feedback, clock::now());
        }
    })?;
    if let Some(Pr { follow_ups, .. }) = task.pr().filter(|_| task.status() == Status::Pending) {
        let news = tr!(
            "a review becomes follow-up {follow_ups}",
            "レビューを受けて {follow_ups} 回目の追加対応をします"
        );
        night.say(&task, &news);
    }
    Ok(())
}

/// Asks GitHub how the task's PR stands, if it has one, and returns the task with that.
pub fn note_pr_state(db: &Db, task: &Task) -> Result<Task> {
    let Some((branch, pr)) = task.branch().zip(task.pr()) else { return Ok(task.clone()) };
    let found = github::of(task)?.of_branch(&branch.name)?;
    match found.iter().find(|found| found.url == pr.url).map(land::state_of) {
        Some(state) if state != pr.state => queue::update(db, &task.id, |task| task.note_pr(state)),
        _ => Ok(task.clone()),
    }
}

/// Makes a task's PR able to take more work, or refuses if it is merged.
pub fn reopen_pr(db: &Db, task: &Task) -> Result<()> {
    // Offline, what we last saw must do.
    let task = note_pr_state(db, task).unwrap_or(task.clone());
    let id = &task.id;
    ensure_not_merged(&task)?;
    let Some(closed) = task.pr().filter(|pr| pr.state != PrState::Open) else { return Ok(()) };
    github::of(&task)?.reopen(&closed.url).with_context(|| {
        tr!(
            "the PR of {id} is closed, and cannot be reopened",
            "{id} の PR は閉じられていて、再開できません"
        )
    })?;
    queue::update(db, id, |task| task.note_pr(PrState::Open)).map(drop)
}

pub fn ensure_not_merged(task: &Task) -> Result<()> {
    let id = &task.id;
    if task.is_merged() {
        return Err(ProblemKind::State.error(
            tr!(
                "the PR of {id} is merged, so more work could not land there",
                "{id} の PR はマージ済みのため、これ以上の作業を載せられません"
            ),
            tr!("queue the rest as a new task", "残りは新しいタスクとして登録してください"),
        ));
    }
    Ok(())
}
