//! The socket between the runner and a sandbox's first process. A message is a set of descriptors.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::process::Command;

use rustix::io::{FdFlags, fcntl_setfd, retry_on_intr};
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags,
};
use serde::{Deserialize, Serialize};

const SPACE: usize = rustix::cmsg_space!(ScmRights(5));

/// A command, with its whole environment.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub program: OsString,
    pub args: Vec<OsString>,
    pub folder: OsString,
    pub variables: Vec<(OsString, OsString)>,
}

impl Job {
    pub fn of(command: &Command) -> Self {
        let mut variables: BTreeMap<OsString, OsString> = std::env::vars_os().collect();
        for (name, value) in command.get_envs() {
            match value {
                Some(value) => variables.insert(name.into(), value.into()),
                None => variables.remove(name),
            };
        }
        Self {
            program: command.get_program().into(),
            args: command.get_args().map(Into::into).collect(),
            folder: command.get_current_dir().map_or("/".into(), Into::into),
            variables: variables.into_iter().collect(),
        }
    }
}

pub fn send(socket: impl AsFd, descriptors: &[BorrowedFd]) -> io::Result<()> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if !descriptors.is_empty() {
        extra.push(SendAncillaryMessage::ScmRights(descriptors));
    }
    let byte = [IoSlice::new(&[0])];
    retry_on_intr(|| rustix::net::sendmsg(&socket, &byte, &mut extra, SendFlags::empty()))?;
    Ok(())
}

/// `None` once the other side has gone.
pub fn receive(socket: impl AsFd) -> io::Result<Option<Vec<OwnedFd>>> {
    let mut space = [MaybeUninit::uninit(); SPACE];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    let mut byte = [0];
    let mut byte = [IoSliceMut::new(&mut byte)];
    let got =
        retry_on_intr(|| rustix::net::recvmsg(&socket, &mut byte, &mut extra, RecvFlags::empty()))?;
    let mut descriptors = vec![];
    for message in extra.drain() {
        if let RecvAncillaryMessage::ScmRights(sent) = message {
            descriptors.extend(sent);
        }
    }
    descriptors.iter().try_for_each(|descriptor| fcntl_setfd(descriptor, FdFlags::CLOEXEC))?;
    Ok((got.bytes > 0).then_some(descriptors))
}
