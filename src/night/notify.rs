//! Telling the person that something needs them.

use std::time::Duration;

use super::Runner;
use super::report::{next_step, status_text};
use crate::system::{desktop, process};
use crate::task::{Status, Task};
use crate::text::{plain, redact, tr};

impl Runner<'_> {
    /// Notifies if `task` has just stopped or begun to wait.
    pub(super) fn notify_if_stuck(&self, task: &Task) {
        self.config.language().scope(|| {
            let id = &task.id;
            let title = match task.status {
                Status::Stopped => tr!("yonabe: {id} has stopped", "yonabe: {id} が停止しました"),
                Status::Waiting => {
                    tr!("yonabe: {id} needs you", "yonabe: {id} が対応を待っています")
                }
                _ => return,
            };
            let why = task.question().map_or_else(|| status_text::grounds(task), Into::into);
            self.notify(
                &title,
                &format!("{}\n{}", plain::head(&why, 300), next_step::command_by_status(task)),
            );
        });
    }

    /// A notification that fails is noted and no more: `status` and `morning` tell the same.
    pub fn notify(&self, title: &str, body: &str) {
        let body = redact::redact(&plain::inert(body));
        let sent = match self.config.night.notify_command.split_first() {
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
            (self.tell)(&tr!(
                "could not notify you ({error:#}); see night.notify_command",
                "通知できませんでした（{error:#}）。night.notify_command を確認してください"
            ));
        }
    }
}
