//! The first process in a sandbox. It starts the runner's commands, passes on signals, and tells
//! how each has ended. It has no more rights than they have.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::thread;

use rustix::process::{Pid, Signal, WaitOptions};
use signal_hook::consts::SIGCHLD;
use signal_hook::iterator::Signals;

use super::channel::{self, Job};
use crate::system::sweep::signal_group;

/// The argument with which this binary becomes that process.
pub const COMMAND: &str = "__sandbox-init";
/// Has it hand the runner a port on the sandbox's loopback.
pub const WITH_PROXY: &str = "--proxy";

/// Each command's process, with the socket on which the runner waits for it.
static STARTED: Mutex<Vec<(Pid, UnixStream)>> = Mutex::new(vec![]);

pub fn run() -> ExitCode {
    let served = serve();
    // Only a namespace would end them by itself.
    for (leader, _) in STARTED.lock().iter().flat_map(|started| started.iter()) {
        signal_group(*leader, Signal::KILL);
    }
    served
        .inspect_err(|error| eprintln!("{error}"))
        .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn serve() -> io::Result<()> {
    close_abstract_sockets();
    let mut exits = Signals::new([SIGCHLD])?;
    thread::spawn(move || exits.forever().for_each(|_| reap()));
    let has_proxy = std::env::args_os().any(|arg| arg == WITH_PROXY);
    let port = has_proxy.then(|| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).transpose()?;
    channel::send(io::stdin(), port.as_ref().map(AsFd::as_fd).as_slice())?;
    drop(port);
    while let Some(Ok(descriptors)) = channel::receive(io::stdin())?.map(TryInto::try_into) {
        start(descriptors)?;
    }
    Ok(())
}

fn start([job, stdin, stdout, stderr, control]: [OwnedFd; 5]) -> io::Result<()> {
    let job: Job = serde_json::from_reader(BufReader::new(File::from(job)))?;
    let mut control = UnixStream::from(control);
    let mut command = Command::new(job.program);
    command.args(job.args).env_clear().envs(job.variables).current_dir(job.folder);
    command.process_group(0).stdin(stdin).stdout(stdout).stderr(stderr);
    // Held until it is listed, so that its exit is not missed.
    let mut started = STARTED.lock().map_err(|_| io::ErrorKind::Other)?;
    let leader = match command.spawn() {
        Ok(child) => Pid::from_child(&child),
        Err(error) => return control.write_all(&error.raw_os_error().unwrap_or(1).to_ne_bytes()),
    };
    control.write_all(&0_i32.to_ne_bytes())?;
    started.push((leader, control.try_clone()?));
    thread::spawn(move || {
        let numbers = BufReader::new(control).bytes().map_while(Result::ok);
        for signal in numbers.filter_map(|number| Signal::from_named_raw(number.into())) {
            signal_group(leader, signal);
        }
    });
    Ok(())
}

/// As process 1, it gets every orphan too.
fn reap() {
    let Ok(mut started) = STARTED.lock() else { return };
    while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
        if let Some((_, control)) = started.iter_mut().rfind(|(leader, _)| *leader == pid) {
            // The runner may have stopped listening.
            let _ = control.write_all(&status.as_raw().to_ne_bytes());
        }
    }
}

/// Those have no file to hide, and X11 and older desktop buses listen on them. It takes Linux 6.12.
fn close_abstract_sockets() {
    #[cfg(target_os = "linux")]
    {
        use landlock::{Ruleset, RulesetAttr, Scope};
        let ruleset = Ruleset::default().scope(Scope::AbstractUnixSocket);
        let _ = ruleset.and_then(Ruleset::create).and_then(|ruleset| ruleset.restrict_self());
    }
}
