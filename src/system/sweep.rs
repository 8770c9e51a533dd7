//! Ends processes that outlived the program that started them.
//!
//! Tool shells make their own process groups, so we mark our children through the environment and
//! find their descendants by that mark. macOS hides the environment of its own shells, so the
//! groups of children that have exited count too. No name or stored pid is ever trusted.

use std::collections::HashSet;
use std::io;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use rustix::process as posix;
use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

const VARIABLE: &str = "YONABE_RUNNER";
const GRACE: Duration = Duration::from_secs(3);

static RUNNER: OnceLock<String> = OnceLock::new();

/// Processes that are ended together. Its mark begins with the runner's name, so the next runner
/// finds them after a crash.
#[derive(Clone)]
pub struct Family {
    mark: String,
    groups: Arc<Mutex<Vec<posix::Pid>>>,
}

impl Family {
    pub fn new() -> Self {
        let runner = RUNNER.get().map_or("", String::as_str);
        Self { mark: format!("{runner}:{}", fresh_name()), groups: Arc::default() }
    }

    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        self.mark(command).spawn()
    }

    pub fn mark<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.env(VARIABLE, &self.mark)
    }

    /// Waits for a child that leads a process group, and notes the group if others are left in it.
    pub fn wait(&self, mut child: Child) -> io::Result<ExitStatus> {
        let status = child.wait();
        let leader = posix::Pid::from_child(&child);
        if let (Ok(()), Ok(mut groups)) =
            (posix::test_kill_process_group(leader), self.groups.lock())
        {
            groups.push(leader);
        }
        status
    }

    pub fn end(self) {
        for leader in self.groups.lock().iter().flat_map(|groups| groups.iter()) {
            // A leader that is alive has only been given the same id.
            if posix::test_kill_process(*leader) == Err(rustix::io::Errno::SRCH) {
                signal_group(*leader, posix::Signal::TERM);
            }
        }
        end_marked(&format!("{VARIABLE}={}", self.mark));
    }
}

/// Makes this process a runner, and returns its name.
pub fn start_marking() -> &'static str {
    RUNNER.get_or_init(fresh_name)
}

/// For git and gh. What they leave (gpg-agent, an SSH connection) is ended only after a crash.
pub fn mark_as_tool(command: &mut Command) {
    if let Some(runner) = RUNNER.get() {
        command.env(VARIABLE, format!("{runner}:tool"));
    }
}

/// For a process that is meant to outlive the runner.
pub fn unmark(command: &mut Command) {
    command.env_remove(VARIABLE);
}

pub fn signal_group(leader: posix::Pid, signal: posix::Signal) {
    // The only failure is a group that has already gone.
    let _ = posix::kill_process_group(leader, signal);
}

/// Ends everything that the runner called `runner` started.
pub fn end_all_of(runner: &str) {
    let mark = format!("{VARIABLE}={runner}:");
    end_marked(&mark);
    // While a process loads its program, it shows no environment.
    std::thread::sleep(Duration::from_millis(100));
    end_marked(&mark);
}

fn fresh_name() -> String {
    format!("{:016x}{:08x}", fastrand::u64(..), std::process::id())
}

fn end_marked(mark: &str) {
    let started = Instant::now();
    // The start time tells a process from a later one that was given the same id.
    let mut signalled: HashSet<(Pid, u64)> = HashSet::new();
    while started.elapsed() < GRACE * 2 {
        let Ok(mut system) = System::new() else { return };
        let detail = ProcessRefreshKind::nothing().without_tasks().with_environ(UpdateKind::Always);
        system.refresh_processes_specifics(ProcessesToUpdate::All, true, detail);
        let ours = |process: &Process| {
            signalled.contains(&(process.pid(), process.start_time()))
                || process
                    .environ()
                    .iter()
                    .any(|entry| entry.as_encoded_bytes().starts_with(mark.as_bytes()))
        };
        let lineage = |process| {
            std::iter::successors(Some(process), |child: &&Process| system.process(child.parent()?))
        };
        let leftovers: Vec<&Process> = system
            .processes()
            .values()
            .filter(|process| process.status() != ProcessStatus::Zombie)
            .filter(|process| process.pid().as_u32() != std::process::id())
            .filter(|process| lineage(process).take(64).any(ours))
            .collect();
        if leftovers.is_empty() {
            return;
        }
        for process in leftovers {
            if signalled.insert((process.pid(), process.start_time())) {
                process.kill_with(Signal::Term);
            } else if started.elapsed() > GRACE {
                process.kill();
            }
        }
        std::thread::sleep(Duration::from_millis(20));
    }
}
