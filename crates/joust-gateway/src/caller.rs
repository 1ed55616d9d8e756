//! The agent's end of one call: writes the response, plain or streamed.

use crate::protocol::Writer;
use std::convert::Infallible;

use axum::body::Body;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_TYPE, HeaderValue};
use axum::response::Response;
use bytes::Bytes;
use futures_util::stream;
use serde_json::value::RawValue;
use tokio::sync::{mpsc, oneshot};

use crate::Reply;
use crate::refusal::Refusal;

/// Writing to an agent that has hung up does nothing.
pub struct Caller {
    head: Option<oneshot::Sender<Response>>,
    /// A slow reader must not stall the provider. The limit on a reply's size bounds the queue.
    events: Option<mpsc::UnboundedSender<Bytes>>,
    writer: Box<dyn Writer>,
}

impl Caller {
    pub fn new(writer: Box<dyn Writer>) -> (Self, oneshot::Receiver<Response>) {
        let (head, response) = oneshot::channel();
        (Self { head: Some(head), events: None, writer }, response)
    }

    /// Whether the agent hung up before any of the response was sent.
    pub fn gave_up(&self) -> bool {
        self.head.as_ref().is_some_and(oneshot::Sender::is_closed)
    }

    pub fn forward(&mut self, event: &RawValue) {
        let events = self.writer.event(event);
        self.send(events);
    }

    /// Sends a reply that is already whole.
    pub fn repeat(mut self, reply: &Reply) {
        if let Reply::Events(events) | Reply::Unfinished(events) = reply {
            events.iter().for_each(|event| self.forward(event));
        }
        self.finish(reply.into());
    }

    /// Completes the response. A stream's events have been forwarded already.
    pub fn finish(mut self, ending: Ending) {
        let events = match ending {
            Ending::Done => self.writer.end(),
            Ending::Json(status, body) => match self.head.take() {
                Some(head) => {
                    let body = match status.is_success() {
                        true => self.writer.whole(body),
                        false => self.writer.error(status, body),
                    };
                    return drop(head.send(json_response(status, body)));
                }
                None => self.writer.break_off(body),
            },
        };
        self.send(events);
    }

    fn send(&mut self, text: String) {
        if text.is_empty() {
            return;
        }
        if let Some(head) = self.head.take() {
            let (events, mut body) = mpsc::unbounded_channel();
            let mut response = Response::new(Body::from_stream(stream::poll_fn(move |context| {
                body.poll_recv(context).map(|event| event.map(Ok::<_, Infallible>))
            })));
            response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(EVENT_STREAM));
            let _ = head.send(response);
            self.events = Some(events);
        }
        if let Some(events) = &self.events {
            let _ = events.send(text.into());
        }
    }
}

const EVENT_STREAM: &str = "text/event-stream";

/// The last thing that an agent is sent.
pub enum Ending {
    /// The end of a whole stream.
    Done,
    /// A plain response, or the error event that ends a broken stream.
    Json(StatusCode, Box<RawValue>),
}

impl From<&Reply> for Ending {
    fn from(reply: &Reply) -> Self {
        match reply {
            Reply::Body(body) => Self::Json(StatusCode::OK, body.clone()),
            Reply::Events(_) => Self::Done,
            Reply::Error { status, body } => {
                let status = StatusCode::from_u16(*status).unwrap_or(StatusCode::BAD_GATEWAY);
                Self::Json(status, body.clone())
            }
            Reply::Unfinished(_) => Refusal::unfinished().into(),
        }
    }
}

impl From<Refusal> for Ending {
    fn from(refusal: Refusal) -> Self {
        Self::Json(refusal.status, refusal.body())
    }
}

pub fn json_response(status: StatusCode, body: Box<RawValue>) -> Response {
    let body = String::from(Box::<str>::from(body));
    let mut response = Response::new(Body::from(body));
    *response.status_mut() = status;
    let headers = response.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    if !status.is_success() {
        // Whatever another attempt could mend, the gateway has already tried again.
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
    }
    response
}
