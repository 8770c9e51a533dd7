//! Telling the person that something needs them.

use std::time::Duration;

use super::context::Context;
use super::report::{next_step, status_text};
use crate::agent::Fault;
use crate::system::{desktop, process};
use crate::task::{Status, Task, Warning};
use crate::text::{plain, redact, tr};

/// Notifies if `task` has just stopped or begun to wait.
pub fn if_stuck(night: Context, task: &Task) {
    night.for_the_person(|| {
        let id = &task.id;
        let title = match task.status() {
            Status::Stopped => tr!("yonabe: {id} has stopped", "yonabe: {id} が停止しました"),
            Status::Waiting => tr!("yonabe: {id} needs you", "yonabe: {id} が対応を待っています"),
            _ => return,
        };
        let why = task.question().unwrap_or_else(|| status_text::grounds(task));
        let body = format!("{}\n{}", plain::head(&why, 300), next_step::command_by_status(task));
        send(night, &title, &body);
    });
}

pub fn of_parking(night: Context, fault: &Fault) {
    night.for_the_person(|| {
        let title = tr!("yonabe: tasks are parked", "yonabe: タスクを保留しています");
        send(night, &title, &plain::head(&fault.to_string(), 400));
    });
}

pub fn of_failed_landing(night: Context, task: &Task) {
    night.for_the_person(|| {
        let title = tr!("yonabe: {} cannot land", "yonabe: {} を PR にできません", task.id);
        send(night, &title, &status_text::whereabouts(task).unwrap_or_default());
    });
}

pub fn of_warning(night: Context, task: &Task, warning: &Warning) {
    night.say(task, &warning.plain());
    night.for_the_person(|| {
        send(
            night,
            &tr!("yonabe: {} needs you", "yonabe: {} が対応を待っています", task.id),
            &warning.plain(),
        );
    });
}

pub fn of_failed_repair(night: Context, task: &Task) {
    night.for_the_person(|| {
        let title =
            tr!("yonabe: {} could not be repaired", "yonabe: {} を修復できませんでした", task.id);
        let causes: Vec<String> = task.troubles().into_iter().map(|it| it.cause).collect();
        send(night, &title, &plain::head(&causes.join("\n"), 400));
    });
}

/// A notification that fails is noted and no more: `status` and `morning` tell the same.
pub fn send(night: Context, title: &str, body: &str) {
    let body = redact::redact(&plain::inert(body));
    let sent = match night.config.night.notify_command.split_first() {
        Some((program, args)) => {
            let mut command = process::command(program);
            command.args(args).args([title, &body]);
            process::capture(&mut command, Duration::from_secs(30))
                .and_then(|output| output.or_error(program))
                .map(drop)
        }
        None => desktop::notify(title, &body),
    };
    if let Err(error) = sent {
        (night.tell)(&tr!(
            "could not notify you ({error:#}); see night.notify_command",
            "通知できませんでした（{error:#}）。night.notify_command を確認してください"
        ));
    }
}
