//! Running the person's `setup` and `check` commands.

use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::Environment;
use crate::system::job::{self, Beat, ShellRun, Signal};
use crate::system::{files, process};
use crate::text::plain;
use crate::text::redact::{KeyBlock, Redactor};

const KEPT_CHARS: usize = 4000;
/// A command that prints in a loop must not fill the disk.
const MAX_LOG_BYTES: usize = 64 << 20;

pub struct Shell<'a> {
    pub environment: &'a Environment,
    pub redactor: &'a Redactor,
    /// Asked several times a second; true ends the command with [`Abandoned`].
    pub abandon: &'a dyn Fn() -> bool,
}

#[derive(Debug, thiserror::Error)]
#[error("the command was interrupted")]
pub struct Abandoned;

enum Cut {
    TimedOut,
    Abandoned,
}

impl Shell<'_> {
    /// Runs `script` with `sh` in `folder` for at most `minutes`, appending its output to `log`.
    pub fn run(&self, script: &str, folder: &Path, minutes: f64, log: &Path) -> Result<ShellRun> {
        let mut log = files::append_to(log)?;
        writeln!(log, "$ {}", self.redactor.redact(script))?;
        let mut command = process::command("/bin/sh");
        // One pipe for both streams keeps their order.
        command.args(["-c", "exec /bin/sh -c \"$1\" 2>&1", "sh", script]).current_dir(folder);
        self.environment.apply_to(&mut command);

        let limit = Duration::try_from_secs_f64(minutes * 60.0).unwrap_or(Duration::MAX);
        let started = Instant::now();
        let mut output = String::new();
        let mut key = KeyBlock::default();
        let mut logged = Ok(());
        let mut printed = 0;
        let ended = job::supervise(&mut command, Signal::TERM, |beat| match beat {
            Beat::Stdout(line) | Beat::Stderr(line) if !key.hides(line) => {
                let line = self.redactor.redact(&plain::inert(line)).into_owned() + "\n";
                printed += line.len();
                if logged.is_ok() && printed <= MAX_LOG_BYTES {
                    logged = log.write_all(line.as_bytes());
                }
                output.push_str(&line);
                if output.len() > 16 * KEPT_CHARS {
                    output = plain::tail(&output, 2 * KEPT_CHARS).into_owned();
                }
                None
            }
            Beat::Pulse { running, .. } if running > limit => Some(Cut::TimedOut),
            Beat::Pulse { .. } => (self.abandon)().then_some(Cut::Abandoned),
            _ => None,
        })?;
        if let Some(Cut::Abandoned) = ended.cut {
            return Err(Abandoned.into());
        }
        if printed > MAX_LOG_BYTES {
            logged = logged.and_then(|()| write!(log, "[cut at 64 MiB; it ended with:]\n{output}"));
        }
        // On a full disk the command's failure says nothing about the code.
        logged
            .and_then(|()| writeln!(log, "[{}]", ended.status))
            .context("cannot write the log")?;
        ensure!(ended.status.success() || !files::is_disk_full(folder), "the disk is full");
        let output = output.replace(&*folder.to_string_lossy(), ".");
        Ok(ShellRun {
            exit_code: ended.status.code(),
            timed_out: ended.cut.is_some(),
            seconds: started.elapsed().as_secs_f64(),
            output: plain::tail(output.trim_end(), KEPT_CHARS).into_owned(),
        })
    }
}
