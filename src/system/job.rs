//! Watching a long-running program: its lines as they come, and a pulse on which to cut it off.

use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

pub use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::process::{pid_of, signal_group};
use super::sweep;

const PULSE: Duration = Duration::from_millis(100);
/// How long a job may take to obey each signal before it gets a harder one.
const GRACE: Duration = Duration::from_secs(5);
/// How long we read on after the exit, in case a grandchild keeps a pipe open.
const DRAIN: Duration = Duration::from_millis(300);
/// Longer lines arrive in pieces.
const MAX_LINE_BYTES: u64 = 16 << 20;

pub enum Beat<'a> {
    Stdout(&'a str),
    Stderr(&'a str),
    /// Both lengths leave out any time that the machine slept.
    Pulse {
        running: Duration,
        silent: Duration,
    },
}

pub struct Ended<Why> {
    pub status: ExitStatus,
    /// What `watch` returned to cut the job off.
    pub cut: Option<Why>,
}

/// How a shell command went, as kept in records.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ShellRun {
    /// `None` if it was killed.
    pub exit_code: Option<i32>,
    pub timed_out: bool,
    pub seconds: f64,
    /// The redacted end of its output.
    pub output: String,
}

impl ShellRun {
    pub fn passed(&self) -> bool {
        self.exit_code == Some(0) && !self.timed_out
    }
}

enum Message {
    Stdout(String),
    Stderr(String),
    Exited(io::Result<ExitStatus>),
}

/// Runs `command` (from [`super::process::command`]) until it exits. Once `watch` returns a reason,
/// the process group gets `first`, then TERM, then KILL. What it leaves behind is for
/// [`sweep::end_jobs`].
pub fn supervise<Why>(
    command: &mut Command,
    first: Signal,
    watch: impl FnMut(Beat) -> Option<Why>,
) -> io::Result<Ended<Why>> {
    supervise_with_grace(command, first, GRACE, watch)
}

/// The same for a program that needs `grace` to clean up after the first signal.
pub fn supervise_with_grace<Why>(
    command: &mut Command,
    first: Signal,
    mut grace: Duration,
    mut watch: impl FnMut(Beat) -> Option<Why>,
) -> io::Result<Ended<Why>> {
    sweep::mark(command, sweep::Role::Job);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let leader = pid_of(&child);
    let (sender, messages) = mpsc::sync_channel(16);
    forward(child.stdout.take(), sender.clone(), Message::Stdout);
    forward(child.stderr.take(), sender.clone(), Message::Stderr);
    thread::spawn(move || sender.send(Message::Exited(child.wait())));

    let softer = (first != Signal::TERM).then_some(first);
    let mut signals = softer.into_iter().chain([Signal::TERM, Signal::KILL]);
    let mut running = Duration::ZERO;
    let mut heard = Duration::ZERO;
    let mut next_signal = Duration::ZERO;
    let mut pulsed = Instant::now();
    let mut cut = None;
    let status = loop {
        let reason = match messages.recv_timeout(PULSE) {
            Ok(Message::Exited(status)) => break status?,
            Ok(line) => {
                heard = running;
                deliver(line, &mut watch)
            }
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => return Err(io::Error::other("lost the job")),
        };
        cut = cut.or(reason);
        if pulsed.elapsed() >= PULSE {
            // A long gap between pulses is the machine asleep.
            running += std::mem::replace(&mut pulsed, Instant::now()).elapsed().min(PULSE * 20);
            cut = cut.or_else(|| watch(Beat::Pulse { running, silent: running - heard }));
        }
        if cut.is_some() && running >= next_signal {
            signal_group(leader, signals.next().unwrap_or(Signal::KILL));
            next_signal = running + std::mem::replace(&mut grace, GRACE);
        }
    };
    if cut.is_some() {
        signal_group(leader, Signal::KILL);
    }
    sweep::note_group(leader);
    let exited = Instant::now();
    while let Ok(line) = messages.recv_timeout(DRAIN.saturating_sub(exited.elapsed())) {
        deliver(line, &mut watch);
        if exited.elapsed() > GRACE {
            break;
        }
    }
    Ok(Ended { status, cut })
}

fn deliver<Why>(message: Message, watch: &mut impl FnMut(Beat) -> Option<Why>) -> Option<Why> {
    match message {
        Message::Stdout(line) => watch(Beat::Stdout(&line)),
        Message::Stderr(line) => watch(Beat::Stderr(&line)),
        Message::Exited(_) => None,
    }
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    to: SyncSender<Message>,
    wrap: fn(String) -> Message,
) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    thread::spawn(move || {
        let mut line = Vec::new();
        while pipe
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line)
            .is_ok_and(|read| read > 0)
        {
            // Reading goes on with nobody listening: a server that setup started must not get SIGPIPE.
            let _ =
                to.send(wrap(String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).into()));
            line.clear();
        }
    });
}
