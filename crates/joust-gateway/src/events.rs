//! Reads a provider's stream of server-sent events.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use reqwest::Response;
use tokio::time::timeout;

use crate::bounds;
use crate::completion::{Completion, ReportedUsage};
use crate::fault::Fault;
use crate::key::Key;

/// Once a message is whole, waiting long for its usage would only use up the agent's time.
const USAGE_PATIENCE: Duration = Duration::from_secs(5);

pub struct Events {
    /// `None` once the body has ended.
    response: Option<Response>,
    key: Key,
    decoder: Decoder,
    ready: VecDeque<Completion>,
    /// The message is whole, though its usage may be still to come.
    pub finished: bool,
    /// A count from before the end of the message is only a running total, so it is left out.
    pub reported: ReportedUsage,
}

impl Events {
    /// Returns once the first part of a message is here. Until then a fault can be retried unseen.
    pub async fn open(response: Response, key: &Key) -> Result<Self, Fault> {
        let mut events = Self::new(Some(response), key);
        while let Some(event) = events.read().await? {
            if event.has_choice() {
                events.ready.push_back(event);
                return Ok(events);
            }
        }
        Err(Fault::transient("the stream holds no message"))
    }

    pub fn of(completion: Completion, key: &Key) -> Self {
        Self { ready: completion.into_events().into(), ..Self::new(None, key) }
    }

    /// The next event, or `None` after the last of a whole message. Safe to cancel and call again.
    pub async fn next(&mut self, patience: Duration) -> Result<Option<Completion>, Fault> {
        let patience = if self.finished { patience.min(USAGE_PATIENCE) } else { patience };
        let event = match timeout(patience, self.read()).await {
            Ok(Ok(event)) => event,
            _ if self.finished => None,
            Ok(Err(fault)) => return Err(fault),
            Err(_) => return Err(Fault::silence(patience)),
        };
        if let Some(event) = &event {
            self.finished |= event.finishes();
            if let Some(reported) =
                event.reported().filter(|_| self.finished || !event.has_choice())
            {
                self.reported = reported;
            }
        }
        Ok(event)
    }

    fn new(response: Option<Response>, key: &Key) -> Self {
        Self {
            response,
            key: key.clone(),
            decoder: Decoder::default(),
            ready: VecDeque::new(),
            finished: false,
            reported: ReportedUsage::default(),
        }
    }

    async fn read(&mut self) -> Result<Option<Completion>, Fault> {
        if let Some(event) = self.ready.pop_front() {
            return Ok(Some(event));
        }
        loop {
            if let Some(data) = self.decoder.events.pop_front() {
                if data.trim_ascii() != b"[DONE]" {
                    return Completion::event(&data, &self.key).map(Some);
                }
                self.finish();
                return Ok(None);
            }
            let Some(response) = &mut self.response else {
                return Err(Fault::transient("the stream ended in the middle of the message"));
            };
            match response.chunk().await.map_err(Fault::connection)? {
                Some(chunk) => self.decoder.push(&chunk)?,
                None => {
                    self.response = None;
                    self.decoder.push(b"\n\n")?;
                }
            }
        }
    }

    fn finish(&mut self) {
        self.finished = true;
        // Only a connection that is read to its end is used again, which saves a TLS handshake.
        if let Some(mut response) = self.response.take() {
            tokio::spawn(async move { timeout(Duration::from_secs(1), response.chunk()).await });
        }
    }
}

/// Finds each event's data, wherever the chunks happen to be cut.
#[derive(Default)]
pub struct Decoder {
    line: Vec<u8>,
    data: Vec<u8>,
    pub events: VecDeque<Vec<u8>>,
    bytes: usize,
}

impl Decoder {
    pub fn push(&mut self, chunk: &[u8]) -> Result<(), Fault> {
        self.bytes += chunk.len();
        if self.bytes > bounds::REPLY_BYTES {
            return Err(Fault::too_large());
        }
        for piece in chunk.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend_from_slice(piece);
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
        Ok(())
    }

    /// Lines of other kinds, such as keep-alive comments, are skipped.
    fn end_line(&mut self) {
        if let Some(data) = self.line.strip_prefix(b"data:") {
            self.data.extend_from_slice(data);
        } else if self.line.trim_ascii().is_empty() && !self.data.trim_ascii().is_empty() {
            self.events.push_back(mem::take(&mut self.data));
        }
        self.line.clear();
    }
}
