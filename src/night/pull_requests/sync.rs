//! What a tick does for tasks that have left the runner: noting their PRs, taking up reviews, and
//! clearing away what is no longer needed.

use anyhow::{Context, Result};

use crate::night::Runner;
use crate::night::scheduler::readiness;
use crate::pulls::Repository;
use crate::store::Db;
use crate::system::git::Git;
use crate::system::{clock, files};
use crate::task::{Pr, PrState, Status, Task, Warning, queue};
use crate::text::{ProblemKind, plain, redact, tr};
use crate::workspace::{Worktree, base};

const MAX_REVIEW_CHARS: usize = 20_000;

impl Runner<'_> {
    /// GitHub being out of reach must not hold up the tasks that are due, so errors are only noted.
    pub fn look_after(&self, task: &Task) {
        let look = || {
            let mut task = task.clone();
            if task.has_open_pr() {
                task = note_pr_state(self.db, &task)?;
            }
            if task.owes_memory_its_pr() {
                task = self.learn_from_pr(&task)?;
            }
            if task.can_follow_up() && !self.config.night.follow_up_from.is_empty() {
                self.take_up_reviews(&task)?;
            }
            // Nothing is deleted in a rehearsal.
            if task.needs_cleanup()
                && !clock::is_shifted()
                && !readiness::is_with_person(self.paths, &task)
            {
                self.clean_up(&task)?;
            }
            anyhow::Ok(())
        };
        if let Err(error) = look() {
            self.say(task, &redact::redact(&format!("{error:#}")));
        }
    }

    fn take_up_reviews(&self, task: &Task) -> Result<()> {
        let (github, pr) = github_of(task)?;
        let is_trusted = |login: &str| {
            self.config
                .night
                .follow_up_from
                .iter()
                .any(|trusted| crate::pulls::same_login(trusted, login))
        };
        let mut reviews = github.reviews(&pr.url)?;
        reviews.retain(|review| {
            review.asks_for_work()
                && is_trusted(&review.author)
                && !task.progress.seen_reviews.contains(&review.id)
        });
        if reviews.is_empty() {
            return Ok(());
        }
        let mut comments = match github.line_comments(&pr.url) {
            Err(error) if reviews.iter().all(|review| review.body.trim().is_empty()) => {
                return Err(error);
            }
            comments => comments.unwrap_or_default(),
        };
        comments.retain(|comment| {
            reviews.iter().any(|review| crate::pulls::same_login(&review.author, &comment.author))
                && !task.progress.seen_reviews.contains(&comment.id)
        });
        let remarks: Vec<_> = reviews.iter().chain(&comments).collect();
        let texts = remarks.iter().filter(|remark| !remark.body.trim().is_empty());
        let text: String = texts
            .map(|remark| {
                format!("{} ({}):\n{}\n\n", remark.author, remark.about, remark.body.trim())
            })
            .collect();
        let within_caps =
            self.can_pay_for(task)? && task.progress.counted_slices < self.config.night.max_slices;
        let task = queue::update(self.db, &task.id, |task| {
            task.progress.seen_reviews.extend(remarks.iter().map(|remark| remark.id.clone()));
            if !within_caps {
                task.progress.warn(Warning::ReviewLeft);
            } else if !text.is_empty() {
                task.follow_up(
                    plain::head(&redact::redact(&text), MAX_REVIEW_CHARS).into_owned(),
                    clock::now(),
                );
            }
        })?;
        if task.status == Status::Pending {
            self.say(
                &task,
                &tr!(
                    "a review becomes follow-up {}",
                    "レビューを受けて {} 回目の追加対応をします",
                    task.progress.follow_ups
                ),
            );
        }
        Ok(())
    }

    /// Removes the worktree and the logs, unless anything in the task's work was never pushed.
    fn clean_up(&self, task: &Task) -> Result<()> {
        let repo = Git::at(&task.repo);
        let folder = self.paths.worktree(&task.id);
        let all_pushed = task.progress.work.as_ref().is_none_or(|work| {
            let rests = |worktree: Worktree| worktree.rests_at(&work.head).unwrap_or(false);
            (work.head == work.base || work.pushed.as_ref() == Some(&work.head))
                && (!folder.exists() || Worktree::open(&repo, &folder).is_some_and(rests))
                && !task
                    .progress
                    .warnings
                    .iter()
                    .any(|warning| matches!(warning, Warning::LeftBehind(_)))
        });
        if all_pushed {
            Worktree::discard(&repo, &folder)?;
            files::remove(&self.paths.task_logs(&task.id))?;
        }
        task.spec
            .snapshot
            .iter()
            .filter(|_| task.is_merged())
            .try_for_each(|commit| crate::workspace::snapshot::unpin(&repo, commit))?;
        queue::update(self.db, &task.id, |task| task.progress.cleaned_up = true).map(drop)
    }
}

/// Asks GitHub how the task's PR stands, and returns the task with that.
pub fn note_pr_state(db: &Db, task: &Task) -> Result<Task> {
    let (github, pr) = github_of(task)?;
    let branch = &task.progress.work.as_ref().context("the task has no branch")?.branch;
    match github
        .of_branch(branch)?
        .iter()
        .find(|found| found.url == pr.url)
        .map(super::land::state_of)
    {
        Some(state) if state != pr.state => queue::update(db, &task.id, |task| task.note_pr(state)),
        _ => Ok(task.clone()),
    }
}

/// Makes a task's PR able to take more work, or refuses if it is merged.
pub fn reopen_pr(db: &Db, task: &Task) -> Result<()> {
    if task.progress.pr.is_none() {
        return Ok(());
    }
    // Offline, what we last saw must do.
    let task = note_pr_state(db, task).unwrap_or(task.clone());
    let id = &task.id;
    ensure_not_merged(&task)?;
    if task.has_open_pr() {
        return Ok(());
    }
    let (github, pr) = github_of(&task)?;
    github.reopen(&pr.url).with_context(|| {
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

pub fn github_of(task: &Task) -> Result<(Repository, &Pr)> {
    let remote = base::remote(&Git::at(&task.repo))?.context("the repository has no remote")?;
    Ok((
        Repository::behind(&task.repo, &remote)?.context("gh is not installed")?,
        task.progress.pr.as_ref().context("the task has no PR")?,
    ))
}
