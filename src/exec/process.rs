//! A running program: its lines as they come, its input, and stopping it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::OwnedFd;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::Pid;
pub use rustix::process::Signal;

use crate::system::sweep::{self, Family};
use crate::text::redact::KeyBlock;

const TICK: Duration = Duration::from_millis(100);
/// How long a program may take to obey each signal before it gets a harder one.
const GRACE: Duration = Duration::from_secs(5);
/// How long we read on after the exit, in case a grandchild keeps a pipe open.
const DRAIN: Duration = Duration::from_millis(300);

/// What a program prints, and so from how many bytes on a line arrives in pieces.
#[derive(Clone, Copy)]
pub enum Lines {
    Json = 16 << 20,
    Text = 1 << 20,
}

pub enum Event {
    Stdout(String),
    Stderr(String),
    /// Comes ten times a second, whether or not it prints.
    Tick,
    /// The last event.
    Exited(ExitStatus),
}

/// The first step in stopping a program. After `grace` come TERM and then KILL.
#[derive(Clone, Copy)]
pub struct Stop {
    /// `None` if it has been asked in another way.
    pub signal: Option<Signal>,
    pub grace: Duration,
}

/// The ends of a program that has started, here or in a sandbox.
pub(super) struct Handles {
    pub input: Option<OwnedFd>,
    pub stdout: Option<OwnedFd>,
    pub stderr: Option<OwnedFd>,
    /// Signals its process group.
    pub signal: Box<dyn Fn(Signal)>,
    pub wait: Box<dyn FnOnce() -> io::Result<ExitStatus> + Send>,
}

pub struct Process {
    signal: Box<dyn Fn(Signal)>,
    events: Receiver<io::Result<Event>>,
    input: Option<Sender<String>>,
    ticked: Instant,
    running: Duration,
    heard: Duration,
    /// Once it is being stopped, the signals still to come, each with its time.
    signals: Option<VecDeque<(Duration, Signal)>>,
    exited: Option<(ExitStatus, Instant)>,
}

impl Stop {
    pub fn by(signal: Option<Signal>) -> Self {
        Self { signal, grace: GRACE }
    }
}

impl Process {
    pub(super) fn watch(family: &Family, command: &mut Command, lines: Lines) -> io::Result<Self> {
        let mut child = family.spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()))?;
        let leader = Pid::from_child(&child);
        let family = family.clone();
        let handles = Handles {
            input: child.stdin.take().map(Into::into),
            stdout: child.stdout.take().map(Into::into),
            stderr: child.stderr.take().map(Into::into),
            signal: Box::new(move |signal| sweep::signal_group(leader, signal)),
            wait: Box::new(move || family.wait(child)),
        };
        Ok(Self::follow(handles, lines))
    }

    pub(super) fn follow(handles: Handles, lines: Lines) -> Self {
        let Handles { input, stdout, stderr, signal, wait } = handles;
        let (sender, events) = mpsc::sync_channel(16);
        forward(stdout.map(File::from), lines, sender.clone(), Event::Stdout);
        forward(stderr.map(File::from), Lines::Text, sender.clone(), Event::Stderr);
        thread::spawn(move || sender.send(wait().map(Event::Exited)));
        Self {
            signal,
            events,
            input: input.map(File::from).map(feed),
            ticked: Instant::now(),
            running: Duration::ZERO,
            heard: Duration::ZERO,
            signals: None,
            exited: None,
        }
    }

    pub fn next_event(&mut self) -> io::Result<Event> {
        loop {
            if let Some((status, at)) = self.exited {
                let late = (at.elapsed() < GRACE)
                    .then(|| self.events.recv_timeout(DRAIN.saturating_sub(at.elapsed())).ok());
                return late.flatten().unwrap_or(Ok(Event::Exited(status)));
            }
            if self.ticked.elapsed() >= TICK {
                self.tick();
                return Ok(Event::Tick);
            }
            match self.events.recv_timeout(TICK) {
                Ok(Ok(Event::Exited(status))) => {
                    if self.signals.is_some() {
                        (self.signal)(Signal::KILL);
                    }
                    self.exited = Some((status, Instant::now()));
                }
                Ok(line) => {
                    self.heard = self.running;
                    return line;
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(io::Error::other("lost the process"));
                }
            }
        }
    }

    /// Writes to its standard input, if the command piped that. It never waits.
    pub fn send(&self, text: String) {
        if let Some(input) = &self.input {
            // A program may end without reading its input.
            let _ = input.send(text);
        }
    }

    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// Begins to stop its process group. Events go on until it has exited.
    pub fn stop(&mut self, first: Stop) {
        if self.signals.is_some() || self.exited.is_some() {
            return;
        }
        first.signal.inspect(|signal| (self.signal)(*signal));
        let term = (first.signal != Some(Signal::TERM)).then_some(Signal::TERM);
        let times = (0..).map(|step| self.running + first.grace + GRACE * step);
        self.signals = Some(times.zip(term.into_iter().chain([Signal::KILL])).collect());
    }

    /// Like [`Self::silent_for`], this leaves out any time that the machine slept.
    pub fn running_for(&self) -> Duration {
        self.running
    }

    pub fn silent_for(&self) -> Duration {
        self.running - self.heard
    }

    /// For a program that has a reason to print nothing.
    pub fn excuse_silence(&mut self) {
        self.heard = self.running;
    }

    fn tick(&mut self) {
        // A long gap between ticks is the machine asleep.
        self.running +=
            std::mem::replace(&mut self.ticked, Instant::now()).elapsed().min(TICK * 20);
        let signals = self.signals.as_mut();
        let due = signals.and_then(|signals| signals.pop_front_if(|(at, _)| *at <= self.running));
        if let Some((_, signal)) = due {
            (self.signal)(signal);
        }
    }
}

fn forward(
    pipe: Option<impl Read + Send + 'static>,
    lines: Lines,
    to: SyncSender<io::Result<Event>>,
    event: fn(String) -> Event,
) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    thread::spawn(move || {
        let mut line = Vec::new();
        let mut key = KeyBlock::default();
        while let Ok(1..) = pipe.by_ref().take(lines as u64).read_until(b'\n', &mut line) {
            let text = String::from_utf8_lossy(&line).trim_end_matches(['\r', '\n']).to_owned();
            // Apart from its first line, a private key could not be told for one later.
            if !key.hides(&text) {
                // Nobody may be listening, but a server that setup started must not get SIGPIPE.
                let _ = to.send(Ok(event(text)));
            }
            line.clear();
        }
    });
}

fn feed(mut pipe: File) -> Sender<String> {
    let (sender, texts) = mpsc::channel::<String>();
    thread::spawn(move || texts.iter().try_for_each(|text| pipe.write_all(text.as_bytes())));
    sender
}
