//! Turning trusted reviews of a PR into a follow-up slice.

use anyhow::Result;

use super::notice;
use crate::forge::{Comment, Forge, Review, same_login};
use crate::night::context::Context;
use crate::night::slice::budget;
use crate::system::clock;
use crate::task::{Status, Task, Warning, queue};
use crate::text::{plain, redact, tr};

/// Reviews beyond this wait for the next follow-up.
const MAX_CHARS: usize = 100_000;
const MAX_COMMENT_CHARS: usize = 20_000;

pub fn take_up(night: Context, forge: &dyn Forge, task: &Task) -> Result<()> {
    let trusted = &night.config.night.follow_up_from;
    let Some(pr) = task.finished_pr().filter(|_| !trusted.is_empty()) else { return Ok(()) };
    let has_room = task.can_follow_up() && budget::has_room(night, task)?;
    if !has_room && task.progress.warnings.contains(&Warning::ReviewLeft) {
        return Ok(());
    }
    let is_wanted = |review: &Review| {
        trusted.iter().any(|login| same_login(login, &review.author))
            && !pr.seen_reviews.contains(&review.id)
    };
    let mut seen = vec![];
    let mut comments: Vec<Comment> = vec![];
    for review in forge.reviews(pr.number(), &is_wanted)? {
        if comments.iter().map(|it| it.text.chars().count()).sum::<usize>() > MAX_CHARS {
            break;
        }
        seen.push(review.id);
        comments.extend(review.comments.into_iter().filter_map(readable));
    }
    if seen.is_empty() {
        return Ok(());
    }
    let task = queue::update(night.db, &task.id, |task| {
        let can_go_on = has_room && task.can_follow_up();
        if !comments.is_empty() && !can_go_on {
            return task.progress.warn(Warning::ReviewLeft);
        }
        task.pr_mut().into_iter().for_each(|pr| pr.seen_reviews.append(&mut seen));
        if !comments.is_empty() {
            task.follow_up(comments, clock::now());
        }
    })?;
    if let Some(pr) = task.pr().filter(|_| task.status() == Status::Pending) {
        let number = pr.follow_ups;
        let news = tr!(
            "a review becomes follow-up {number}",
            "レビューを受けて {number} 回目の追加対応をします"
        );
        night.say(&task, &news);
    }
    Ok(())
}

/// `None` if it says nothing, or is our own, which stands under the person's login.
fn readable(comment: Comment) -> Option<Comment> {
    let text = plain::inert(comment.text.trim());
    let text: String = plain::head(&redact::redact(&text), MAX_COMMENT_CHARS).into();
    (!text.is_empty() && !text.starts_with(notice::MARK)).then_some(Comment { text, ..comment })
}
