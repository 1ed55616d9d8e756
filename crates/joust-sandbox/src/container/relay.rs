//! This end of a job's connections to the outside. `python/relay.py` is the other, and has the rules.

use std::collections::HashMap;
use std::io::{Read, Write};
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::thread;

use joust_core::Result;

use super::wire::{ContainerInput, HostMessage};
use crate::Outside;

/// As many as the gateway serves at once.
pub const MOST_LINES: usize = 64;
const PIECE_BYTES: usize = 64 << 10;

pub struct Relay<'a> {
    outside: &'a dyn Outside,
    container_input: Arc<ContainerInput>,
    lines: HashMap<u64, Line>,
}

/// Dropping it ends its two threads.
struct Line {
    socket: Arc<UnixStream>,
    pieces: mpsc::Sender<Vec<u8>>,
    taken: mpsc::Sender<()>,
}

impl Drop for Line {
    fn drop(&mut self) {
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

impl<'a> Relay<'a> {
    pub fn new(outside: &'a dyn Outside, container_input: Arc<ContainerInput>) -> Self {
        Self { outside, container_input, lines: HashMap::new() }
    }

    pub fn open(&mut self, line: u64) -> Result<()> {
        let (ours, theirs) = UnixStream::pair()?;
        self.outside.answer(theirs)?;
        let ours = Arc::new(ours);

        let (pieces, to_write) = mpsc::channel::<Vec<u8>>();
        let socket = ours.clone();
        let container_input = self.container_input.clone();
        thread::Builder::new().spawn(move || {
            for piece in to_write.iter().take_while(|piece| !piece.is_empty()) {
                // The reader reports a connection that has closed.
                let _ = (&*socket).write_all(&piece);
                container_input.tell(&HostMessage::Taken { line }, &[]);
            }
            socket.shutdown(Shutdown::Write)
        })?;

        let (taken, may_go_on) = mpsc::channel();
        let socket = ours.clone();
        let container_input = self.container_input.clone();
        thread::Builder::new().spawn(move || {
            let mut piece = vec![0; PIECE_BYTES];
            loop {
                let length = (&*socket).read(&mut piece).unwrap_or(0);
                container_input.tell(&HostMessage::Piece { line }, &piece[..length]);
                if length == 0 || may_go_on.recv().is_err() {
                    break;
                }
            }
        })?;
        self.lines.insert(line, Line { socket: ours, pieces, taken });
        Ok(())
    }

    pub fn piece(&self, line: u64, piece: Vec<u8>) {
        self.lines.get(&line).map(|line| line.pieces.send(piece));
    }

    pub fn taken(&self, line: u64) {
        self.lines.get(&line).map(|line| line.taken.send(()));
    }

    pub fn close(&mut self, line: u64) {
        self.lines.remove(&line);
    }
}
