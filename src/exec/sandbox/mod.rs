//! The runner's own sandbox: bubblewrap on Linux, Seatbelt on macOS.
//!
//! One sandbox serves a scope's setup and checks, so that a check finds the server that its
//! setup has started. Its first process is this binary (`init.rs`), which starts them for us.

mod bubblewrap;
mod caches;
mod channel;
mod denials;
pub mod init;
mod policy;
mod private;
mod proxy;
mod seatbelt;

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};

use anyhow::{Result, bail};
pub use caches::Caches;
use channel::Job;
pub use denials::Watch;
pub use policy::{Policy, create_missing};
use proxy::Proxy;

use super::process::{Handles, Lines, Process};
use crate::agent::Detail;
use crate::system::process;
use crate::system::sandbox::{self, Shortfall};

/// Dropping it ends all that runs in it.
pub struct Sandbox {
    wrapper: Child,
    channel: UnixStream,
    proxy: Option<Proxy>,
    variables: Vec<(&'static str, std::ffi::OsString)>,
}

impl Sandbox {
    pub fn start(policy: &Policy) -> Result<Self> {
        policy.prepare()?;
        // The file of a socket may go between our look and the mount.
        Self::try_start(policy).or_else(|_| Self::try_start(policy))
    }

    fn try_start(policy: &Policy) -> Result<Self> {
        let own = std::env::current_exe()?;
        let policy = policy.clone().reading(&own);
        let mut command = match cfg!(target_os = "macos") {
            true => seatbelt::command(&policy),
            false => bubblewrap::command(&policy)?,
        };
        let (channel, theirs) = UnixStream::pair()?;
        let mut errors = tempfile::tempfile()?;
        command.arg(own).arg(init::COMMAND).args(policy.has_proxy().then_some(init::WITH_PROXY));
        // Any process in there can read the first one's environment.
        command.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        command.current_dir("/").stdin(OwnedFd::from(theirs));
        let wrapper = command.stdout(errors.try_clone()?).stderr(errors.try_clone()?).spawn()?;
        drop(command);
        let mut sandbox = Self { wrapper, channel, proxy: None, variables: policy.variables() };
        let Some(mut listener) = channel::receive(&sandbox.channel)? else {
            let status = sandbox.wrapper.wait()?.to_string();
            errors.rewind()?;
            let words = sandbox::last_words(&io::read_to_string(errors)?, &status);
            bail!(Detail::NoSandbox(Shortfall::Refused(words)));
        };
        let domains = policy.domains.clone().unwrap_or_default();
        sandbox.proxy = listener.pop().map(|fd| Proxy::serve(fd.into(), domains)).transpose()?;
        Ok(sandbox)
    }

    /// Only a program that prints JSON gets a pipe for its input.
    pub fn spawn(&self, mut command: Command, lines: Lines) -> io::Result<Process> {
        command.envs(self.variables.iter().cloned());
        command.envs(self.proxy.iter().flat_map(Proxy::variables));
        let job =
            process::input(serde_json::to_vec(&Job::of(&command))?).map_err(io::Error::other)?;
        let (stdin, input): (OwnedFd, _) = match lines {
            Lines::Json => io::pipe().map(|(theirs, ours)| (theirs.into(), Some(ours.into())))?,
            Lines::Text => (File::open("/dev/null")?.into(), None),
        };
        let (stdout, their_stdout) = io::pipe()?;
        let (stderr, their_stderr) = io::pipe()?;
        let (control, their_control) = UnixStream::pair()?;
        let streams = [stdin, their_stdout.into(), their_stderr.into(), their_control.into()];
        let [stdin, out, err, theirs] = streams.each_ref().map(AsFd::as_fd);
        channel::send(&self.channel, &[job.as_fd(), stdin, out, err, theirs])?;
        drop(streams);
        let signals = control.try_clone()?;
        let read_number = move || {
            let mut bytes = [0; 4];
            (&control).read_exact(&mut bytes).map(|()| i32::from_ne_bytes(bytes))
        };
        if let errno @ 1.. = read_number()? {
            return Err(io::Error::from_raw_os_error(errno));
        }
        let handles = Handles {
            input,
            stdout: Some(stdout.into()),
            stderr: Some(stderr.into()),
            // The only failure is a sandbox that has already gone.
            signal: Box::new(move |signal| drop((&signals).write(&[signal.as_raw() as u8]))),
            wait: Box::new(move || read_number().map(ExitStatus::from_raw)),
        };
        Ok(Process::follow(handles, lines))
    }
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        use wait_timeout::ChildExt;
        // At the end of its input the first process exits, and takes the others with it.
        let _ = self.channel.shutdown(std::net::Shutdown::Both);
        if !self
            .wrapper
            .wait_timeout(std::time::Duration::from_secs(5))
            .is_ok_and(|it| it.is_some())
        {
            let _ = self.wrapper.kill().and_then(|()| self.wrapper.wait());
        }
    }
}
