//! One command of the person's, with its log and the end of its output.

use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Checker;
use super::runners::Listener;
use crate::exec::{Cancelled, Event, Log, Signal, Stop};
use crate::system::files;
use crate::system::process::{self, ShellRun};
use crate::text::{message, plain};

const KEPT_CHARS: usize = 4000;
const LONG_LINE_BYTES: usize = 64 << 10;

#[derive(PartialEq)]
enum Cut {
    TimedOut,
    Cancelled,
}

pub fn of(script: &str) -> Command {
    let mut command = process::command("/bin/sh");
    // One pipe for both streams keeps their order.
    command.args(["-c", "exec /bin/sh -c \"$1\" 2>&1", "sh", script]);
    command
}

/// Runs `command`, which is [`of`] `script`, for at most `minutes`. It fails with [`Cancelled`] if
/// the scope is.
pub fn run(
    checker: &Checker,
    script: &str,
    minutes: f64,
    mut command: Command,
    mut listener: Option<&mut Listener>,
) -> Result<ShellRun> {
    let Checker { scope, folder, .. } = *checker;
    let mut log = Log::append_to(checker.log, &scope.redactor)?;
    log.write(&format!("$ {script}"))?;
    command.current_dir(folder);

    let limit = Duration::try_from_secs_f64(minutes * 60.0).unwrap_or(Duration::MAX);
    let started = Instant::now();
    let mut shell = scope.spawn_check(command, folder)?;
    let mut output = String::new();

    let mut logged = Ok(());
    let mut cut = None;
    let status = loop {
        match shell.next_event()? {
            Event::Stdout(line) | Event::Stderr(line) => {
                let line = match line.len() > LONG_LINE_BYTES && line.contains(['\0', '\u{fffd}']) {
                    true => "[binary data]".into(),
                    false => scope.redactor.redact(&plain::inert(&line)).into_owned(),
                };
                if listener.as_mut().is_some_and(|listener| !listener.read(&line)) {
                    continue;
                }
                logged = logged.and_then(|()| log.write_clean(&line));
                output += &(line + "\n");
                if output.len() > 16 * KEPT_CHARS {
                    output = plain::tail(&output, 2 * KEPT_CHARS).into_owned();
                }
            }
            Event::Tick if cut.is_none() => {
                let timed_out = (shell.running_for() > limit).then_some(Cut::TimedOut);
                cut = timed_out.or_else(|| scope.is_cancelled().then_some(Cut::Cancelled));
                if cut.is_some() {
                    shell.stop(Stop::by(Some(Signal::TERM)));
                }
            }
            Event::Exited(status) => break status,
            _ => {}
        }
    };
    ensure!(cut != Some(Cut::Cancelled), Cancelled);
    // On a full disk the command's failure says nothing about the code.
    logged
        .and_then(|()| log.write_clean(&format!("[{status}]")))
        .with_context(|| message!("cannot write the log", "ログを書き込めません"))?;
    ensure!(
        status.success() || !files::is_disk_full(folder),
        message!("the disk is full", "ディスクがいっぱいです")
    );
    let output = output.replace(&*folder.to_string_lossy(), ".");
    Ok(ShellRun {
        exit_code: status.code(),
        timed_out: cut.is_some(),
        seconds: started.elapsed().as_secs_f64(),
        output: plain::tail(output.trim_end(), KEPT_CHARS).into_owned(),
    })
}
