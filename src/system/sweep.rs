//! Ends processes that outlived the job that started them.
//!
//! Tool shells make their own process groups, so a runner marks its children through the
//! environment and finds their descendants by that mark. macOS hides the environment of its own
//! shells, so the groups of jobs that have exited count too. No name or stored pid is ever trusted.

use std::collections::HashSet;
use std::process::Command;
use std::sync::{Mutex, OnceLock};
use std::time::{Duration, Instant};

use sysinfo::{
    Pid, Process, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, Signal, System, UpdateKind,
};

const VARIABLE: &str = "YONABE_RUNNER";
const GRACE: Duration = Duration::from_secs(3);

static RUNNER: OnceLock<String> = OnceLock::new();
static GROUPS: Mutex<Vec<rustix::process::Pid>> = Mutex::new(vec![]);

#[derive(Clone, Copy, strum::Display)]
pub enum Role {
    /// The agent, setup and check. What they leave is ended after each.
    Job,
    /// git and gh. What they leave (gpg-agent, a shared SSH connection) is ended only after a crash.
    Tool,
}

/// Makes this process a runner, and returns its name.
pub fn start_marking() -> &'static str {
    RUNNER.get_or_init(|| format!("{:016x}{:08x}", fastrand::u64(..), std::process::id()))
}

pub fn mark(command: &mut Command, role: Role) {
    if let Some(runner) = RUNNER.get() {
        command.env(VARIABLE, format!("{runner}:{role}"));
    }
}

/// For a process that is meant to outlive the runner.
pub fn unmark(command: &mut Command) {
    command.env_remove(VARIABLE);
}

/// For a job that has just exited, and may have left others in its process group.
pub(super) fn note_group(leader: rustix::process::Pid) {
    if let (Ok(()), Ok(mut groups)) =
        (rustix::process::test_kill_process_group(leader), GROUPS.lock())
    {
        groups.push(leader);
    }
}

/// Ends what this runner's jobs left running.
pub fn end_jobs() {
    if let Some(runner) = RUNNER.get() {
        let groups =
            GROUPS.lock().map(|mut groups| std::mem::take(&mut *groups)).unwrap_or_default();
        // A leader that is alive has only been given the same id.
        for group in groups.into_iter().filter(|leader| {
            rustix::process::test_kill_process(*leader) == Err(rustix::io::Errno::SRCH)
        }) {
            super::process::signal_group(group, rustix::process::Signal::TERM);
        }
        end_marked(&format!("{VARIABLE}={runner}:{}", Role::Job));
    }
}

/// Ends everything that the runner called `runner` started.
pub fn end_all_of(runner: &str) {
    end_marked(&format!("{VARIABLE}={runner}:"));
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
