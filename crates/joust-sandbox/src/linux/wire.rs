//! Messages on the control socket, between the engine and the sandbox.

use std::io::{self, IoSlice, IoSliceMut, Read, Write};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use rustix::cmsg_space;
use rustix::io::retry_on_intr;
use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::cgroup::Cgroup;
use crate::{Job, Outcome, Paths, Workspace};

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub as_root: bool,
    pub has_landlock: bool,
    pub cgroup: Option<Cgroup>,
    pub workspace: Workspace,
    pub listen: bool,
    pub paths: Paths,
    pub job: Job,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// Comes with the listening socket, if one was asked for.
    Started(Workspace),
    Ended(Outcome),
    Failed(String),
}

/// One byte that can carry a descriptor, then a length, then the value.
pub fn send(
    mut socket: &UnixStream,
    value: &impl Serialize,
    fd: Option<BorrowedFd>,
) -> io::Result<()> {
    let body = postcard::to_stdvec(value).map_err(io::Error::other)?;
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
    let mut extra = SendAncillaryBuffer::new(&mut space);
    if fd.is_some() {
        extra.push(SendAncillaryMessage::ScmRights(fd.as_slice()));
    }
    retry_on_intr(|| sendmsg(socket, &[IoSlice::new(&[0])], &mut extra, SendFlags::NOSIGNAL))?;
    socket.write_all(&body.len().to_ne_bytes())?;
    socket.write_all(&body)
}

pub fn receive<T: DeserializeOwned>(mut socket: &UnixStream) -> io::Result<(T, Option<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); cmsg_space!(ScmRights(1))];
    let mut extra = RecvAncillaryBuffer::new(&mut space);
    retry_on_intr(|| {
        recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut extra, RecvFlags::CMSG_CLOEXEC)
    })?;
    let fd = extra.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    });
    let mut length = [0; size_of::<usize>()];
    socket.read_exact(&mut length)?;
    let mut body = vec![0; usize::from_ne_bytes(length)];
    socket.read_exact(&mut body)?;
    Ok((postcard::from_bytes(&body).map_err(io::Error::other)?, fd))
}

pub fn is_ready(socket: &UnixStream, wait: Duration) -> io::Result<bool> {
    ready([socket.as_fd()], wait).map(|[ready]| ready)
}

/// Which descriptors can be read, or have closed, within `wait`.
pub fn ready<const N: usize>(fds: [BorrowedFd; N], wait: Duration) -> io::Result<[bool; N]> {
    let mut fds = fds.map(|fd| PollFd::new(fd, PollFlags::POLLIN));
    let wait = PollTimeout::try_from(wait.as_micros().div_ceil(1000)).unwrap_or(PollTimeout::MAX);
    match poll(&mut fds, wait) {
        Ok(_) => Ok(fds.map(|fd| fd.any().unwrap_or(true))),
        Err(Errno::EINTR) => Ok([false; N]),
        Err(error) => Err(error.into()),
    }
}
