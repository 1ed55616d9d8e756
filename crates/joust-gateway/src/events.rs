//! Reads a provider's stream of server-sent events.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use reqwest::Response;
use tokio::time::timeout;

use crate::bounds;
use crate::completion::{Completion, ReplyReader, ReportedUsage};
use crate::fault::Fault;

/// Once a message is whole, waiting long for its usage would only use up the agent's time.
const USAGE_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Events {
    /// `None` once the body has ended.
    response: Option<Response>,
    reader: Option<ReplyReader>,
    decoder: Decoder,
    ready: VecDeque<Completion>,
    /// The message is whole, though its usage may be still to come.
    pub finished: bool,
    /// A count from before the end of the message is only a running total, so it is left out.
    pub reported: ReportedUsage,
}

impl Events {
    /// Returns once the first part of a message is here. Until then a fault can be retried unseen.
    pub async fn open(response: Response, reader: ReplyReader) -> Result<Self, Fault> {
        let mut events = Self { response: Some(response), reader: Some(reader), ..Self::default() };
        while let Some(event) = events.read().await? {
            if event.has_choice() {
                events.ready.push_back(event);
                return Ok(events);
            }
        }
        Err(Fault::transient("the stream holds no message"))
    }

    pub fn of(completion: Completion) -> Self {
        Self { ready: completion.into_events().into(), ..Self::default() }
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

    async fn read(&mut self) -> Result<Option<Completion>, Fault> {
        if let Some(event) = self.ready.pop_front() {
            return Ok(Some(event));
        }
        loop {
            while let Some((data, reader)) =
                self.decoder.events.pop_front().zip(self.reader.as_mut())
            {
                if data.trim_ascii() == b"[DONE]" {
                    self.finish();
                    return Ok(None);
                }
                if let Some(event) = reader.event(&data)? {
                    return Ok(Some(event));
                }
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
