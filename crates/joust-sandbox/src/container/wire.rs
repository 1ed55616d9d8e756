//! Messages on a container's standard streams: two lengths, a JSON head, and a body.
//!
//! Nothing else joins it to joust, so an engine's virtual machine can lie between them.

use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::process::ChildStdin;
use std::sync::{Mutex, MutexGuard, PoisonError};

use joust_core::File;
use serde::{Deserialize, Serialize};

use crate::End;

#[derive(Serialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum HostMessage<'a> {
    Input { path: &'a str, file: Kind },
    Edit { path: &'a str, file: Kind, modified: Option<u64> },
    Start,
    Stop,
    Piece { line: u64 },
    Taken { line: u64 },
}

#[derive(Deserialize)]
#[serde(tag = "is", rename_all = "snake_case")]
pub enum GuestMessage {
    LeftOut { path: String },
    Started,
    Log,
    Result,
    Change { path: String, file: Kind },
    Ended { end: End },
    Failed { why: String },
    Missing { path: PathBuf },
    Opened { line: u64 },
    Piece { line: u64 },
    Taken { line: u64 },
    Closed { line: u64 },
}

/// What a body is the content of.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Plain,
    Executable,
    Link,
    None,
}

impl Kind {
    pub fn of(file: Option<&File>) -> Self {
        match file {
            Some(File::Regular { executable: false, .. }) => Self::Plain,
            Some(File::Regular { .. }) => Self::Executable,
            Some(File::Symlink { .. }) => Self::Link,
            None => Self::None,
        }
    }

    pub fn with(self, bytes: Vec<u8>) -> Option<File> {
        match self {
            Self::Link => Some(File::Symlink { target: String::from_utf8_lossy(&bytes).into() }),
            Self::None => None,
            _ => Some(File::Regular { bytes, executable: self == Self::Executable }),
        }
    }
}

/// The container's standard input. Closing it ends the container, and so does joust's death.
pub struct ContainerInput(Mutex<Option<ChildStdin>>);

impl ContainerInput {
    pub fn new(stdin: Option<ChildStdin>) -> Self {
        Self(Mutex::new(stdin))
    }

    /// A container that no longer listens says why on its output, so no error is given here.
    pub fn tell(&self, head: &impl Serialize, body: &[u8]) {
        let head = serde_json::to_vec(head).expect("paths were checked to be text");
        let lengths = ((head.len() as u32).to_be_bytes(), (body.len() as u64).to_be_bytes());
        if let Some(stdin) = &mut *self.stdin() {
            let _ = stdin.write_all(&[&lengths.0[..], &lengths.1, &head, body].concat());
        }
    }

    pub fn close(&self) {
        self.stdin().take();
    }

    fn stdin(&self) -> MutexGuard<'_, Option<ChildStdin>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub fn receive(from: &mut impl Read) -> io::Result<(GuestMessage, Vec<u8>)> {
    const MOST_HEAD_BYTES: u32 = 1 << 20;
    let mut head = [0; 4];
    let mut body = [0; 8];
    from.read_exact(&mut head)?;
    from.read_exact(&mut body)?;
    if u32::from_be_bytes(head) > MOST_HEAD_BYTES {
        return Err(io::Error::other("it wrote something other than joust's messages"));
    }
    let mut read = |length: u64| {
        let mut bytes = Vec::new();
        let is_whole = from.by_ref().take(length).read_to_end(&mut bytes)? as u64 == length;
        is_whole.then_some(bytes).ok_or(io::Error::from(io::ErrorKind::UnexpectedEof))
    };
    let head = read(u32::from_be_bytes(head).into())?;
    Ok((serde_json::from_slice(&head)?, read(u64::from_be_bytes(body))?))
}
