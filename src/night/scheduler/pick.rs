//! Which task gets the next slice.

use anyhow::Result;

use super::wrong_clock;
use crate::night::context::Context;
use crate::night::notify;
use crate::night::slots::room;
use crate::store::Db;
use crate::system::{clock, signals};
use crate::task::{Status, Task, Wait, queue, schedule};

/// The most urgent task that can start. On the way it notes what keeps the others.
pub fn next_due(night: Context, is_free: impl Fn(&str) -> bool) -> Result<Option<Task>> {
    let mut tasks = queue::active(night.db)?;
    tasks.retain(|task| {
        (task.status() == Status::Pending || task.waits_for_earlier()) && is_free(&task.id)
    });
    if tasks.is_empty() || signals::stop_requested() {
        return Ok(None);
    }
    let situation = night.situation()?;
    let running = room::running(night)?;
    // Of equally urgent ones, that of the project with the fewest slots.
    let slots_of = |task: &Task| running.iter().filter(|it| it.project == task.project).count();
    tasks.sort_by_key(|task| (schedule::urgency(task), slots_of(task)));
    let is_late = |task: &mut Task| {
        task.status() == Status::Pending && task.spec.schedule.is_over(situation.now)
    };
    for task in tasks.extract_if(.., is_late) {
        wrong_clock::expire(night.db, &task.id, situation.now)?;
    }
    for mut task in tasks {
        if task.waits_for_earlier() {
            task = release_if_earlier_went_on(night.db, &task)?;
        }
        match situation.wait(&task)? {
            _ if task.status() != Status::Pending => {}
            None if room::is_there_for(night, &situation.assigned(&task, true)?, &running)? => {
                return Ok(Some(task));
            }
            None | Some(Wait::Until(_)) => {}
            Some(wait) if task.obstacle() == Some(&wait) && !wait.needs_person() => {}
            Some(wait) => {
                let task = queue::update(night.db, &task.id, |task| task.note_obstacle(wait))?;
                notify::if_stuck(night, &task);
            }
        }
    }
    Ok(None)
}

/// Retrying the earlier task, or dropping the link, is the person's answer for this one too.
fn release_if_earlier_went_on(db: &Db, task: &Task) -> Result<Task> {
    let earlier = task.spec.after.as_ref().map(|id| queue::get(db, id)).transpose()?;
    if earlier.is_some_and(|earlier| earlier.has_failed()) {
        return Ok(task.clone());
    }
    queue::try_update(db, &task.id, |task| {
        if task.waits_for_earlier() { task.reopen(None, clock::now()) } else { Ok(()) }
    })
}
